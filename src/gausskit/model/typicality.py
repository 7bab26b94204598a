"""P-values for "this row belongs to some known class"."""

from dataclasses import dataclass

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.rows import Rows
from gausskit.model.calibration import Calibration
from gausskit.model.covariance import Spectra
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.types import Floats

N_RIVALS = 10
"""Enough that a row which lies between two known classes does not seem a stranger."""

_RIVALS_SHARE = 0.75
"""Under 1, so that a row still grows stranger as it moves away from all the classes."""

_NEGLIGIBLE = 1e-9
"""A count of rows or a share of variance this small is none, and stands in for zero as a divisor."""

_LEAST_REMAINDER = 1e-6
"""With as many cells as degrees of freedom, the expected distance is infinite. This keeps it merely huge."""

_FINITE_MEAN_DEGREES = 2.5
"""The mean of 1 / variance is infinite up to two degrees of freedom, so the allowance stops growing here."""

_LONE_ROW_SPREAD = 2
"""A new row and its class's only row each stray by one variance."""


@dataclass(frozen=True)
class Typicality:
    """How far from its class a new row is expected to lie. Every array is (K, 1).

    For an unshrunk covariance with f degrees of freedom, the unbiased squared distance of a new row
    with m cells is (1 + 1/n_k) f m / (f - m + 1) times F(m, f - m + 1), exactly. Shrunk and diagonal
    covariances get an F distribution with the right mean.
    """

    model: Discriminant
    calibration: Calibration | None
    """Held-out rows to compare with. Without them, p-values come from F."""
    exact: bool
    degrees: Floats
    unit: Floats
    """The expected squared distance for each cell, before allowing for the error in the covariance."""
    leverage: Floats
    """That allowance, for each cell."""
    sampled: Floats
    """The share of the directions that the rows, not the target, decide. Only there do gaps lessen it."""
    evenness: Floats
    """The numerator's degrees of freedom for each cell."""

    @classmethod
    def of(cls, model: Discriminant, calibration: Calibration | None = None) -> Typicality:
        family = model.screening.family
        pooling = model.covariances.pooling
        shrinkage = model.covariances.shrinkage
        sizes = family.moments.sizes
        n_columns = len(model.screening.kept)

        ratios = _unshrunk_shares(model)
        mean_ratio = np.maximum(ratios.sum(axis=1), _NEGLIGIBLE) / n_columns
        evenness = mean_ratio**2 * n_columns / np.maximum((ratios**2).sum(axis=1), _NEGLIGIBLE**2)
        sampled = (1 - shrinkage) * mean_ratio

        rows = (1 - pooling) * sizes + pooling * sizes.sum()
        freedom = (1 - pooling) * family.degrees + pooling * family.degrees.sum()
        bias = 1 if family.unbiased else rows / np.maximum(freedom, _NEGLIGIBLE)
        unit = mean_ratio * (1 + 1 / sizes) * bias

        degrees = np.maximum(family.effective_degrees(pooling), 1)
        if (own := model.screening.n_own / n_columns) < 1:  # shared categories rest on all the rows
            degrees = 1 / (own / degrees + (1 - own) / family.degrees.sum())
        leverage = sampled / degrees
        if model.recipe.diagonal:
            leverage *= 2 / n_columns * np.minimum(degrees / _FINITE_MEAN_DEGREES, 1)
        if (lone := freedom < _NEGLIGIBLE).any():  # S_k is g T alone, and the class is taken to spread like T
            unit[lone] = _LONE_ROW_SPREAD / max(shrinkage, _NEGLIGIBLE)
            evenness[lone] = 1
            degrees[lone] = family.degrees.sum()
        return cls(
            model,
            calibration,
            exact=shrinkage == 0 and not model.recipe.diagonal,
            degrees=degrees[:, None],
            unit=unit[:, None],
            leverage=leverage[:, None],
            sampled=sampled[:, None],
            evenness=evenness[:, None],
        )

    def p_values(self, rows: Rows) -> Floats:
        """The p-value of each row in the class that suits it best."""

        def work(block: Block) -> Floats:
            measures = self.model.ellipsoids.measure(block)
            if self.calibration is None:
                p = self.greatest_tail_area(measures)
            else:
                p = self.calibration.p_values(self.strangeness(measures, self.calibration.rival_level))
            return np.where(measures.dimensions, p, np.nan)

        return self.model.each_block(rows, work)

    def greatest_tail_area(self, measures: Measures) -> Floats:
        """The chance, under F, that a new row lies at least this far out, in the class that suits it best."""
        from scipy.special import fdtrc

        size = np.maximum(measures.dimensions, 1)
        denominator = np.maximum(self.degrees - self.exact * (size - 1), 1)
        if (tails := self.model.recipe.tails) is not None:
            denominator = 1 / (1 / denominator + 1 / tails)
        relative = self._relative(measures)
        if len(self.degrees) == len(self.evenness) == 1:  # one F serves every class, and its tail is dear
            relative = relative.min(axis=0, keepdims=True)
        return fdtrc(self.evenness * size, denominator, relative).max(axis=0)

    def strangeness(self, measures: Measures, rival_level: float | None = None) -> Floats:
        """The distance to the nearest class, as a normal score that suits any gaps.

        A row that is merely noisy lies far from every class, and yet much nearer to its own than to the next.
        Given the usual distance from those rivals, most of that is allowed for (as in Ren et al. 2021).
        """
        nearest = self._relative(measures).min(axis=0)
        if rival_level is not None:
            allowance = (rival_level / self.from_rivals(measures)) ** _RIVALS_SHARE
            nearest = np.where(np.isfinite(nearest), nearest * allowance, nearest)
        return normal_scores(nearest, measures.dimensions)

    def from_rivals(self, measures: Measures) -> Floats:
        """The mean relative distance from the classes that come next after the nearest."""
        closest = np.partition(self._relative(measures), N_RIVALS, axis=0)[: N_RIVALS + 1]
        return np.maximum(np.sort(closest, axis=0)[1:].mean(axis=0), _NEGLIGIBLE)

    def _relative(self, measures: Measures) -> Floats:
        """Squared distances over their expected size."""
        n_columns = len(self.model.screening.kept)
        cells = n_columns - self.sampled * (n_columns - measures.dimensions)
        remainder = 1 - self.leverage * cells + self.exact / self.degrees
        expected = self.unit * np.maximum(measures.dimensions, 1) / np.maximum(remainder, _LEAST_REMAINDER)
        return measures.distances / expected


def normal_scores(relative: Floats, dimensions: Floats | int) -> Floats:
    """Of squared distances over their expected size, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * np.maximum(dimensions, 1))
    return (np.cbrt(relative) - 1 + variance) / np.sqrt(variance)


def _unshrunk_shares(model: Discriminant) -> Floats:
    """The variance of each principal direction of each C_k, over its variance in S_k."""
    family = model.screening.family
    pooling = model.covariances.pooling
    shrinkage = model.covariances.shrinkage
    if not shrinkage:
        return np.ones((1, len(model.screening.kept)))
    spectrum = Spectra(family, pooling, model.recipe.target).spectrum
    values = spectrum.values / family.blended_divisors(pooling)[:, None]
    return values / ((1 - shrinkage) * values + shrinkage)
