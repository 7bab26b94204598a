"""Leave-one-out posteriors for one model: in closed form, with a refit where a row is indispensable."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.fitting.method import Method
from gausskit.fitting.tally import estimate_moments
from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.linalg.threads import parallel_map
from gausskit.model.covariance import Spectra
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.levels import LevelPlan, without_lone_levels
from gausskit.model.regularisation import regularise
from gausskit.model.screening import screen_columns
from gausskit.types import Floats
from gausskit.validation.blind_imputation import blindly_filled
from gausskit.validation.downdate import HeldOut
from gausskit.validation.shared_parts import independent_parts

_TOLERABLE_BIAS = 0.3
"""In standard deviations of the scores. Past this, holding T shows in the error rate, so T moves too."""

_GROSS_BIAS = 1.0
"""A shrinkage that the user fixed keeps the exact formula, with T held, unless that would mislead grossly."""

_MOST_WIDE_BLOCK_ROWS = 1024
"""Wide blocks have as many rows as columns, to repay their rotations, but no more than this."""


class LeftOut(NamedTuple):
    """Each row's (K, N) distances and log dets under `model` fitted without it."""

    model: Discriminant
    measures: Measures

    @property
    def posteriors(self) -> Floats:
        """(N, K)."""
        with np.errstate(all="ignore"):
            return self.model.rule.posteriors(self.model.densities.evidence(self.measures)).T


def leave_one_out(
    model: Discriminant, batch: Batch, removed: Floats | None = None, n_in_all: int = 0
) -> LeftOut:
    """Leave out in turn some of the rows behind a fit: all of each one's weight, or what is `removed`."""
    batch = model.features.apply(batch)
    if (filled := blindly_filled(batch, n_in_all or batch.rows.shape[0])) is not None:
        # Filled cells would hide which levels a class lacks.
        moments = Method(model.recipe).fit(filled).moments
        model = Discriminant.build(moments, model.recipe, levels=LevelPlan.of(model.moments, model.recipe))
        batch = filled
    removed = batch.frequencies if removed is None else removed
    if model.screening.sharing is None:
        return LeftOut(model, _measure(model, batch, removed))
    parts = [_measure(part, rows, removed) for part, rows in independent_parts(model, batch, removed)]
    return LeftOut(model, Measures._make(sum(each) for each in zip(*parts, strict=True)))


def _measure(model: Discriminant, batch: Batch, removed: Floats) -> Measures:
    n_rows, n_features = batch.rows.shape
    family = model.screening.family
    shrinkage = model.covariances.shrinkage
    spectra = Spectra(family, model.covariances.pooling, model.recipe.target if shrinkage else None)
    positions = model.classes.searchsorted(batch.classes).clip(max=len(model.classes) - 1)
    moving_target = _target_misleads(model)
    distances = np.empty((len(model.classes), n_rows))
    log_dets = np.empty_like(distances)
    dimensions = np.empty(n_rows)

    def measure(span: slice) -> None:
        values = without_lone_levels(model.moments, batch.rows.view(span), removed[span])
        values = values[:, model.screening.kept]
        codes = positions[batch.codes[span]]
        held = HeldOut(family, values, codes, removed[span], model.ellipsoids, moving_target)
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
    distances = np.zeros((len(model.classes), 1))
    log_dets = np.zeros_like(distances)
    try:
        moments, _ = estimate_moments(others, model.recipe)
        screening = screen_columns(moments, model.recipe.unbiased, LevelPlan.of(moments, model.recipe))
    except ValueError:
        return Measures(distances, log_dets, 0)  # the other rows have no spread, which leaves only the priors
    ellipsoids = screening.ellipsoids(regularise(screening, model.recipe).factor)
    values = without_lone_levels(model.moments, others.rows.take(np.array([row])), removed[row, None])
    found = ellipsoids.measure_carefully(values[:, screening.kept])
    present = model.classes.searchsorted(moments.classes)
    distances[:] = np.inf
    distances[present] = found.distances
    log_dets[present] = found.log_dets
    return Measures(distances, log_dets, found.dimensions)
