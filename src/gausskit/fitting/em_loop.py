"""Repeating EM's step until the model has settled."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.fitting.em_iterate import Iterate
from gausskit.fitting.em_leaps import Leaps
from gausskit.model.class_moments import ClassMoments
from gausskit.model.recipe import Recipe

_LAST_DIGITS = 4
"""Far from zero, rounding alone moves a mean by a few units in its last place."""

_SETTLED_LOG_DET = 1e-2
"""A direction on its way to zero variance shows only in the determinant, which falls by far more."""


class Stopping(NamedTuple):
    tolerance: float
    """The largest change in a mean or covariance, on the correlation scale, that counts as settled."""
    most_steps: int


def iterate(
    moments: ClassMoments, recipe: Recipe, step: Callable[[Iterate], ClassMoments], stopping: Stopping
) -> tuple[ClassMoments, bool]:
    current = stepped = Iterate.of(moments, recipe)
    leaps = Leaps()
    for _ in range(stopping.most_steps):
        stepped = Iterate.of(step(current), recipe)
        if np.array_equal(stepped.screening.kept, current.screening.kept):
            stepped = _still_singular(current, stepped)
            if _has_settled(current, stepped, stopping.tolerance):
                return stepped.moments, True
        current = leaps.after(current, stepped)
    return stepped.moments, False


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
