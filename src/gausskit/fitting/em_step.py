"""EM's expectation step: the moments that incomplete rows are expected to have under the present model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.em_iterate import Iterate
from gausskit.fitting.em_plan import Plan
from gausskit.linalg.blocks import BLOCK_CELLS, deal, slices, sums_by
from gausskit.linalg.filling import filling_for
from gausskit.linalg.gaps import Gaps
from gausskit.linalg.scatter import Storage
from gausskit.linalg.threads import parallel_map
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.types import Floats, Mask

_INCOMPLETE_SUPPORT = 0.1
"""The likelihood is unbounded unless the complete rows alone span the columns. EM still finds a sound
local maximum when incomplete rows abound, so each counts for this much of a row towards full rank."""

_STEP_CELLS = 4 * BLOCK_CELLS
"""Each size of gap costs a block some Python calls, so blocks are long."""

_ROWS_PER_FEATURE = 2
"""A block at least this tall is not wide, so its scatter is made as matrices from the start."""

_MOST_LANES = 8
"""Each lane holds a scatter of its own, which must then be merged."""


def expectation(current: Iterate, plan: Plan, batch: Batch) -> list[ClassMoments]:
    """The expected moments of the batch's incomplete rows, for each tier."""
    return _summed(current, plan, batch, partial(_blocks, current, plan, batch))


class KeptRows:
    """`expectation` for a bounded sample, whose gaps are then found only once for all the steps."""

    def __init__(self, plan: Plan, batch: Batch) -> None:
        self.plan = plan
        self.batch = batch
        self.free: list[int] = []
        self.blocks: dict[int, list[_Block]] = {}

    def expectation(self, current: Iterate) -> list[ClassMoments]:
        if self.free != current.free.tolist():
            self.free = current.free.tolist()
            self.blocks = {}

        def blocks_in(span: slice) -> list[_Block]:
            if span.start not in self.blocks:
                self.blocks[span.start] = _blocks(current, self.plan, self.batch, span)
            return self.blocks[span.start]

        return _summed(current, self.plan, self.batch, blocks_in)


def merge_tiers(parts: Sequence[list[ClassMoments]]) -> list[ClassMoments]:
    return [merge(tier) for tier in zip(*parts, strict=True)]


def moments_of_filled(batch: Batch, filled: Floats, costly: Mask, storage: Storage) -> ClassMoments:
    """The moments of a batch's `filled` rows, with the support and column ranges of what it really holds.

    `costly` marks the gaps for which a row counts as incomplete.
    """
    return replace(accumulate(batch.with_values(filled), storage)[0], **_really_held(batch, costly))


def _really_held(batch: Batch, costly: Mask) -> dict[str, Any]:
    worth = np.where(costly.any(axis=1), _INCOMPLETE_SUPPORT, 1)
    support = sums_by(batch.codes, worth * np.maximum(batch.frequencies, 1))
    values = batch.rows.view()
    return {
        "support": support[support > 0],
        "low": np.fmin.reduce(values, initial=np.inf),
        "high": np.fmax.reduce(values, initial=-np.inf),
    }


def _summed(
    current: Iterate, plan: Plan, batch: Batch, blocks_in: Callable[[slice], list[_Block]]
) -> list[ClassMoments]:
    n_rows, n_features = batch.rows.shape
    nothing = ClassMoments.empty(batch.classes, current.moments.scatter.storage, n_features, batch.rows.names)

    def add_lane(spans: list[slice]) -> list[ClassMoments]:
        tiers = [nothing] * plan.n_tiers
        for span in spans:
            for block in blocks_in(span):
                tiers[block.tier] = merge([tiers[block.tier], block.expected(current)])
        return tiers

    spans = slices(n_rows, max(_STEP_CELLS // n_features, _ROWS_PER_FEATURE * n_features))
    return merge_tiers([[nothing] * plan.n_tiers, *parallel_map(add_lane, deal(spans, _MOST_LANES))])


def _blocks(current: Iterate, plan: Plan, batch: Batch, span: slice) -> list[_Block]:
    values = batch.rows.view(span)
    wanted = np.isnan(values).any(axis=1)
    if batch.weights is not None:
        wanted &= batch.weights[span] > 0
    rows = np.flatnonzero(wanted)
    rows = rows[batch.codes[span][rows].argsort(kind="stable")]
    tiers = plan.row_tiers(values)[rows]
    present = np.flatnonzero(np.bincount(tiers)).tolist()
    return [_Block(current, plan, batch.take(span.start + rows[tiers == tier]), tier) for tier in present]


class _Block:
    """Incomplete rows of one tier, in the order of their classes, for any step with these free columns."""

    def __init__(self, current: Iterate, plan: Plan, batch: Batch, tier: int) -> None:
        self.batch = batch.with_values(np.ascontiguousarray(batch.rows.view()))
        self.tier = tier
        self.codes = current.moments.classes.searchsorted(batch.classes)[batch.codes]
        missing = np.isnan(self.batch.rows.view())
        self.cells = np.flatnonzero(missing)
        if len(current.free) < missing.shape[1]:
            missing = missing[:, current.free]
        slots, starts = np.unique(current.moments.scatter.storage.slots(self.codes), return_index=True)
        spans = starmap(slice, pairwise([*starts.tolist(), len(missing)]))
        self.runs = [
            (slot, span, Gaps(missing[span])) for slot, span in zip(slots.tolist(), spans, strict=True)
        ]
        if len(plan.apart):  # imagined rows stand in for the gaps of a thin column
            missing = missing & ~plan.thin.thin[:, current.free][self.codes]
        self.held = _really_held(batch, missing)

    def expected(self, current: Iterate) -> ClassMoments:
        values = self.batch.rows.view()
        free = current.free
        is_all_free = len(free) == values.shape[1]
        means = current.moments.means.take(self.codes, axis=0, mode="clip")
        z = values - means if is_all_free else (values - means).take(free, axis=1)
        weights = self.batch.frequencies
        spreads = []
        for slot, span, gaps in self.runs:
            filling = filling_for(current.factor, gaps, [slot])
            filling.fill(z[None, span])
            spreads.append(filling.spread(weights[span]))

        dependent, slopes = current.dependent
        expected_dependent = means[:, dependent] + z @ slopes
        means[:, slice(None) if is_all_free else free] += z
        in_gaps = means.take(self.cells)
        filled = means  # its memory is reused, as fresh memory costs as much as filling it
        filled[:] = values
        filled.reshape(-1)[self.cells] = in_gaps
        filled[:, dependent] = expected_dependent

        moments, _ = accumulate(self.batch.with_values(filled), current.moments.scatter.storage)
        scatter = moments.scatter.as_matrices().plus_submatrices(np.array(spreads), free, dependent, slopes)
        return replace(moments, scatter=scatter, **self.held)
