"""One model's posteriors for each row, from a fit without that row's case."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.features.feature_map import IDENTITY
from gausskit.fitting.method import Method
from gausskit.model.class_moments import ClassMoments
from gausskit.model.decision import Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.few_rows import needs_assumed_spread
from gausskit.model.levels import LevelPlan
from gausskit.types import Floats, Indices, Mask
from gausskit.validation import budget
from gausskit.validation.blind_imputation import blindly_filled
from gausskit.validation.cases import Cases
from gausskit.validation.dealing import deal
from gausskit.validation.downdate import sizes_without
from gausskit.validation.folds import Elsewhere, Folds, FoldsInMemory, FoldsOfASample, RefittedFolds
from gausskit.validation.grid_measures import ByRow
from gausskit.validation.leave_one_out import leave_rows_out, target_misleads
from gausskit.validation.new_rows import measure_afresh, no_evidence
from gausskit.validation.panel import Panel

_MOST_REFITS = 256
"""Cases that each get a fit of their own. With more, each has so small a part that a shortcut comes close."""


class LeftOut(NamedTuple):
    """Each row's (K, N) distances and log dets under `model` fitted without its case."""

    model: Discriminant
    measures: Measures
    sizes: Floats
    """(K, N): the rows that each class then had."""
    target_correction: Floats | float = 1.0
    """What the distances would grow by, had each row not widened the shrinkage target."""

    @property
    def as_new(self) -> Measures:
        """As far out as new rows would lie."""
        return self.measures._replace(distances=self.measures.distances * self.target_correction)

    @property
    def evidence(self) -> Evidence:
        measures = self.measures.nearer_by(self.model.mean_errors_of(self.sizes))
        return measures.evidence(self.model.recipe.tails, len(self.model.screening.kept))

    @property
    def posteriors(self) -> Floats:
        """(N, K)."""
        with np.errstate(all="ignore"):
            return self.model.rule.posteriors(self.evidence).T


def leave_one_out(model: Discriminant, batch: Batch, groups: Cases | None = None) -> LeftOut:
    """Leave out in turn each group of the rows behind a fit, or else each row with all its weight."""
    batch = model.features.apply(batch)
    model = replace(model, features=IDENTITY)
    if groups is None and not _has_closed_form(model):
        groups = Cases.sharing(np.arange(len(batch.codes)))
        if groups.count > _MOST_REFITS:
            of_row = deal(groups, batch.codes, budget.FOLDS_FOR_A_MODEL)
            return _by_fold(model, FoldsInMemory(model.moments, model.recipe, batch, groups, of_row))
    if groups is not None:
        is_refitted = model.moments.had_gaps and groups.count <= _MOST_REFITS
        kind = RefittedFolds if is_refitted else FoldsInMemory
        one_each = np.arange(len(groups.repeats))
        return _by_fold(model, kind(model.moments, model.recipe, batch, groups, one_each))
    if (filled := blindly_filled(batch, len(batch.codes))) is not None:
        model = _refitted(model, filled)
        batch = filled
    known = _in_closed_form(model, batch, batch.frequencies, target_misleads(model))
    if not (is_needed := _indispensable(known.measures)).any():
        return known
    rows = Cases.sharing(np.arange(len(is_needed)))
    of_row = np.where(is_needed, is_needed.cumsum() - 1, -1)
    return _by_fold(model, RefittedFolds(model.moments, model.recipe, batch, rows, of_row), known)


def hold_out(model: Discriminant, panel: Panel) -> LeftOut:
    """Hold out the cases of a panel of the model's features."""
    model = model if model.features is IDENTITY else replace(model, features=IDENTITY)
    levels = LevelPlan.of(model.moments, model.recipe) if model.moments.had_gaps else None
    if (filled := blindly_filled(panel.sample.batch(), panel.n_independent)) is not None:
        panel = panel.alone(filled.rows)
    if not _has_closed_form(model):
        panel = panel.in_folds()
    if panel.stands_alone:
        model = _refitted(model, panel.sample.batch())
    moments = model.moments.reduced_to(model.recipe.storage)
    if not panel.is_closed_form:
        return _by_fold(model, panel.folds(moments, model.recipe, levels, budget.FOLDS_FOR_A_MODEL))
    batch = panel.sample.kept
    known = _in_closed_form(model, batch, panel.removed, moving_target=True)
    if not (is_needed := _indispensable(known.measures)).any():
        if model.covariances.shrinkage == 0:
            return known
        every_row = ByRow(moments, model.screening, panel, np.arange(len(batch.codes)))
        return known._replace(target_correction=every_row.target_correction(model, known.measures.distances))
    n_folds = budget.folds(moments.scatter, budget.FOLDS_FOR_A_MODEL)
    of_row = np.where(is_needed, (is_needed.cumsum() - 1) % n_folds, -1)
    themselves = Elsewhere(batch, lambda _: panel.cases.codes)
    folds = FoldsOfASample(moments, model.recipe, batch, panel.cases, of_row, themselves, levels=levels)
    return _by_fold(model, folds, known)


def _has_closed_form(model: Discriminant) -> bool:
    """Not if the labels chose its columns, or if its spread is assumed."""
    return not (model.screening.weak or needs_assumed_spread(model.recipe, model.moments))


def _in_closed_form(model: Discriminant, batch: Batch, removed: Floats, moving_target: bool) -> LeftOut:
    sizes = sizes_without(model.moments, batch.codes_among(model.classes), removed)
    return LeftOut(model, leave_rows_out(model, batch, removed, moving_target), sizes)


def _indispensable(measures: Measures) -> Mask:
    """The rows without which some covariance is singular, so that the policy for singular data applies."""
    return np.isnan((measures.distances + measures.log_dets).sum(axis=0))


def _refitted(model: Discriminant, batch: Batch) -> Discriminant:
    """The model's own levels stay, since filled cells would hide which of them a class lacks."""
    moments = Method(model.recipe).fit(batch).moments
    return Discriminant.build(moments, model.recipe, False, levels=LevelPlan.of(model.moments, model.recipe))


def _by_fold(model: Discriminant, folds: Folds, known: LeftOut | None = None) -> LeftOut:
    """Measure the rows of each fold. Any others keep what is `known` of them."""
    distances, log_dets, dimensions = no_evidence((len(model.classes), len(folds.batch.codes)))
    sizes = np.tile(model.moments.sizes[:, None], len(dimensions))
    if known is not None:
        distances[:], log_dets[:], dimensions[:] = known.measures
        sizes[:] = known.sizes

    def measure(moments: ClassMoments, rows: Indices) -> None:
        levels = folds.levels_of(moments, model.recipe)
        found = measure_afresh(model, moments, levels, folds.batch.rows.take(rows))
        distances[:, rows], log_dets[:, rows], dimensions[rows] = found
        sizes[np.ix_(model.classes.searchsorted(moments.classes), rows)] = moments.sizes[:, None]

    with np.errstate(all="ignore"):
        folds.each(measure)
    return LeftOut(model, Measures(distances, log_dets, dimensions), sizes)
