"""Placing the ramps of each column, without regard to class."""

from typing import NamedTuple

import numpy as np

from gausskit.data.categories import Variables, is_indicator
from gausskit.features.ramps import Ramps
from gausskit.fitting.training import Training
from gausskit.linalg.blocks import sums_by
from gausskit.types import Floats, Indices

_MOST_RAMPS_A_COLUMN = 8
_LEAST_RAMPS_A_COLUMN = 2
_USUAL_RAMPS = 384
"""Their scatter is summed and solved for each fit, so many columns get fewer each."""

_FLAG_HEIGHT = 1.7
"""For a column of two values. It is near the standard score of an even flag, and a rare one gets no more."""

_LEVEL_HEIGHT = _FLAG_HEIGHT / 2**0.5
"""Two levels differ in two indicators, which puts them as far apart as a flag's two values."""

_LEAST_PRESENT = 0.25
"""A column that a smaller share of the rows have is left out: held-out rows could not show what it does."""


class Knots(NamedTuple):
    ramps: Ramps
    heights: Floats
    """Times these, a column's ramps add up to its score: half rank and half value, of unit variance."""
    variables: Indices
    """For each ramp, which of the user's columns it is of, counting only those that have ramps."""
    present: Floats
    """For each ramp, the share of the rows that have its column."""

    @classmethod
    def of(cls, training: Training, columns: Indices) -> Knots | None:
        """For these features, in order. None if none of them varies."""
        rows = training.batch.rows
        is_level = is_indicator(rows.names, rows.shape[1])
        n_ramps = _USUAL_RAMPS // max(int(np.count_nonzero(~is_level[columns])), 1)
        n_ramps = min(max(n_ramps, _LEAST_RAMPS_A_COLUMN), _MOST_RAMPS_A_COLUMN)
        # Closer together in the tails, where a rare class often lies.
        quantiles = np.sin(np.linspace(0, np.pi / 2, n_ramps + 1)) ** 2
        pieces = []
        present = np.zeros(rows.shape[1])
        for j, column in zip(columns.tolist(), training.values.T[columns], strict=True):
            is_present = ~np.isnan(column)
            values, where = np.unique(column[is_present], return_inverse=True)
            masses = sums_by(where, training.weights[is_present]) / training.weights.sum()
            if len(values) > 1 and masses.sum() >= _LEAST_PRESENT:
                pieces.append(_of_column(j, values, masses / masses.sum(), quantiles, is_level[j]))
                present[j] = masses.sum()
        if not pieces:
            return None
        owners, starts, ends, means, heights = map(np.concatenate, zip(*pieces, strict=True))
        firsts = Variables.of(rows.names or range(rows.shape[1])).firsts
        variables = np.unique(firsts.searchsorted(owners, "right"), return_inverse=True)[1]
        return cls(Ramps(owners, starts, ends, means), heights, variables, present[owners])

    @property
    def scoring(self) -> Floats:
        """The matrix that turns ramps into a score for each of their columns."""
        columns = self.ramps.columns
        return (columns[:, None] == np.unique(columns)) * self.heights[:, None]


def _of_column(
    column: int, values: Floats, shares: Floats, quantiles: Floats, is_level: bool
) -> tuple[Indices, Floats, Floats, Floats, Floats]:
    """From its distinct values, and the share of the rows that has each."""
    if len(values) == 2:
        height = _LEVEL_HEIGHT if is_level else _FLAG_HEIGHT
        return np.array([column]), values[:1], values[1:], shares[1:], np.array([height])
    knots = values
    if len(values) > len(quantiles):
        # By the roots of the shares, so that one very common value does not draw in every knot.
        middles = _middles(np.sqrt(shares))
        knots = np.unique(np.interp(middles[0] + quantiles * np.ptp(middles), middles, values))
    widths = np.diff(knots)
    ramps = np.clip((values - knots[:-1, None]) / widths[:, None], 0, 1)
    means = ramps @ shares
    ramps -= means[:, None]

    def standardised(heights: Floats) -> Floats:
        return heights / np.sqrt((heights @ ramps) ** 2 @ shares)

    of_ranks = np.diff(np.interp(knots, values, _middles(shares)))
    heights = standardised(standardised(of_ranks) + standardised(widths / widths.max()))
    return np.full(len(widths), column), knots[:-1], knots[1:], means, heights


def _middles(masses: Floats) -> Floats:
    return masses.cumsum() - masses / 2
