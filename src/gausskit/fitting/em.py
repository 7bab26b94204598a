"""Maximum likelihood with missing cells, by expectation-maximisation (Dempster, Laird and Rubin 1977).

The complete rows are summed once. Each step fills the others' gaps with conditional means under the
current model, adds the conditional covariances to their scatter, and merges the two sets of moments.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.fitting.em_start import starting_moments, wide_moments
from gausskit.fitting.em_step import Iterate, expectation
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.recipe import Recipe


class _Stopping(NamedTuple):
    tolerance: float
    """The largest change in a mean or covariance, on the correlation scale, that counts as settled."""
    most_steps: int


_IN_MEMORY = _Stopping(tolerance=1e-9, most_steps=2000)
"""Steps are cheap, so go on until any batching of the rows gives the same model."""

_REREADING_SHARE = 0.02
_MOST_READS = 30
"""Reading a file again is dear, so stop at this share of a standard error, or after so many reads."""

_LAST_DIGITS = 4
"""Far from zero, rounding alone moves a mean by a few units in its last place."""

_SETTLED_LOG_DET = 1e-2
"""A direction on its way to zero variance shows only in the determinant, which falls by far more."""


def expected_moments(
    complete: ClassMoments, incomplete: Sample, recipe: Recipe, source: Source | None
) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments of all rows at EM's fixed point, and notes on anything that had to be assumed.

    EM converges on the sample first. If that is not every incomplete row, it goes on by reading `source`.
    """
    batch = incomplete.batch()
    complete = complete.reduced_to(recipe.storage) if recipe.diagonal else complete
    n_rows = complete.support.sum() + incomplete.offered
    if complete.scatter.storage.prefers_rows(n_rows, complete.n_features):
        note = "With fewer rows than columns, missing cells were filled with class means."
        return wide_moments(complete, batch), (note,)

    def step_on(rows: Source, current: Iterate) -> ClassMoments:
        return merge([complete, rows.reduce(partial(expectation, current), merge)])

    # The E-step conditions on Gaussian maximum-likelihood classes, whatever is reported afterwards.
    recipe = Recipe(recipe.pooling, recipe.shrinkage, recipe.target, recipe.diagonal)
    start, notes = starting_moments(complete, batch)
    moments, settled = _iterate(start, recipe, partial(step_on, batch), _IN_MEMORY)
    if source is not None and not incomplete.whole:
        rereading = _Stopping(_REREADING_SHARE / np.sqrt(n_rows), _MOST_READS)
        stopping = _IN_MEMORY if isinstance(source, Batch) else rereading
        moments, settled = _iterate(moments, recipe, partial(step_on, source), stopping)
    if not settled:
        notes += ("So many cells are missing that EM stopped before it settled; the fit is approximate.",)
    return moments, notes


def _iterate(
    moments: ClassMoments, recipe: Recipe, step: Callable[[Iterate], ClassMoments], stopping: _Stopping
) -> tuple[ClassMoments, bool]:
    current = Iterate.of(moments, recipe)
    for _ in range(stopping.most_steps):
        stepped = Iterate.of(step(current), recipe)
        if np.array_equal(stepped.screening.kept, current.screening.kept):
            stepped = _still_singular(current, stepped)
            if _has_settled(current, stepped, stopping.tolerance):
                return stepped.moments, True
        current = stepped
    return current.moments, False


def _still_singular(before: Iterate, after: Iterate) -> Iterate:
    """A singular class looks sound once its gaps are filled from the blend, so keep it marked."""
    blended = before.covariances.pooling > before.recipe.pooling
    if len(blended) == 1 or not blended.any():
        return after
    too_few = before.recipe.storage.rows_needed(len(before.free))
    support = np.where(blended, np.minimum(after.moments.support, too_few), after.moments.support)
    return Iterate.of(replace(after.moments, support=support), after.recipe)


def _has_settled(before: Iterate, after: Iterate, tolerance: float) -> bool:
    old = before.screening.family
    new = after.screening.family
    pooling = after.covariances.pooling
    deviations = np.sqrt(new.variances)
    old_blends = old.blend(old.moments.scatter.as_matrices(), pooling)
    new_blends = new.blend(new.moments.scatter.as_matrices(), pooling)
    change = np.abs(new_blends.values - old_blends.values) / new_blends.outer(deviations)

    last_digit = np.spacing(np.abs(new.moments.means))
    drift = (np.abs(new.moments.means - old.moments.means) - _LAST_DIGITS * last_digit) / deviations
    rounding = (last_digit / deviations).max()
    collapse = np.abs(after.covariances.factor.log_det - before.covariances.factor.log_det).max()
    return bool(max(change.max() - rounding, drift.max()) < tolerance and collapse < _SETTLED_LOG_DET)
