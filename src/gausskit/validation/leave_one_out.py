"""Leave-one-out for one model: in closed form, with a refit where a row is indispensable."""

from dataclasses import replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.fitting.tally import estimate_moments
from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.linalg.threads import parallel_map
from gausskit.model.covariance import Spectra
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.levels import without_lone_levels
from gausskit.types import Floats
from gausskit.validation.downdate import HeldOut
from gausskit.validation.new_rows import measure_afresh
from gausskit.validation.shared_parts import independent_parts

_TOLERABLE_BIAS = 0.3
"""In standard deviations of the scores. Past this, holding T shows in the error rate, so T moves too."""

_GROSS_BIAS = 1.0
"""A shrinkage that the user fixed keeps the exact formula, with T held, unless that would mislead grossly."""

_MOST_WIDE_BLOCK_ROWS = 1024
"""Wide blocks have as many rows as columns, to repay their rotations, but no more than this."""


def leave_rows_out(model: Discriminant, batch: Batch, removed: Floats) -> Measures:
    """Leave out in turn what is `removed` of each of some rows behind a fit. They are its features."""
    if model.screening.sharing is None:
        return _measure(model, batch, removed)
    parts = [_measure(part, rows, removed) for part, rows in independent_parts(model, batch, removed)]
    return Measures._make(sum(each) for each in zip(*parts, strict=True))


def _measure(model: Discriminant, batch: Batch, removed: Floats) -> Measures:
    n_rows, n_features = batch.rows.shape
    family = model.screening.family
    shrinkage = model.covariances.shrinkage
    spectra = Spectra(family, model.covariances.pooling, model.recipe.target if shrinkage else None)
    codes = batch.codes_among(model.classes)
    moving_target = _target_misleads(model)
    distances = np.empty((len(model.classes), n_rows))
    log_dets = np.empty_like(distances)
    dimensions = np.empty(n_rows)

    def measure(span: slice) -> None:
        values = without_lone_levels(model.moments, batch.rows.view(span), removed[span])
        values = values[:, model.screening.kept]
        held = HeldOut(family, values, codes[span], removed[span], model.ellipsoids, moving_target)
        found = held.measure(spectra, np.array([shrinkage]), exact=True)
        distances[:, span], log_dets[:, span], dimensions[span] = found

    step = max(BLOCK_CELLS // n_features, min(n_features, _MOST_WIDE_BLOCK_ROWS))
    with np.errstate(all="ignore"):
        parallel_map(measure, slices(n_rows, step))
    for row in np.flatnonzero(np.isnan(distances + log_dets).any(axis=0)).tolist():
        found = _refit(model, batch, removed, row)
        distances[:, row, None], log_dets[:, row, None], dimensions[row, None] = found
    return Measures(distances, log_dets, dimensions)


def _target_misleads(model: Discriminant) -> bool:
    sizes = model.moments.sizes
    # Holding T favours the row's own class by about this many standard deviations of its scores.
    bias = np.sqrt(2 * model.moments.n_features / sizes.mean()) / sizes.sum()
    fixed_by_user = model.recipe.shrinkage == model.covariances.shrinkage
    return bool(bias > (_GROSS_BIAS if fixed_by_user else _TOLERABLE_BIAS))


def _refit(model: Discriminant, batch: Batch, removed: Floats, row: int) -> Measures:
    """For a row that alone holds up some direction: without it, the policy for singular data applies."""
    others = replace(batch, weights=batch.frequencies - removed * (np.arange(len(removed)) == row))
    try:
        moments, _ = estimate_moments(others, model.recipe)
    except ValueError:
        moments = model.moments.without_rows()
    return measure_afresh(model, moments, others.rows.take(np.array([row])))
