"""Intervals for an error rate, from how the cases' own errors spread."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import TINY
from gausskit.types import Floats
from gausskit.validation.cases import Cases

_Z_95 = 1.959963984540054
"""The normal quantile that leaves 2.5% in each tail."""

_PSEUDO_ERRORS = 0.5
"""Jeffreys's prior, which gives an error of 0 a standard error above 0."""

_DOUBTED_ERRORS = 1
"""The spread that the cases' likeness predicts counts as this many errors. With none, it is all there is."""

_TUNING_ALLOWANCE = math.pi / 2
"""Settings chosen on the same cases tie their errors further. With this, pure noise doubles the variance."""


def wilson_interval(rate: Floats | float, n: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a proportion of n trials."""
    pull = _Z_95**2 / np.asarray(n)
    centre = rate + pull / 2
    reach = np.sqrt(pull * rate * (1 - rate) + (pull / 2) ** 2)
    return np.maximum(centre - reach, 0) / (1 + pull), np.minimum((centre + reach) / (1 + pull), 1)


def t_quantile(degrees: float) -> float:
    """Student's at 97.5%, by Fisher's series, which spares a small command the import of SciPy."""
    if degrees < 2:
        return math.tan(0.475 * math.pi)
    z = _Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees**power for power, term in enumerate(terms))


def standard_error(values: Floats, weights: Floats, cases: Cases) -> float:
    """Of the weighted mean of a value for each row."""
    shares = weights / max(weights.sum(), TINY)
    variance = cases.variance(shares * (values - shares @ values))
    return math.sqrt(variance * cases.count / max(cases.count - 1, 1))


class Precision(NamedTuple):
    """An error rate is as sure as one from `n_trials` independent rows (Korn and Graubard 1998)."""

    n_trials: float
    n_cases: float

    @classmethod
    def of(cls, mistakes: Floats, weights: Floats, cases: Cases) -> Precision:
        """For a model that was fitted to none of these cases."""
        rate = float(mistakes @ weights / max(weights.sum(), TINY))
        expected = max(cases.effective_rows(weights), 1)
        return cls.of_share(rate, standard_error(mistakes, weights, cases), expected, cases.count)

    @classmethod
    def of_share(cls, rate: float, spread: float, expected: float, n_cases: float) -> Precision:
        """From the standard error that was found, and the number of trials that was `expected`."""
        binomial = rate * (1 - rate) * expected
        observed = (spread * expected) ** 2
        return cls(expected * (binomial + _DOUBTED_ERRORS) / (observed + _DOUBTED_ERRORS), n_cases)

    def given_shared_fits(self, rate: float, n_classes: int, parameters_per_case: float) -> Precision:
        """For cases that were each in the others' fits, so that two that err tend to err together.

        With a linear rule whose margin is normal, that adds density(z)^2 times the share of the margin's
        variance that is estimation error, where z is the normal score of the error rate. On pure noise it
        comes to 2 / pi of the binomial variance. The rate is taken at its upper limit, where it matters.
        """
        worst = self.interval(rate)[1] * n_classes / (2 * (n_classes - 1))  # so that guessing is a half
        worst = min(worst, 1 / 2)
        z = -NormalDist().inv_cdf(worst)
        noise = 4 * parameters_per_case
        share = noise / (z + math.sqrt(z**2 + noise)) ** 2
        inflation = 1 + _TUNING_ALLOWANCE * share * NormalDist().pdf(z) ** 2 / (worst * (1 - worst))
        return self._replace(n_trials=self.n_trials / inflation)

    def standard_error(self, rate: float) -> float:
        smoothed = (rate * self.n_trials + _PSEUDO_ERRORS) / (self.n_trials + 2 * _PSEUDO_ERRORS)
        return math.sqrt(smoothed * (1 - smoothed) / self.n_trials)

    def interval(self, rate: float) -> tuple[float, float]:
        """Wilson's, widened as Student's t is, since few cases tell their spread only roughly."""
        low, high = wilson_interval(rate, self.n_trials * (_Z_95 / t_quantile(self.n_cases - 1)) ** 2)
        return float(low), float(high)
