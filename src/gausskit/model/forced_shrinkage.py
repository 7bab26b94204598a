"""How much to shrink a covariance that has too few rows: the amount with the least leave-one-out error.

That error is worked out from the moments, so batches, merges and loaded models all get the same amount. Let
two means differ by z, with H = S^-1 and C the unbiased covariance. Then a held-out row of class a has

    D_b - D_a ~ N(z' H z - 2 k tr(H C) / n_a, 4 k^2 z' H C H z),

where k = 1 / (1 - the rows' mean leverage) is how much farther a row lies when it is left out (Zollanvari and
Dougherty 2015).
"""

import numpy as np

from gausskit.linalg.blocks import TINY, spread_out, squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.rank import RESOLUTION
from gausskit.model.covariance import CovarianceFamily, Spectra
from gausskit.model.recipe import Target
from gausskit.types import Floats, Indices

_AMOUNTS = (1, 0.8, 0.6, 0.4, 0.2, 0.1, 0.03, 0.01, 0.003, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9)
"""The greatest first, so that it wins a tie. Spectra need the smallest."""

_MOST_JUDGED_CLASSES = 100
"""Each is set against all the others, and more would hardly change the mean error."""

_LOGISTIC_SLOPE = 1.702
"""With this slope, the logistic curve is within 0.01 of the normal distribution function."""

_STANDARD_ERRORS = 0.5
"""Another amount must beat the usual one by this much, as the errors are estimates."""


def least_error_shrinkage(family: CovarianceFamily, target: Target, usual: float) -> float:
    """The `usual` amount, unless another is clearly better for classes that share the covariance."""
    sizes = family.moments.sizes
    if len(sizes) == 1:
        return usual
    held_out = HeldOutError(family, target)
    errors = [held_out.at(amount) for amount in _AMOUNTS]
    least = min(errors)
    one_row = 1 / sizes.sum()
    by_chance = _STANDARD_ERRORS * np.sqrt((least * (1 - least) + one_row) * one_row)
    return usual if held_out.at(usual) <= least + by_chance else float(_AMOUNTS[errors.index(least)])


class HeldOutError:
    def __init__(self, family: CovarianceFamily, target: Target) -> None:
        moments = family.moments
        spectra = Spectra(family, np.ones(1), target)
        inside, outside = spectra.frame.split(moments.means - middle(moments.means))
        self.judged = spread_out(len(inside), _MOST_JUDGED_CLASSES)
        self.shares = moments.counts[self.judged] / moments.counts[self.judged].sum()
        self.means = spectra.spectrum.rotate(inside, 0)
        self.beyond = _squared_distances(outside, self.judged)
        self.values = spectra.spectrum.values[0] / family.total_divisor
        self.variances = spectra.spectrum.values[0] / (moments.counts.sum() * _unbiased_share(family))
        # Repeated rows add to the count, but not to the rank.
        rank = np.count_nonzero(self.values > RESOLUTION * self.values.max())
        self.degrees = min(family.degrees.sum(), rank)
        self.sizes = 1 + family.degrees[self.judged, None] * self.degrees / family.degrees.sum()

    def at(self, shrinkage: float) -> float:
        inverse = 1 / ((1 - shrinkage) * self.values + shrinkage)
        leverage = (1 - shrinkage) * self.values @ inverse / self.degrees
        stretch = 1 / max(1 - leverage, RESOLUTION)
        apart = _squared_distances(self.means * np.sqrt(inverse), self.judged) + self.beyond / shrinkage
        margins = apart - 2 * stretch * (self.variances @ inverse) / self.sizes
        spreads = _squared_distances(self.means * inverse * np.sqrt(self.variances), self.judged)
        scores = margins / (2 * stretch * np.sqrt(spreads + TINY))
        log_wins = -np.logaddexp(0, -_LOGISTIC_SLOPE * scores)
        log_wins[np.arange(len(self.judged)), self.judged] = 0
        return float(self.shares @ -np.expm1(log_wins.sum(axis=1)))


def _unbiased_share(family: CovarianceFamily) -> float:
    return float(family.degrees.sum() / family.moments.sizes.sum())


def _squared_distances(points: Floats, chosen: Indices) -> Floats:
    """From each of the chosen points to every one."""
    lengths = squared_norms(points)
    return np.maximum(lengths[chosen, None] + lengths - 2 * points[chosen] @ points.T, 0)
