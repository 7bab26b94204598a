"""P-values for "this row belongs to some known class"."""

from dataclasses import dataclass

import numpy as np

from gausskit.core.densities import Measures
from gausskit.core.mapping import Block
from gausskit.core.model import Model
from gausskit.core.rows import Rows
from gausskit.core.types import Floats
from gausskit.methods.downdate import Spectra

_KNOTS = 200


@dataclass(frozen=True)
class Typicality:
    """How far from its class a new row is expected to lie. Every array is (K, 1).

    For an unshrunk covariance with f degrees of freedom, the unbiased squared distance of a new row
    with m cells is (1 + 1/n_k) f m / (f - m + 1) times F(m, f - m + 1), exactly. Shrunk and diagonal
    covariances get an F distribution with the right mean.
    """

    model: Model
    calibration: Floats | None
    """Held-out rows to compare with, from `calibrate`; without them, p-values come from F."""
    exact: bool
    degrees: Floats
    unit: Floats
    """The expected squared distance for each cell, before allowing for the error in the covariance."""
    leverage: Floats
    """That allowance, for each cell."""
    sampled: Floats
    """The share of the directions that the rows, not the target, decide. Only there do gaps lessen it."""
    freedom: Floats
    """The numerator's degrees of freedom for each cell."""

    @classmethod
    def of(cls, model: Model, calibration: Floats | None = None) -> "Typicality":
        family, (_, pooling, shrinkage, _) = model.space.family, model.covariances
        sizes, n_columns = family.moments.sizes, len(model.space.kept)
        degrees = np.maximum(family.effective_degrees(pooling), 1)
        ratios = np.ones((1, n_columns))
        if shrinkage:
            values = Spectra(family, pooling, model.recipe.target).parts[0]
            values = values / family.blended_divisors(pooling)[:, None]
            ratios = values / ((1 - shrinkage) * values + shrinkage)
        mean_ratio = np.maximum(ratios.sum(axis=1), 1e-9) / n_columns
        rows, freedom = ((1 - pooling) * n + pooling * n.sum() for n in (sizes, family.degrees))
        unit = mean_ratio * (1 + 1 / sizes) * (1 if family.unbiased else rows / np.maximum(freedom, 1e-9))
        leverage = (1 - shrinkage) * mean_ratio / degrees
        if model.recipe.diagonal:  # the mean of 1 / variance is infinite up to two degrees of freedom
            leverage *= 2 / n_columns * np.minimum(degrees / 2.5, 1)
        evenness = mean_ratio**2 * n_columns / np.maximum((ratios**2).sum(axis=1), 1e-18)
        if (lone := freedom < 1e-9).any():  # S_k is g T alone, and the class is taken to spread like T
            unit[lone], evenness[lone], degrees[lone] = 2 / max(shrinkage, 1e-9), 1, family.degrees.sum()
        exact = shrinkage == 0 and not model.recipe.diagonal
        columns = degrees, unit, leverage, (1 - shrinkage) * mean_ratio, evenness
        return cls(model, calibration, exact, *(values[:, None] for values in columns))

    def p_values(self, rows: Rows) -> Floats:
        """The p-value of each row in the class that suits it best."""
        calibration = self.calibration

        def work(block: Block) -> Floats:
            measures = self.model.densities.measure(block)
            if calibration is None:
                p = self.tail_areas(measures).max(axis=0)
            else:
                p = _look_up(self.strangeness(measures), calibration)
            return np.where(measures.dimensions, p, 1)

        return self.model.densities.each_block(rows, work, np.empty(rows.shape[0]))

    def _relative(self, measures: Measures) -> Floats:
        """Squared distances over their expected size."""
        n_columns = len(self.model.space.kept)
        cells = n_columns - self.sampled * (n_columns - measures.dimensions)
        remainder = 1 - self.leverage * cells + self.exact / self.degrees
        expected = self.unit * np.maximum(measures.dimensions, 1) / np.maximum(remainder, 1e-6)
        return measures.distances / expected

    def tail_areas(self, measures: Measures) -> Floats:
        """The chance, under F, that a new row of each class lies at least this far out."""
        from scipy.special import fdtrc

        size, tails = np.maximum(measures.dimensions, 1), self.model.recipe.tails
        denominator = np.maximum(self.degrees - self.exact * (size - 1), 1)
        if tails is not None:
            denominator = 1 / (1 / denominator + 1 / tails)
        return fdtrc(self.freedom * size, denominator, self._relative(measures))

    def strangeness(self, measures: Measures) -> Floats:
        """The distance to the nearest class, as a normal score (Wilson and Hilferty) that suits any gaps."""
        variance = 2 / (9 * np.maximum(measures.dimensions, 1))
        return (np.cbrt(self._relative(measures).min(axis=0)) - 1 + variance) / np.sqrt(variance)


def calibrate(strangeness: Floats, weights: Floats) -> Floats:
    """Knots (2, n) of the survival function of held-out rows: a strangeness, and the share beyond it."""
    levels, where = np.unique(strangeness, return_inverse=True)
    masses = np.bincount(where, weights)
    one_row = min(weights.sum() / len(weights), 1) if len(weights) <= 10 * _KNOTS else weights.min()
    beyond = np.cumsum(masses[::-1])[::-1] / (weights.sum() + one_row)
    # Evenly in log p, since the small p-values are the ones that get used.
    knots = np.unique(len(levels) - np.geomspace(1, len(levels), _KNOTS).round().astype(int))
    return np.array([levels[knots], beyond[knots]])


def _look_up(strangeness: Floats, calibration: Floats) -> Floats:
    """Interpolate between the knots. Past the last, p falls as the cube of the excess over the median."""
    levels, beyond = calibration
    median = np.interp(-0.5, -beyond, levels)
    excess = np.maximum((strangeness - median) / max(levels[-1] - median, 1), 1)
    return np.interp(strangeness, levels, beyond, left=1) / excess**3
