"""Which columns EM estimates apart, each as a regression on the fuller ones (Anderson 1957).

The likelihood is that of the full columns, times that of each sparse one given those before it. A row with
none of the later columns says nothing of their regressions, so leaving it out of them changes no answer. But
it lets EM settle in a few steps where it would take thousands, lets a column that starts late take its place
in rows that are already summed, and gives thin evidence a regression to be shrunk in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gausskit.fitting.census import Census
from gausskit.messages import name_columns
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import SHARE_ROUNDING
from gausskit.model.thin_columns import OVERWHELMING, ThinColumns
from gausskit.types import Floats, Indices, Mask, Names

_SPARSE = 1 / 2
"""Plain EM gains a column's share of its values at each step, so it is quick for any fuller column."""

_TIER_RATIO = 4
"""Columns whose shares lie within this factor are regressed on the same rows."""

_LEAST_ROWS_PER_PARAMETER = 2
"""With fewer, a regression is so near to exact that it would fill the other rows' gaps with wild values."""


class Regression(NamedTuple):
    """Some `columns` on the `known` ones, from the rows of a `tier` and of those after it."""

    columns: Indices
    known: Indices
    tier: int
    slope_shortfalls: Floats
    """The weight that each slope's evidence lacks: (slots, known), over all classes and then in each."""
    residual_shortfalls: Floats
    """The same for the spread about the regression: (slots,)."""


@dataclass(frozen=True)
class Plan:
    thin: ThinColumns
    tiers: Indices
    """For each column: 0 if it is estimated jointly, and higher the sparser it is."""
    regressions: tuple[Regression, ...]
    thin_pairs: Mask | None = None

    @classmethod
    def of(cls, thin: ThinColumns, census: Census, earlier: Sequence[ClassMoments]) -> Plan:
        """`earlier` are finished fits, whose gaps hold expectations that may since have gone stale."""
        shares = thin.observed.shares
        by_fullness = np.argsort(-shares, kind="stable")
        apart = thin.thin.any(axis=0) | (shares < _SPARSE)
        apart |= ((thin.observed.class_shares < _SPARSE) & thin.stands_alone).any(axis=0)
        for part in earlier:
            apart |= (part.as_observed().class_shares < _SPARSE).any(axis=0)
        pair_shortfalls = thin_pairs = None
        if thin.correlated:
            pair_shortfalls = _pair_shortfalls(thin, census.pairs)
            ranks = by_fullness.argsort()
            thin_pairs = pair_shortfalls.any(axis=0) & (ranks[:, None] > ranks)
            apart |= thin_pairs.any(axis=1)
        apart &= thin.has_values

        levels = np.log(_SPARSE / np.clip(shares, SHARE_ROUNDING, _SPARSE)) // np.log(_TIER_RATIO)
        tiers = np.zeros(len(shares), np.intp)
        if pair_shortfalls is None:
            tiers[apart] = 1
            return cls(thin, tiers, ())
        tiers[apart] = 1 + np.unique(levels[apart], return_inverse=True)[1]
        order = by_fullness[tiers[by_fullness].argsort(kind="stable")]
        regressions = tuple(_regressions(thin, order, tiers, pair_shortfalls, earlier))
        return cls(thin, tiers, regressions, thin_pairs)

    @property
    def apart(self) -> Indices:
        return np.flatnonzero(self.tiers)

    @property
    def n_tiers(self) -> int:
        return int(self.tiers.max()) + 1

    @property
    def has_thin_pairs(self) -> bool:
        return self.thin_pairs is not None and bool(self.thin_pairs.any())

    def row_tiers(self, values: Floats) -> Indices:
        """The last tier in which each row has a value."""
        return np.where(np.isnan(values[:, self.apart]), 0, self.tiers[self.apart]).max(axis=1, initial=0)

    def notes(self, names: Names) -> tuple[str, ...]:
        """On pairs of columns that are thin, though neither column is."""
        if self.thin_pairs is None:
            return ()
        sound = self.thin.thin.sum(axis=0) == 0
        pairs = self.thin_pairs & sound & sound[:, None]
        if not pairs.any():
            return ()
        later = name_columns(names, np.flatnonzero(pairs.any(axis=1)))
        fuller = name_columns(names, np.flatnonzero(pairs.any(axis=0)))
        return (
            f"Too few rows have {later} beside {fuller}, so their direct links were shrunk towards none.",
        )


def _pair_shortfalls(thin: ThinColumns, pairs: Floats) -> Floats:
    """The weight that each pair lacks, for the regression of the first on the second: (slots, d, d).

    The first slot is for all classes. Unless they share a covariance, one for each class follows.
    """

    def lacking(pairs: Floats, row_weights: Floats, n_classes: int) -> Floats:
        row_weights = row_weights[:, None, None]
        rows = pairs / row_weights
        own = rows.diagonal(axis1=1, axis2=2)
        emptier = np.minimum(own[:, :, None], own[:, None, :])
        return row_weights * thin.shortfall_of(rows, emptier, n_classes).mT

    totals = thin.observed.totals
    pooled = lacking(pairs.sum(axis=0, keepdims=True), np.array([thin.row_weight]), len(totals))
    if thin.shared:
        return pooled
    return np.concatenate(
        [pooled, lacking(pairs, totals / thin.observed.sizes, 1) * thin.stands_alone[:, :, None]]
    )


def _regressions(
    thin: ThinColumns,
    order: Indices,
    tiers: Indices,
    pair_shortfalls: Floats,
    earlier: Sequence[ClassMoments],
) -> list[Regression]:
    """One for each run of columns that are treated alike."""
    order = order[thin.has_values[order]]
    varying = thin.observed.squares.sum(axis=0) > 0
    earlier_shares = [part.as_observed().class_shares for part in earlier]

    def known_before(position: int) -> Indices:
        return order[:position][varying[order[:position]]]

    def treatment(position: int) -> tuple[object, ...]:
        j = order[position]
        known = known_before(position)
        slopes, residuals = _shortfalls(thin, j, known, pair_shortfalls[:, j])
        if residuals.any():
            return (position,)
        shrunk = slopes.any(axis=0)
        arrays = known[shrunk], slopes[:, shrunk], *(shares[:, j] for shares in earlier_shares)
        return tiers[j], *(array.tobytes() for array in arrays)

    found = []
    for _, run in groupby(np.flatnonzero(tiers[order]).tolist(), treatment):
        positions = list(run)
        first = order[positions[0]]
        known = known_before(positions[0])
        shortfalls = _shortfalls(thin, first, known, pair_shortfalls[:, first])
        found.append(Regression(order[positions], known, int(tiers[first]), *shortfalls))
    return found


def _shortfalls(thin: ThinColumns, column: int, known: Indices, pairs: Floats) -> tuple[Floats, Floats]:
    """What a column's slopes and residual lack, given what all its `pairs` do.

    A class is drawn to the common regression as a whole. Were it to share only some slopes, or the slopes
    but not the residual, no one likelihood would rise at each step, and EM could run away.
    """
    pairs = pairs[:, known]
    n_values = thin.n_values[:, column]
    to_be_stable = _LEAST_ROWS_PER_PARAMETER * (len(known) + len(n_values)) - n_values.sum()
    residuals = np.array([max(thin.shortfall[column], to_be_stable * thin.row_weight)])
    if not thin.shared:
        thin_for_all = pairs[0] > 0
        # A class that hardly has a known column can have no slope of its own on it.
        predictors = thin.class_shortfall[:, known] * thin.thin[:, known]
        own = np.maximum(pairs[1:], predictors)[:, ~thin_for_all].max(axis=1, initial=0)
        own = np.maximum(own, thin.class_shortfall[:, column])
        overwhelming = OVERWHELMING * thin.observed.totals.sum()
        if thin_for_all.any() and (n_values < thin.ample(1)[column]).all():
            own[:] = overwhelming
        else:
            pairs[:, thin_for_all] = overwhelming  # the classes keep their own spread, and have no such slope
        residuals = np.r_[residuals, own]
    return np.maximum(pairs, residuals[:, None]), residuals
