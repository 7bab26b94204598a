"""EM's expectation step: the moments that incomplete rows are expected to have under the present model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.batch import Batch
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.em_plan import Plan
from gausskit.linalg.blocks import BLOCK_CELLS, deal, slices, sums_by
from gausskit.linalg.factor import Factor
from gausskit.linalg.filling import fill_gaps
from gausskit.linalg.scatter import Storage
from gausskit.linalg.threads import parallel_map
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.covariance import CovarianceFamily
from gausskit.model.recipe import Recipe
from gausskit.model.regularisation import Covariances, regularise
from gausskit.model.screening import Screening, screen_columns
from gausskit.types import Floats, Indices, Mask

_INCOMPLETE_SUPPORT = 0.1
"""The likelihood is unbounded unless the complete rows alone span the columns. EM still finds a sound
local maximum when incomplete rows abound, so each counts for this much of a row towards full rank."""

_STEP_CELLS = 4 * BLOCK_CELLS
"""Long blocks give each pattern of gaps more rows to share its factor."""

_ROWS_PER_FEATURE = 2
"""A block at least this tall is not wide, so its scatter is made as matrices from the start."""

_WORK_ARRAYS = 2
"""A block's filled rows, and their offsets from the class means."""

_MOST_LANES = 8
"""Each lane holds a scatter of its own, which must then be merged."""


@dataclass(frozen=True)
class Iterate:
    """The model at one step. Only its `free` columns are random; the rest follow from them."""

    moments: ClassMoments
    screening: Screening
    covariances: Covariances
    recipe: Recipe

    @classmethod
    def of(cls, moments: ClassMoments, recipe: Recipe) -> Iterate:
        # Without names, since what is done for a lacking level must not get into the moments.
        screening = screen_columns(replace(moments.reduced_to(recipe.storage), names=None), unbiased=False)
        return cls(moments, screening, regularise(screening, recipe), recipe)

    @cached_property
    def free(self) -> Indices:
        free = np.setdiff1d(self.screening.kept, self.screening.separating)
        return free if len(free) else self.screening.kept

    @cached_property
    def factor(self) -> Factor:
        """The covariances of the free columns."""
        if len(self.free) == len(self.screening.kept):
            return self.covariances.factor
        moments = self.moments.reduced_to(self.recipe.storage).select(self.free)
        family = CovarianceFamily(moments, unbiased=False)
        return family.factor(self.covariances.pooling, self.covariances.shrinkage, self.recipe.target)

    @cached_property
    def dependent(self) -> tuple[Indices, Floats]:
        """The columns that vary but are not free, and their regression on the free ones."""
        scatter = self.moments.scatter
        varying = np.flatnonzero(scatter.diagonals.any(axis=0))
        columns = np.setdiff1d(varying, [*self.free, *self.screening.constant])
        if len(columns) == 0 or self.screening.scarce or not scatter.storage.is_square:
            return columns[:0], np.zeros((len(self.free), 0))
        return columns, scatter.regression(self.free, columns)


def expectation(current: Iterate, plan: Plan, batch: Batch) -> list[ClassMoments]:
    """The expected moments of the batch's incomplete rows, for each tier."""
    n_rows, n_features = batch.rows.shape
    nothing = ClassMoments.empty(batch.classes, current.moments.scatter.storage, n_features, batch.rows.names)

    def add_lane(spans: list[slice]) -> list[ClassMoments]:
        # One allocation serves every block of the lane, as fresh memory costs as much as filling it.
        room = np.empty((_WORK_ARRAYS, max(span.stop - span.start for span in spans), n_features))
        tiers = [nothing] * plan.n_tiers
        for span in spans:
            values = batch.rows.view(span)
            wanted = np.isnan(values).any(axis=1)
            if batch.weights is not None:
                wanted &= batch.weights[span] > 0
            row_tiers = plan.row_tiers(values)
            for tier in np.flatnonzero(np.bincount(row_tiers[wanted])).tolist():
                block = batch.take(span.start + np.flatnonzero(wanted & (row_tiers == tier)))
                expected = _expect_block(current, plan, block, room[:, : len(block.codes)])
                tiers[tier] = merge([tiers[tier], expected])
        return tiers

    spans = slices(n_rows, max(_STEP_CELLS // n_features, _ROWS_PER_FEATURE * n_features))
    return merge_tiers([[nothing] * plan.n_tiers, *parallel_map(add_lane, deal(spans, _MOST_LANES))])


def merge_tiers(parts: Sequence[list[ClassMoments]]) -> list[ClassMoments]:
    return [merge(tier) for tier in zip(*parts, strict=True)]


def moments_of_filled(batch: Batch, filled: Floats, costly: Mask, storage: Storage) -> ClassMoments:
    """The moments of a batch's `filled` rows, with the support and column ranges of what it really holds.

    `costly` marks the gaps for which a row counts as incomplete.
    """
    moments, _ = accumulate(batch.with_values(filled), storage)
    worth = np.where(costly.any(axis=1), _INCOMPLETE_SUPPORT, 1)
    support = sums_by(batch.codes, worth * np.maximum(batch.frequencies, 1))
    observed = batch.rows.view()
    return replace(
        moments,
        support=support[support > 0],
        low=np.fmin.reduce(observed, initial=np.inf),
        high=np.fmax.reduce(observed, initial=-np.inf),
    )


def _expect_block(current: Iterate, plan: Plan, batch: Batch, room: Floats) -> ClassMoments:
    """The expected moments of rows that are all incomplete. `room` is overwritten."""
    values = batch.rows.view()
    storage = current.moments.scatter.storage
    free = current.free
    codes = current.moments.classes.searchsorted(batch.classes)[batch.codes]
    filled, offsets = room
    current.moments.means.take(codes, axis=0, out=filled, mode="clip")
    chosen = slice(None) if len(free) == values.shape[1] else free  # a slice copies nothing
    z = np.subtract(values, filled, out=offsets)[:, chosen]
    missing = np.isnan(z)
    z[missing] = 0

    weights = batch.frequencies
    slots = storage.slots(codes)
    present = np.flatnonzero(np.bincount(slots)).tolist()
    conditionals = []
    for slot in present:
        rows = slice(None) if len(present) == 1 else np.flatnonzero(slots == slot)
        z[rows], added = _fill(current, z[rows], missing[rows], weights[rows], slot)
        conditionals.append(added)

    dependent, slopes = current.dependent
    expected_dependent = filled[:, dependent] + z @ slopes
    filled[:, chosen] += z
    np.copyto(filled, values, where=~np.isnan(values))
    filled[:, dependent] = expected_dependent
    if len(plan.apart):  # imagined rows stand in for the gaps of a thin column
        missing &= ~plan.thin.thin[:, chosen][codes]
    moments = moments_of_filled(batch, filled, missing, storage)
    scatter = moments.scatter.as_matrices().plus_submatrices(np.array(conditionals), free, dependent, slopes)
    return replace(moments, scatter=scatter)


def _fill(current: Iterate, z: Floats, missing: Mask, weights: Floats, slot: int) -> tuple[Floats, Floats]:
    """Rows of one slot with their gaps filled, and the flattened sum of their conditional covariances."""
    storage = current.moments.scatter.storage
    return z, fill_gaps(current.factor, z, missing, weights, storage, current.factor.slot(slot))
