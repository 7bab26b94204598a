"""Filling gaps without regard to class, so that a row that is left out does not carry its label in them.

EM fills a gap from the row's own class, and from the row itself. No downdate undoes that, which does
not matter while rows are plenty; but with few rows for each column, noise would seem to separate.
"""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.em import expected_moments
from gausskit.linalg.completion import completed
from gausskit.model.observed import Observed
from gausskit.model.recipe import Recipe
from gausskit.model.regularisation import regularise
from gausskit.model.screening import screen_columns
from gausskit.model.thin_columns import ThinColumns
from gausskit.types import Floats, Mask

_LEAST_LEAK = 0.01
"""Missing cells in a row, over the number of rows. Below this, the leak is lost in the sampling error."""

_HIGH_LEVERAGE = 0.5
"""Columns for each row. From here a row all but sets a direction alone, and its downdate must be exact."""

_RECIPE = Recipe(shrinkage="auto")
"""Shrunk, since rows are few wherever the leak matters."""


def blindly_filled(batch: Batch, n_in_all: float) -> Batch | None:
    """The rows with their gaps filled, or None if a fit to `n_in_all` independent rows has no need."""
    n_rows, n_features = batch.rows.shape
    if n_features < _LEAST_LEAK * n_in_all:
        return None
    values = batch.rows.view()
    missing = np.isnan(values)
    n_missing = np.count_nonzero(missing[:, ~missing.all(axis=0)])
    least = 1 if n_features >= _HIGH_LEVERAGE * n_in_all else _LEAST_LEAK * n_in_all * n_rows
    if n_missing < least:
        return None
    sound = _sound_columns(batch)
    # Filled, a thin column would pass for one with a tiny variance.
    values = np.where(sound, values, 0)
    expected = np.tile(Observed.of_one_class(values, np.ones(n_rows)).means, (n_rows, 1))
    if n_features < n_rows:
        _regress(Batch.unlabelled(batch.with_values(values).rows, batch.weights), expected)
    elif np.isnan(values).any() and (predicted := completed(values)) is not None:
        expected = predicted
    return batch.with_values(np.where(missing & sound, expected, values))


def _sound_columns(batch: Batch) -> Mask:
    """Those that are neither empty nor thin or, if none of them varies, all that have values."""
    n_rows, n_features = batch.rows.shape
    rows = batch.take(np.flatnonzero(batch.frequencies))
    present, codes = np.unique(rows.codes, return_inverse=True)
    observed = Observed.of(rows.rows.view(), codes, rows.frequencies, len(present))
    thin = ThinColumns(observed, correlated=n_features < n_rows, shared=True)
    sound = thin.has_values & (thin.shortfall == 0)
    return sound if thin.observed.squares[:, sound].any() else thin.has_values


def _regress(one_class: Batch, expected: Floats) -> None:
    """Improve the `expected` cells to their conditional means under one Gaussian."""
    complete, incomplete = accumulate(one_class, _RECIPE.storage)
    if len(incomplete) == 0:
        return
    every_row = Sample.of(one_class, len(incomplete), index=incomplete)
    moments, _ = expected_moments(complete, every_row, _RECIPE, None)
    screening = screen_columns(moments, unbiased=False)
    ellipsoid = screening.ellipsoids(regularise(screening, _RECIPE).factor)
    deviations, _ = next(ellipsoid.deviations(one_class.rows.view()[:, screening.kept]))
    expected[:, screening.kept] = ellipsoid.means + deviations
