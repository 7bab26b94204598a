"""Fitting a temperature and class offsets to held-out log-likelihoods, for many settings at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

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

_BRIER_WEIGHT = 1 / 2
_LOG_LOSS_WEIGHT = 1 / 4
"""The Brier score tracks errors and the log-loss, about twice its size, confidence: each has half the say."""

_SHIFTED_STEPS = 20
_PLAIN_STEPS = 12
"""Newton steps for a chosen setting. With offsets it takes more, as they move one at a time."""

_OFFSET_DECIMALS = 3
"""A thousandth of a unit of log-odds changes nothing, and the value can be read and typed."""


class Tempered(NamedTuple):
    """For each of S settings: 1 / temperature (S,), offsets (S, K), and losses (S, rows)."""

    sharpness: Floats
    offsets: Floats
    log_loss: Floats
    brier: Floats
    wrong: Mask

    @property
    def loss(self) -> Floats:
        """What every choice is made by."""
        return _BRIER_WEIGHT * self.brier + _LOG_LOSS_WEIGHT * self.log_loss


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

    def seeing(self, seen: Floats | float) -> Trial:
        return replace(self, seen=np.broadcast_to(seen, self.codes.shape))

    def fully_shifted(self, log_likelihoods: Floats) -> Tempered:
        return self.temper(log_likelihoods, _SHIFTED_STEPS, shifted=True)

    def simplest(self, log_likelihoods: Floats, shifted: Tempered) -> Tempered:
        """For one setting, keep the offsets only if they pay for their parameters, by Akaike's criterion."""
        plain = self.temper(log_likelihoods, _PLAIN_STEPS, shifted=False)
        if ((plain.log_loss - shifted.log_loss) @ self.weights)[0] > len(self.log_priors) - 1:
            return shifted._replace(offsets=shifted.offsets.round(_OFFSET_DECIMALS))
        return plain

    def losses(self, posteriors: Floats) -> Floats:
        """`Tempered.loss` of (K, rows) posteriors as they are."""
        return self._scored(posteriors[None], np.ones(1), np.zeros((1, len(posteriors)))).loss[0]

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
        by_seen = np.array([weights * seen, weights * seen**2]).T
        log_sharpness = np.full(n_settings, _USUAL_LOG_SHARPNESS)
        offsets = np.zeros((n_settings, n_classes))

        def posteriors() -> Floats:
            result = np.exp(log_sharpness).astype(dtype)[:, None, None] * scores
            result += (self.log_priors + offsets[:, :, None] * (1 if seen.min() == 1 else seen)).astype(dtype)
            # Each row's best score is 0 already, so no exponential can overflow.
            np.exp(np.maximum(result, _LEAST_SCORE, out=result), out=result)
            result *= 1 / result.sum(axis=1, keepdims=True)
            return result

        def offset_step(p: Floats) -> Floats:
            totals = p.reshape(-1, len(seen)) @ by_seen
            slope = totals[:, 0].reshape(offsets.shape) - class_counts + _OFFSET_PRECISION * offsets
            spreads = totals[:, 1].reshape(offsets.shape) - (p * p) @ by_seen[:, 1]
            curvature = spreads * n_classes / (n_classes - 1)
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

        return self._scored(posteriors(), np.exp(log_sharpness), offsets)

    def _scored(self, p: Floats, sharpness: Floats, offsets: Floats) -> Tempered:
        right = p[self._truth]
        return Tempered(
            sharpness=sharpness,
            offsets=offsets,
            log_loss=-np.log(np.maximum(right, LEAST_PROBABILITY)),
            brier=np.einsum("skr,skr->sr", p, p) - 2 * right + 1,
            wrong=right < p.max(axis=1),
        )
