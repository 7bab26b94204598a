"""One model's posteriors for each row, from a fit without that row's case."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.features.feature_map import IDENTITY
from gausskit.fitting.method import Method
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.levels import LevelPlan
from gausskit.types import Floats, Indices, Mask
from gausskit.validation import budget
from gausskit.validation.blind_imputation import blindly_filled
from gausskit.validation.cases import Cases
from gausskit.validation.folds import Elsewhere, Folds, FoldsInMemory, FoldsOfASample, RefittedFolds
from gausskit.validation.leave_one_out import leave_rows_out
from gausskit.validation.new_rows import measure_afresh, no_evidence
from gausskit.validation.panel import Panel

_MOST_REFITS = 256
"""Groups, where cells are missing. With more, each has so small a part in EM that subtraction comes close."""


class LeftOut(NamedTuple):
    """Each row's (K, N) distances and log dets under `model` fitted without its case."""

    model: Discriminant
    measures: Measures

    @property
    def posteriors(self) -> Floats:
        """(N, K)."""
        with np.errstate(all="ignore"):
            return self.model.rule.posteriors(self.model.densities.evidence(self.measures)).T


def leave_one_out(model: Discriminant, batch: Batch, groups: Cases | None = None) -> LeftOut:
    """Leave out in turn each group of the rows behind a fit, or else each row with all its weight."""
    batch = model.features.apply(batch)
    model = replace(model, features=IDENTITY)
    if groups is not None:
        is_refitted = model.moments.had_gaps and groups.count <= _MOST_REFITS
        kind = RefittedFolds if is_refitted else FoldsInMemory
        return _by_fold(
            model, kind(model.moments, model.recipe, batch, groups, np.arange(len(groups.repeats)))
        )
    if (filled := blindly_filled(batch, len(batch.codes))) is not None:
        model = _refitted(model, filled)
        batch = filled
    measures = leave_rows_out(model, batch, batch.frequencies)
    if not (is_needed := _indispensable(measures)).any():
        return LeftOut(model, measures)
    rows = Cases.sharing(np.arange(len(is_needed)))
    of_row = np.where(is_needed, is_needed.cumsum() - 1, -1)
    return _by_fold(model, RefittedFolds(model.moments, model.recipe, batch, rows, of_row), measures)


def hold_out(model: Discriminant, panel: Panel, in_folds: bool = False) -> LeftOut:
    """Hold out a panel of the model's features. A whole one can be put `in_folds` though it need not be."""
    model = model if model.features is IDENTITY else replace(model, features=IDENTITY)
    levels = LevelPlan.of(model.moments, model.recipe) if model.moments.had_gaps else None
    if (filled := blindly_filled(panel.sample.batch(), panel.n_independent)) is not None:
        panel = panel.alone(filled.rows)
    if panel.stands_alone:
        model = _refitted(model, panel.sample.batch())
    moments = model.moments.reduced_to(model.recipe.storage)
    if in_folds or not panel.is_closed_form:
        return _by_fold(model, panel.folds(moments, model.recipe, levels, budget.FOLDS_FOR_A_MODEL))
    batch = panel.sample.kept
    measures = leave_rows_out(model, batch, panel.removed)
    if not (is_needed := _indispensable(measures)).any():
        return LeftOut(model, measures)
    n_folds = budget.folds(moments.scatter, budget.FOLDS_FOR_A_MODEL)
    of_row = np.where(is_needed, (is_needed.cumsum() - 1) % n_folds, -1)
    themselves = Elsewhere(batch, lambda _: panel.cases.codes)
    return _by_fold(
        model,
        FoldsOfASample(moments, model.recipe, batch, panel.cases, of_row, themselves, levels=levels),
        measures,
    )


def _indispensable(measures: Measures) -> Mask:
    """The rows without which some covariance is singular, so that the policy for singular data applies."""
    return np.isnan((measures.distances + measures.log_dets).sum(axis=0))


def _refitted(model: Discriminant, batch: Batch) -> Discriminant:
    """The model's own levels stay, since filled cells would hide which of them a class lacks."""
    moments = Method(model.recipe).fit(batch).moments
    return Discriminant.build(moments, model.recipe, False, levels=LevelPlan.of(model.moments, model.recipe))


def _by_fold(model: Discriminant, folds: Folds, known: Measures | None = None) -> LeftOut:
    """Measure the rows of each fold. Any others keep what is `known` of them."""
    distances, log_dets, dimensions = no_evidence((len(model.classes), len(folds.batch.codes)))
    if known is not None:
        distances[:], log_dets[:], dimensions[:] = known

    def measure(moments: ClassMoments, rows: Indices) -> None:
        found = measure_afresh(
            model, moments, folds.levels_of(moments, model.recipe), folds.batch.rows.take(rows)
        )
        distances[:, rows], log_dets[:, rows], dimensions[rows] = found

    with np.errstate(all="ignore"):
        folds.each(measure)
    return LeftOut(model, Measures(distances, log_dets, dimensions))
