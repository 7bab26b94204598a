"""How much farther a held-out row would lie if it had not also widened the shrinkage target T.

Leave-one-out holds T fixed. That moves every class alike, so it hardly changes a decision; but it makes
held-out rows look nearer than new ones, which would spoil the calibration of `typicality`.
"""

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.model import Model
from gausskit.core.types import Floats, Indices
from gausskit.methods.downdate import HeldOut


def target_relief(model: Model, held: HeldOut, values: Floats, distances: Floats) -> Floats:
    """For each row, the factor by which its squared distances (K, rows) grow, to first order."""
    factor, _, shrinkage, _ = model.covariances
    kind, relief = model.recipe.target, np.ones(len(values))
    if kind == "variance" and held.moving_target:
        return relief
    ratios = held.variance_ratios if kind == "variance" else _RangeRatios(values, held)
    for k in np.unique(held.codes).tolist():
        members = np.flatnonzero((held.codes == k) & ~held.last)
        for part in slices(len(members), max(16, BLOCK_CELLS // values.shape[1])):
            rows = members[part]
            r = held.residuals[rows] * held.stretch[rows, None]
            pull = factor.solve(r, factor.slot(k))
            inside = np.maximum((pull * r).sum(axis=1), 1e-150)
            growth = (pull**2 * (ratios(rows) - 1)) @ held.family.target(kind) / inside
            # Leaving the row out lengthens S^-1 r by the same factor as it does the distance.
            relief[rows] += shrinkage * growth * distances[k, rows] / inside
    return relief


class _RangeRatios:
    """The range target over what it is without each of some rows, up to 100."""

    def __init__(self, values: Floats, held: HeldOut) -> None:
        self.values, self.held = values, held
        self.low, self.high = np.fmin.reduce(values), np.fmax.reduce(values)
        # What is left at each extreme once one row there has gone.
        ordered = np.sort(values, axis=0)
        seen = np.count_nonzero(~np.isnan(values), axis=0)
        self.next_low, self.next_high = ordered[1].copy(), ordered[seen - 2, np.arange(len(seen))]

    def __call__(self, rows: Indices) -> Floats:
        values, span, family = self.values[rows], self.high - self.low, self.held.family
        low = np.where(values == self.low, self.next_low, self.low)
        high = np.where(values == self.high, self.next_high, self.high)
        ratios = (
            np.divide(span, np.fmax(high - low, span / 10), out=np.ones_like(values), where=span > 0) ** 2
        )
        # T is also rescaled, so that the variances average 1 against it.
        shares = family.variances / family.target("range") / self.held.variance_ratios(rows)
        return ratios / (shares * ratios).mean(axis=1, keepdims=True)
