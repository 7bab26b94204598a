"""How typical each row is of the classes, judged so that a cluster of outliers cannot hide itself."""

from dataclasses import replace

import numpy as np
import scipy

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.features.indicators import numbers_alone
from gausskit.fitting.core import ROWS_PER_COLUMN
from gausskit.fitting.method import Method
from gausskit.fitting.robust import Robust
from gausskit.linalg.medians import class_medians, usual_distances
from gausskit.model.discriminant import Discriminant
from gausskit.model.recipe import Recipe
from gausskit.model.typicality import Typicality
from gausskit.types import Floats, Indices
from gausskit.validation.candidate import Candidate
from gausskit.validation.holding_out import LeftOut, hold_out
from gausskit.validation.panel import Panel
from gausskit.validation.unavailable import Unavailable, attempt


def typicality_of(candidate: Candidate) -> Floats:
    """Each row's p-value in the class that suits it best: under a fit without it, or a robust one if less.

    Only the numbers count, since a rare level lies many standard deviations out, yet is no slip.
    """
    fitted = candidate.fitted
    panel = candidate.panel
    rows = panel.sample.kept
    if not fitted.schema.categories and fitted.outliers is None:
        left_out = hold_out(fitted.model, panel.through(fitted.features))
        return _p_values(left_out, fitted.features, rows, panel)

    def afresh() -> Floats:
        numbers = numbers_alone(rows)
        alone = panel.alone(numbers.rows)
        model = Method(fitted.recipe).fit(alone.sample.kept).model
        return _p_values(hold_out(model, alone), IDENTITY, numbers, panel)

    found = attempt(afresh)
    return np.full(len(rows.codes), np.nan) if isinstance(found, Unavailable) else found


def oddest_columns(values: Floats, codes: Indices, rows: Indices) -> Indices:
    """For each of some rows, the column in which it lies farthest from its class."""
    # Means and standard deviations would be drawn towards the very cells that are sought.
    residuals = values - class_medians(values, codes)[codes]
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.abs(residuals[rows]) / usual_distances(residuals)).argmax(axis=1)


def _p_values(left_out: LeftOut, features: FeatureMap, rows: Batch, panel: Panel) -> Floats:
    typicality = Typicality.of(left_out.model)
    measures = left_out.as_new
    p_values = typicality.greatest_tail_area(measures)
    if panel.basis.unit != "row":  # F takes every row for a case, so expects a new one to lie far too near
        p_values = np.maximum(p_values, _beside_the_others(typicality.strangeness(measures)))
    p_values = np.fmin(p_values, _with_wild_cells(left_out.model, features, rows))
    if not panel.cases.are_rows and panel.cases.count < ROWS_PER_COLUMN * (rows.rows.shape[1] + 1):
        return p_values  # a fit to half of so few cases would make outliers of some of the others
    robust = attempt(lambda: _under_a_robust_fit(left_out.model.recipe, rows))
    return p_values if isinstance(robust, Unavailable) else np.fmin(p_values, robust)


def _with_wild_cells(model: Discriminant, features: FeatureMap, rows: Batch) -> Floats:
    """For the rows that were judged without some of their cells, and otherwise NaN."""
    values = rows.rows.view()
    p_values = np.full(len(values), np.nan)
    had_some = (np.isnan(features(values)) & ~np.isnan(values)).any(axis=1)
    if had_some.any():
        gaussian = replace(model, recipe=replace(model.recipe, tails=None)).with_every_column()
        p_values[had_some] = Typicality.of(gaussian).p_values(ArrayRows(values[had_some]))
    return p_values


def _under_a_robust_fit(recipe: Recipe, rows: Batch) -> Floats:
    # Heavy tails and a range that were tuned to the outliers would excuse them.
    model = Robust(Recipe(recipe.pooling, recipe.shrinkage, diagonal=recipe.diagonal)).fit(rows).model
    typicality = Typicality.of(model)
    with np.errstate(all="ignore"):
        measures = model.ellipsoids.measure_once(rows.rows.view()[:, model.screening.kept])
        # A skewed class has many rows far from its core, so a row must also stand out among the distances.
        among_rows = _beside_the_others(typicality.strangeness(measures))
        return np.maximum(typicality.greatest_tail_area(measures), among_rows)


def _beside_the_others(scores: Floats) -> Floats:
    """Upper tail areas of normal scores, whose centre and spread come from their own quartiles."""
    low, middle, high = np.nanquantile(np.where(np.isfinite(scores), scores, np.nan), [0.25, 0.5, 0.75])
    spread = max((high - low) / (2 * scipy.special.ndtri(0.75)), 1)
    return scipy.special.ndtr((middle - scores) / spread)
