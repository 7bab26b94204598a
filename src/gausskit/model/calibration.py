"""How strange held-out rows looked, as a curve that turns a new row's strangeness into a p-value."""

from typing import NamedTuple

import numpy as np

from gausskit.types import Floats

_KNOTS = 200
"""Spaced evenly in log p, these follow the curve far more closely than the rows determine it."""

_MANY_ROWS = 10 * _KNOTS
"""A new row weighs as an average one does or, beyond this many, as the lightest, so that p can be small."""

_TAIL_POWER = 3
"""Past the last knot, p falls as this power of the excess over the median: slowly, as no row says more."""


class Calibration(NamedTuple):
    """Knots of a survival function: rising `levels` of strangeness, and the share of rows `beyond` each."""

    levels: Floats
    beyond: Floats
    rival_level: float | None = None
    """If strangeness allows for a row's distance from its rival classes: the usual such distance."""

    @classmethod
    def of(cls, strangeness: Floats, weights: Floats) -> Calibration | None:
        """None if no row has both a weight and a strangeness."""
        if not (usable := (weights > 0) & np.isfinite(strangeness)).any():
            return None
        strangeness = strangeness[usable]
        weights = weights[usable]
        levels, where = np.unique(strangeness, return_inverse=True)
        masses = np.bincount(where, weights)
        one_row = min(weights.sum() / len(weights), 1) if len(weights) <= _MANY_ROWS else weights.min()
        beyond = np.cumsum(masses[::-1])[::-1] / (weights.sum() + one_row)
        # Evenly in log p, since the small p-values are the ones that get used.
        knots = np.unique(len(levels) - np.geomspace(1, len(levels), _KNOTS).round().astype(int))
        return cls(levels[knots], beyond[knots])

    def p_values(self, strangeness: Floats) -> Floats:
        median = np.interp(-0.5, -self.beyond, self.levels)
        excess = np.maximum((strangeness - median) / max(self.levels[-1] - median, 1), 1)
        return np.interp(strangeness, self.levels, self.beyond, left=1) / excess**_TAIL_POWER
