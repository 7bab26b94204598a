"""Where EM starts: each gap at its class's mean or, if the class has no value there, at everyone's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.fitting.em_plan import Plan
from gausskit.fitting.em_regressions import with_own_moments
from gausskit.fitting.em_step import moments_of_filled
from gausskit.linalg.completion import completed
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.types import Labels


def starting_moments(
    parts: Sequence[ClassMoments], batch: Batch, plan: Plan, classes: Labels
) -> ClassMoments:
    """The moments to iterate from, given those of the other rows and the incomplete ones."""
    moments = _filled_with_means(parts, batch, plan, classes)
    moments = replace(moments, scatter=moments.scatter.as_matrices())
    return with_own_moments(moments, plan.thin, np.flatnonzero(plan.thin.thin.any(axis=0)))


def wide_moments(
    parts: Sequence[ClassMoments], batch: Batch | None, plan: Plan, classes: Labels
) -> ClassMoments:
    """For wide data, where no step follows to give the filled cells their spread: the others make it up."""
    thin = plan.thin
    observed = thin.observed
    moments = _filled_with_means(parts, batch, plan, classes)
    degrees = observed.totals.sum() - len(classes) * thin.row_weight
    if degrees <= 0:
        return moments
    own_degrees = observed.counts.sum(axis=0) - np.count_nonzero(observed.counts, axis=0) * thin.row_weight
    _, unproven = thin.variances
    squares = observed.squares.sum(axis=0) + thin.shortfall * unproven
    wanted = squares * degrees / np.maximum(own_degrees + thin.shortfall, thin.row_weight)
    found = moments.scatter.diagonals.sum(axis=0)
    has_spread = observed.squares.any(axis=0)
    factors = np.sqrt(wanted * has_spread / np.where(found > 0, found, np.inf))

    means = observed.stand_ins.copy()
    means[:, plan.apart], _ = thin.own_moments(plan.apart)
    # A value or two for each class has no spread to stretch, and must not pass for perfect separation.
    means = np.where((thin.shortfall > 0) & ~has_spread, observed.grand_means, means)
    return replace(moments, means=means, scatter=moments.scatter.stretched(factors))


def smooth_moments(parts: Sequence[ClassMoments], batch: Batch, plan: Plan) -> ClassMoments | None:
    """For wide rows that nearly determine each other, and so their missing cells. None for any others."""
    if plan.thin.shortfall.any() or not all(part.scatter.is_wide and not part.had_gaps for part in parts):
        return None
    values = batch.rows.view()
    points = np.vstack([values, *(part.means for part in parts)])
    if (predicted := completed(points, [part.scatter.values for part in parts])) is None:
        return None
    filled = predicted[: len(values)]
    costly = np.isnan(values) & plan.thin.has_values
    return merge([*parts, moments_of_filled(batch, filled, costly, parts[0].scatter.storage)])


def _filled_with_means(
    parts: Sequence[ClassMoments], batch: Batch | None, plan: Plan, classes: Labels
) -> ClassMoments:
    stand_ins = plan.thin.observed.stand_ins

    def with_stand_ins(part: ClassMoments) -> ClassMoments:
        if not part.had_gaps:
            return part
        unseen = part.as_observed().counts == 0
        return replace(
            part, means=np.where(unseen, stand_ins[classes.searchsorted(part.classes)], part.means)
        )

    filled = list(map(with_stand_ins, parts))
    if batch is not None:
        values = batch.rows.view()
        missing = np.isnan(values)
        codes = classes.searchsorted(batch.classes)[batch.codes]
        costly = missing & plan.thin.has_values & ~plan.thin.thin[codes]
        storage = parts[0].scatter.storage
        filled.append(moments_of_filled(batch, np.where(missing, stand_ins[codes], values), costly, storage))
    return merge(filled)
