"""Fitting a temperature and class offsets to held-out log-likelihoods, for many settings at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gausskit.core.model import softmax
from gausskit.core.types import Floats, Indices, Mask

_USUAL_SHARPNESS = -0.4
"""The prior's centre for log(1 / temperature): fitted Gaussian classes are nearly always overconfident."""

_SHARPER_PRECISION, _SOFTER_PRECISION = 4.0, 1.0
_OFFSET_PRECISION = 1.0
_FLOOR = -60.0
"""Scores stop here, as a smaller probability changes no sum and would be slow to compute."""


class Calibration(NamedTuple):
    """For each of S settings: 1 / temperature (S,), offsets (S, K), and losses (S, rows)."""

    sharpness: Floats
    offsets: Floats
    log_loss: Floats
    brier: Floats
    wrong: Mask


@dataclass(frozen=True)
class Trial:
    """Held-out rows: their true classes, how many rows each stands for, and the share of cells each has."""

    codes: Indices
    weights: Floats
    seen: Floats
    log_priors: Floats

    @cached_property
    def _truth(self) -> tuple[slice, Indices, Indices]:
        return slice(None), self.codes, np.arange(len(self.codes))

    def calibrate(
        self, log_likelihoods: Floats, steps: int, shifted: bool, dtype: type[np.floating[Any]] = np.float64
    ) -> Calibration:
        """Minimise the penalised log-loss of (S, K, rows) scores by damped Newton steps, one parameter each.

        Weak normal priors keep the answer finite for separated classes. Offsets are 0 unless `shifted`.
        """
        n_settings, n_classes, _ = log_likelihoods.shape
        scores = np.maximum(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True), -1e4).astype(dtype)
        weights, seen = self.weights.astype(dtype), self.seen.astype(dtype)
        own = scores[self._truth] @ weights
        expected_counts = np.bincount(self.codes, weights * seen, n_classes)
        log_sharpness, offsets = np.full(n_settings, _USUAL_SHARPNESS), np.zeros((n_settings, n_classes))

        def posteriors() -> Floats:
            result = np.exp(log_sharpness).astype(dtype)[:, None, None] * scores
            result += (self.log_priors + offsets[:, :, None] * (1 if seen.min() == 1 else seen)).astype(dtype)
            return softmax(np.maximum(result, _FLOOR, out=result))

        for _ in range(steps):
            p, sharpness = posteriors(), np.exp(log_sharpness)
            if shifted:
                slope = p @ (weights * seen) - expected_counts + _OFFSET_PRECISION * offsets
                curvature = (p - p * p) @ (weights * seen**2) * n_classes / (n_classes - 1)
                offsets -= np.clip(slope / (curvature + _OFFSET_PRECISION), -1.5, 1.5)
            p *= scores
            means = p.sum(axis=1)
            slope = (means @ weights - own) * sharpness
            curvature = (np.einsum("skr,skr->sr", p, scores) - means**2) @ weights * sharpness**2
            precision = np.where(log_sharpness > _USUAL_SHARPNESS, _SHARPER_PRECISION, _SOFTER_PRECISION)
            pull = precision * (log_sharpness - _USUAL_SHARPNESS)
            log_sharpness -= np.clip(
                (slope + pull) / (curvature + 0.7 * np.maximum(slope, 0) + precision), -1.2, 0.7
            )

        p = posteriors()
        right = p[self._truth]
        brier = np.einsum("skr,skr->sr", p, p) - 2 * right + 1
        return Calibration(
            np.exp(log_sharpness), offsets, -np.log(np.maximum(right, 1e-15)), brier, right < p.max(axis=1)
        )
