"""How much farther a held-out row would lie if it had not also widened the shrinkage target T.

Leave-one-out holds T fixed. That moves every class alike, so it hardly changes a decision; but it makes
held-out rows look nearer than new ones, which would spoil the calibration of `typicality`.
"""

import math

import numpy as np

from gausskit.linalg.blocks import TINY, slices
from gausskit.model.discriminant import Discriminant
from gausskit.types import Floats, Indices
from gausskit.validation.downdate import MOST_TARGET_RATIO, HeldOut, wide_block_rows

_LEAST_DISTANCE = math.sqrt(TINY)
"""Stands in for the squared distance of a row at its class's mean. It is divided by twice."""


def target_correction(model: Discriminant, held: HeldOut, values: Floats, distances: Floats) -> Floats:
    """For each row, the factor by which its squared distances (K, rows) grow, to first order."""
    factor = model.covariances.factor
    kind = model.recipe.target
    correction = np.ones(len(values))
    if kind == "variance" and held.moving_target:
        return correction
    ratios = held.variance_ratios if kind == "variance" else _RangeRatios(values, held)
    for k in np.unique(held.codes).tolist():
        members = np.flatnonzero((held.codes == k) & ~held.last)
        for part in slices(len(members), wide_block_rows(values.shape[1])):
            rows = members[part]
            r = held.residuals[rows] * held.stretch[rows, None]
            pull = factor.solve(r, factor.slot(k))
            inside = np.maximum((pull * r).sum(axis=1), _LEAST_DISTANCE)
            growth = (pull**2 * (ratios(rows) - 1)) @ held.family.target(kind) / inside
            # Leaving the row out lengthens S^-1 r by the same factor as it does the distance.
            correction[rows] += model.covariances.shrinkage * growth * distances[k, rows] / inside
    return correction


class _RangeRatios:
    """The range target over what it is without each of some rows."""

    def __init__(self, values: Floats, held: HeldOut) -> None:
        self.values = values
        self.held = held
        self.low = np.fmin.reduce(values)
        self.high = np.fmax.reduce(values)
        # What is left at each extreme once one row there has gone.
        ordered = np.sort(values, axis=0)
        last = np.count_nonzero(~np.isnan(values), axis=0) - 1
        self.next_low = ordered[1].copy()
        self.next_high = ordered[last - 1, np.arange(len(last))]

    def __call__(self, rows: Indices) -> Floats:
        values = self.values[rows]
        family = self.held.family
        span = self.high - self.low
        low = np.where(values == self.low, self.next_low, self.low)
        high = np.where(values == self.high, self.next_high, self.high)
        span_without = np.fmax(high - low, span / math.sqrt(MOST_TARGET_RATIO))
        ratios = np.divide(span, span_without, out=np.ones_like(values), where=span > 0) ** 2
        # T is also rescaled, so that the variances average 1 against it.
        shares = family.variances / family.target("range") / self.held.variance_ratios(rows)
        return ratios / (shares * ratios).mean(axis=1, keepdims=True)
