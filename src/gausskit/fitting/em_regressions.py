"""EM's maximisation step: from the expected moments of each tier of rows, to those of all the rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gausskit.fitting.em_plan import Plan, Regression
from gausskit.linalg.blocks import TINY
from gausskit.linalg.factor import solve_semidefinite
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.thin_columns import ThinColumns
from gausskit.types import Floats, Indices, Labels

_LEAST_FOR_A_COLUMN = 1 / 2
_LEAST_FOR_A_SLOPE = 1 / 20
"""Imagined rows, if there are any, for each row in a regression, which bounds the steps that EM needs.

Thin slopes get fewer than a thin column, as those of columns that have many values can add up to much.
"""


class _Conditional(NamedTuple):
    """Some columns given the known ones. In class k they have means[k] where those are at anchors[k]."""

    anchors: Floats
    means: Floats
    slopes: Floats
    """(1 or K, known, columns)."""
    residuals: Floats
    """Their covariance about the regression, as (1 or K, columns, columns)."""


def maximise(plan: Plan, tiers: Sequence[ClassMoments], earlier: Sequence[ClassMoments]) -> ClassMoments:
    """An `earlier` fit counts, in each column that is estimated apart, only for the rows that had it."""
    from_each_tier = list(accumulate(reversed(tiers), lambda later, own: merge([own, later])))[::-1]
    total = merge([from_each_tier[0], *earlier])
    if not plan.regressions:
        return with_own_moments(total, plan.thin, plan.apart)
    total = replace(total, scatter=total.scatter.as_matrices())
    for regression in plan.regressions:
        first = regression.columns[0]
        new_rows = from_each_tier[regression.tier]
        rows = merge([new_rows, *(_rows_having(part, first) for part in earlier)])
        conditional = _regress(plan.thin, regression, rows, total, new_rows.counts.sum() / rows.counts.sum())
        total = _following(total, regression, conditional, total.classes)
        # A later regression may need these columns in rows that never had them.
        earlier = [
            _following(part, regression, conditional, total.classes) if part.is_empty[first] else part
            for part in earlier
        ]
    return total


def with_own_moments(moments: ClassMoments, thin: ThinColumns, columns: Indices) -> ClassMoments:
    """The moments, where each of these columns is as its own values show, and uncorrelated."""
    if len(columns) == 0:
        return moments
    means = moments.means.copy()
    means[:, columns], variances = thin.own_moments(columns)
    squares = np.zeros_like(means)
    squares[:, columns] = moments.counts[:, None] * variances
    kept = np.ones(moments.n_features)
    kept[columns] = 0
    scatter = moments.scatter.as_matrices().stretched(kept)
    return replace(moments, means=means, scatter=scatter.plus_diagonals(squares))


def _rows_having(part: ClassMoments, column: int) -> ClassMoments:
    observed = part.as_observed()
    shares = np.maximum(observed.class_shares[:, column], TINY)
    scatter = part.scatter.as_matrices()
    by_slot = shares if len(scatter.values) == len(shares) else observed.shares[column, None]
    return replace(part, counts=part.counts * shares, scatter=scatter.times(by_slot))


def _regress(
    thin: ThinColumns, regression: Regression, rows: ClassMoments, total: ClassMoments, new_share: float
) -> _Conditional:
    """Only `new_share` of the rows need imagined ones beside them, as an earlier fit has had its own."""
    columns = regression.columns
    known = regression.known
    both = np.r_[known, columns]
    present = total.classes.searchsorted(rows.classes)
    counts = np.zeros(len(total.classes))
    counts[present] = rows.counts
    means = total.means[:, both]
    means[present] = rows.means[:, both]
    scatter = rows.scatter.select(both).as_matrices()
    variances = total.scatter.diagonals.sum(axis=0)[known] / total.counts.sum()

    pooled = scatter.pooled_matrix
    if thin.shortfall[columns[0]]:
        doubted = counts * thin.doubt(counts[:, None], columns)[:, 0]
        pooled = pooled + new_share * _between_classes(means, doubted)
    _, unproven = thin.variances
    slope_rows, residual_rows = _imagined_rows(regression, np.r_[counts.sum(), counts])
    slopes, residuals = _ridge_regression(
        pooled[None],
        counts.sum(keepdims=True),
        _Prior(np.zeros((len(known), len(columns))), np.diag(unproven[columns]), variances),
        new_share * slope_rows[:1],
        new_share * residual_rows[:1],
    )
    anchors, found = np.split(means, [len(known)], axis=1)
    centre = total.grand_mean[known]
    explained = (anchors - centre) @ slopes[0]
    effects = found - explained
    # Imagined rows have the observed means, wherever their class lies on the known columns.
    observed_effects = thin.observed.stand_ins[:, columns] - (total.means[:, known] - centre) @ slopes[0]
    imagined = residual_rows[0]
    effects += imagined / (imagined + counts.sum()) * (observed_effects - effects)
    shrunk = thin.shrunk(effects, counts[:, None], columns) + explained
    found = np.where(thin.thin_means[:, columns] | (imagined > 0), shrunk, found)
    if thin.shared:
        return _Conditional(anchors, found, slopes, residuals)

    # A class without a value has only the last step's guesses, which are no evidence.
    seen = thin.observed.counts[:, columns[0]] > 0
    own = np.zeros((len(counts), len(both), len(both)))
    own[present] = scatter.values
    slopes, residuals = _ridge_regression(
        own * seen[:, None, None],
        counts * seen,
        _Prior(slopes[0], residuals[0], variances),
        slope_rows[1:],
        residual_rows[1:],
    )
    return _Conditional(anchors, found, slopes, residuals)


def _between_classes(means: Floats, weights: Floats) -> Floats:
    """Where class means may not differ of their own accord, the slopes have to explain them too."""
    offsets = means - weights @ means / weights.sum()
    return (offsets.T * weights) @ offsets


def _imagined_rows(regression: Regression, counts: Floats) -> tuple[Floats, Floats]:
    """For each slope and for the residual, given the weight of the rows in all classes and then in each."""
    slopes = regression.slope_shortfalls
    residuals = regression.residual_shortfalls
    counts = counts[: len(residuals)]
    residual_rows = np.maximum(residuals, _LEAST_FOR_A_COLUMN * counts) * (residuals > 0)
    slope_rows = np.maximum(slopes, _LEAST_FOR_A_SLOPE * counts[:, None]) * (slopes > 0)
    return np.maximum(slope_rows, residual_rows[:, None]), residual_rows


class _Prior(NamedTuple):
    """The regression that imagined rows follow, and the variances of their uncorrelated known columns."""

    slopes: Floats
    residual: Floats
    variances: Floats


def _ridge_regression(
    scatters: Floats, counts: Floats, prior: _Prior, slope_rows: Floats, residual_rows: Floats
) -> tuple[Floats, Floats]:
    """The slopes and residual covariance for each scatter, whose known columns come first."""
    n_known = len(prior.variances)
    residual_rows = residual_rows[:, None, None]
    to_residuals = np.vstack([-prior.slopes, np.eye(len(prior.residual))])
    with_residuals = scatters @ to_residuals
    cross = with_residuals[:, :n_known]
    ridges = (slope_rows * prior.variances)[:, :, None] * np.eye(n_known)
    changes = solve_semidefinite(scatters[:, :n_known, :n_known] + ridges, cross)
    left = to_residuals.T @ with_residuals - cross.mT @ changes
    residuals = (left + residual_rows * prior.residual) / (counts[:, None, None] + residual_rows)
    return prior.slopes + changes, (residuals + residuals.mT) / 2


def _following(
    moments: ClassMoments, regression: Regression, conditional: _Conditional, classes: Labels
) -> ClassMoments:
    """The moments that these rows would have, were their columns drawn from the regression."""
    columns = regression.columns
    known = regression.known
    where = classes.searchsorted(moments.classes)
    own: Indices = where if len(conditional.slopes) > 1 else np.zeros(1, np.intp)
    slopes = conditional.slopes[own]
    means = moments.means.copy()
    offsets = means[:, known] - conditional.anchors[where]
    means[:, columns] = conditional.means[where] + (offsets[:, None] @ slopes)[:, 0]

    scatter = moments.scatter.as_matrices()
    counts = np.bincount(scatter.slots(np.arange(len(where))), moments.counts)[:, None, None]
    values = scatter.values.copy()
    cross = values[:, :, known] @ slopes
    cross[:, columns] = slopes.mT @ cross[:, known] + counts * conditional.residuals[own]
    values[:, :, columns] = cross
    values[:, columns] = cross.mT
    return replace(moments, means=means, scatter=replace(scatter, values=values))
