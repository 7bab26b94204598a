"""Fitting a temperature and class offsets to held-out log-likelihoods, for many settings at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gausskit.linalg.softmax import softmax
from gausskit.types import Floats, Indices, Mask
from gausskit.validation.scorecard import LEAST_PROBABILITY

_USUAL_LOG_SHARPNESS = -0.4
"""The prior's centre for log(1 / temperature): fitted Gaussian classes are nearly always overconfident."""

_SHARPER_PRECISION = 4.0
_SOFTER_PRECISION = 1.0
"""The prior is firmer against sharpening, since a confident mistake costs more than a timid success."""

_OFFSET_PRECISION = 1.0
"""Offsets are expected to be about one unit of log-odds, or less."""

_MOST_OFFSET_STEP = 1.5
_MOST_SHARPENING_STEP = 1.2
_MOST_SOFTENING_STEP = 0.7
"""Far from the optimum the loss is nearly linear, and a full Newton step would overshoot."""

_SLOPE_DAMPING = 0.7
"""In log(1 / temperature), the true curvature includes the slope. This much of it is used, when positive."""

_LEAST_LOG_LIKELIHOOD = -1e4
"""Relative to the best class. It keeps -inf out of the sums, and their squares within single precision."""

_LEAST_SCORE = -60.0
"""Scores stop here, as a smaller probability changes no sum and would be slow to compute."""


class Tempered(NamedTuple):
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

    def temper(
        self, log_likelihoods: Floats, steps: int, shifted: bool, dtype: type[np.floating[Any]] = np.float64
    ) -> Tempered:
        """Minimise the penalised log-loss of (S, K, rows) scores by damped Newton steps, one parameter each.

        Weak normal priors keep the answer finite for separated classes. Offsets are 0 unless `shifted`.
        """
        n_settings, n_classes, _ = log_likelihoods.shape
        relative = log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)
        scores = np.maximum(relative, _LEAST_LOG_LIKELIHOOD, out=relative).astype(dtype)
        weights = self.weights.astype(dtype)
        seen = self.seen.astype(dtype)
        own_scores = scores[self._truth] @ weights
        class_counts = np.bincount(self.codes, weights * seen, n_classes)
        log_sharpness = np.full(n_settings, _USUAL_LOG_SHARPNESS)
        offsets = np.zeros((n_settings, n_classes))

        def posteriors() -> Floats:
            result = np.exp(log_sharpness).astype(dtype)[:, None, None] * scores
            result += (self.log_priors + offsets[:, :, None] * (1 if seen.min() == 1 else seen)).astype(dtype)
            return softmax(np.maximum(result, _LEAST_SCORE, out=result))

        def offset_step(p: Floats) -> Floats:
            slope = p @ (weights * seen) - class_counts + _OFFSET_PRECISION * offsets
            curvature = (p - p * p) @ (weights * seen**2) * n_classes / (n_classes - 1)
            return np.clip(-slope / (curvature + _OFFSET_PRECISION), -_MOST_OFFSET_STEP, _MOST_OFFSET_STEP)

        def sharpness_step(p: Floats) -> Floats:
            """It overwrites `p`."""
            sharpness = np.exp(log_sharpness)
            p *= scores
            means = p.sum(axis=1)
            slope = (means @ weights - own_scores) * sharpness
            curvature = (np.einsum("skr,skr->sr", p, scores) - means**2) @ weights * sharpness**2
            excess = log_sharpness - _USUAL_LOG_SHARPNESS
            precision = np.where(excess > 0, _SHARPER_PRECISION, _SOFTER_PRECISION)
            damped = curvature + _SLOPE_DAMPING * np.maximum(slope, 0) + precision
            return np.clip(
                -(slope + precision * excess) / damped, -_MOST_SOFTENING_STEP, _MOST_SHARPENING_STEP
            )

        for _ in range(steps):
            p = posteriors()
            if shifted:
                offsets += offset_step(p)
            log_sharpness += sharpness_step(p)

        p = posteriors()
        right = p[self._truth]
        return Tempered(
            sharpness=np.exp(log_sharpness),
            offsets=offsets,
            log_loss=-np.log(np.maximum(right, LEAST_PROBABILITY)),
            brier=np.einsum("skr,skr->sr", p, p) - 2 * right + 1,
            wrong=right < p.max(axis=1),
        )
