"""Keeping only the strongest of many columns, where held-out cases show that the rest are noise.

The columns are ranked again in every fold, as a ranking that had seen a row's label would flatter it.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gausskit.data.categories import is_indicator
from gausskit.model.class_moments import ClassMoments
from gausskit.model.strongest import numbers_by_strength
from gausskit.types import Floats, Indices
from gausskit.validation.choice import Choice, nearness_of, optimism_of
from gausskit.validation.folds import Folds
from gausskit.validation.gain import LEAST_GAIN, Gain
from gausskit.validation.search import Search

_MANY_COLUMNS = 20
_MOST_ROWS_PER_COLUMN = 10
"""With fewer columns, or more rows for each, the useless ones do little harm."""

_COUNT_RATIO = 2**0.5
"""Between the numbers of columns that are tried."""

_RANKING_STEPS = 6
"""Newton steps for each count. A model that ignores correlations starts far too sure of itself."""

_STANDARD_ERRORS = 1.0
_STANDARD_ERRORS_OVER_GUESSING = 2.0
"""Columns are given up only for gains this clear. The best of thousands may look good by luck alone."""

_FEW_CASES = 20
"""With so few, it takes a standard error more: a column that splits them by luck does so in every fold."""


class Count(NamedTuple):
    """How many numbers to keep, and how far the held-out error is too low for having chosen that."""

    n_kept: int
    optimism: float


def has_many_columns(search: Search, choice: Choice) -> bool:
    """So many, for the rows, that it is worth trying fewer."""
    moments = search.moments
    n_numbers = np.count_nonzero(~is_indicator(moments.names, moments.n_features)[search.screening.kept])
    is_many = n_numbers >= max(_MANY_COLUMNS, search.jury.n_independent / _MOST_ROWS_PER_COLUMN)
    return bool(is_many and choice.losses @ search.jury.weights > LEAST_GAIN)


def promising_count(search: Search, folds: Folds) -> Count | None:
    """For the nearest standardised mean, which is quick at any width. None unless it clearly beats all."""
    n_numbers = len(numbers_by_strength(search.moments))
    n_steps = int(np.log(n_numbers / 2) / np.log(_COUNT_RATIO)) + 1
    counts = np.unique([*(_COUNT_RATIO ** np.arange(n_steps)).round(), n_numbers]).astype(np.intp)
    found = search.trial.temper(_held_out_scores(search, folds, counts), _RANKING_STEPS, True, np.float32)
    jury = search.jury
    totals = np.nan_to_num(found.loss @ jury.weights, nan=np.inf)
    gain = Gain.of(found.loss[-1], found.loss[totals.argmin()], jury.weights, jury.cases)
    if not (gain.is_clear(_STANDARD_ERRORS) and _beats_guessing(search, found.loss[totals.argmin()])):
        return None
    nearness = nearness_of(totals)
    n_kept = round(float(np.exp(nearness @ np.log(counts))))
    return Count(n_kept, optimism_of(nearness, found.loss, found.wrong, jury))


def if_better(
    search: Search, choice: Choice, narrow: Search, narrowed: Choice, count: Count
) -> Choice | None:
    """The choice among few columns, if it clearly beats that among all. Its estimate allows for that."""
    _, ours, theirs = np.intersect1d(narrow.rows, search.rows, return_indices=True)
    jury = narrow.jury
    gain = Gain.of(choice.losses[theirs], narrowed.losses[ours], jury.weights[ours], jury.cases.select(ours))
    if not (gain.is_clear(_STANDARD_ERRORS) and _beats_guessing(narrow, narrowed.losses)):
        return None
    spared = max(choice.estimate.error - narrowed.estimate.error, 0)
    optimism = narrowed.estimate.optimism + count.optimism + gain.doubt * spared
    model = narrowed.model
    estimate = jury.estimate(model, model.rule.posteriors(narrowed.evidence.copy()).T, optimism)
    return narrowed._replace(estimate=replace(estimate, lda_error=choice.estimate.lda_error))


def _beats_guessing(search: Search, losses: Floats) -> bool:
    """On pure noise a few columns lose less than many, merely by being less sure of themselves."""
    trial = search.trial
    guesses = np.repeat(np.exp(trial.log_priors), len(trial.codes), axis=1)
    gain = Gain.of(trial.losses(guesses), losses, trial.weights, search.jury.cases)
    return gain.is_clear(_STANDARD_ERRORS_OVER_GUESSING + _FEW_CASES / search.jury.cases.count)


def _held_out_scores(search: Search, folds: Folds, counts: Indices) -> Floats:
    """(counts, K, rows) log-likelihoods of the search's rows, up to a constant for each."""
    classes = search.moments.classes
    scores = np.zeros((len(counts), len(classes), len(search.rows)))

    def of_fold(moments: ClassMoments, members: Indices) -> None:
        if len(moments.classes) == 0:
            return
        places = np.flatnonzero(np.isin(search.rows, members))
        found = np.full((len(counts), len(classes), len(places)), -np.inf)
        values = folds.batch.rows.take(search.rows[places])
        found[:, classes.searchsorted(moments.classes)] = _nearest_mean_scores(moments, values, counts)
        scores[:, :, places] = found

    folds.each(of_fold)
    return scores


def _nearest_mean_scores(moments: ClassMoments, values: Floats, counts: Indices) -> Floats:
    columns = numbers_by_strength(moments)
    deviations = np.sqrt(moments.scatter.diagonals.sum(axis=0) / moments.counts.sum())[columns]
    deviations[deviations == 0] = np.inf
    centre = moments.grand_mean[columns]
    means = (moments.means[:, columns] - centre) / deviations
    rows = (values[:, columns] - centre) / deviations
    is_present = ~np.isnan(rows)
    rows[~is_present] = 0
    spans = [slice(*ends) for ends in pairwise([0, *counts])]
    terms = [means[:, s] @ rows[:, s].T - means[:, s] ** 2 @ is_present[:, s].T / 2 for s in spans]
    return np.cumsum(terms, axis=0)
