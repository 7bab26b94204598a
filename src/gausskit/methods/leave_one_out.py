"""Leave-one-out posteriors for one model: in closed form, with a refit where a row is indispensable."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.densities import Densities, Measures
from gausskit.core.model import Model, softmax
from gausskit.core.rows import Batch
from gausskit.core.singular import regularise, screen
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats
from gausskit.methods.downdate import HeldOut, Spectra
from gausskit.methods.fairness import blindly_filled
from gausskit.methods.fitting import estimate_moments, fit

_TOLERABLE_BIAS, _GROSS_BIAS = 0.3, 1.0
"""A shrinkage that the user fixed keeps the exact formula, with T held, unless that would mislead grossly."""


class Outcome(NamedTuple):
    """Each row's (K, N) distances and log dets under `model` fitted without it."""

    model: Model
    measures: Measures

    @property
    def posteriors(self) -> Floats:
        """(N, K)."""
        seen = np.minimum(self.measures.dimensions / len(self.model.space.kept), 1)
        with np.errstate(all="ignore"):
            return softmax(self.model.weigh(self.measures.log_densities(self.model.recipe.tails), seen)).T


def leave_one_out(model: Model, batch: Batch, removed: Floats | None = None, n_in_all: int = 0) -> Outcome:
    """Leave out in turn some of the rows behind a fit: all of each one's weight, or what is `removed`."""
    if (filled := blindly_filled(batch, n_in_all or batch.rows.shape[0])) is not None:
        model, batch = fit(filled, model.recipe).model, filled
    return Outcome(model, _measure(model, batch, batch.frequencies if removed is None else removed))


def _measure(model: Model, batch: Batch, removed: Floats) -> Measures:
    n_rows, n_features = batch.rows.shape
    family, (_, pooling, shrinkage, _) = model.space.family, model.covariances
    positions = model.classes.searchsorted(batch.classes).clip(max=len(model.classes) - 1)
    spectra, sizes = (
        Spectra(family, pooling, model.recipe.target if shrinkage else None),
        family.moments.sizes,
    )
    # Holding T favours the row's own class by about this many standard deviations of its scores.
    bias = float(np.sqrt(2 * n_features / sizes.mean()) / sizes.sum())
    moving_target = bias > (_GROSS_BIAS if model.recipe.shrinkage == shrinkage else _TOLERABLE_BIAS)
    distances, log_dets = np.empty((2, len(model.classes), n_rows))
    dimensions = np.empty(n_rows)

    def measure(span: slice) -> None:
        values = batch.rows.view(span)[:, model.space.kept]
        held = HeldOut(
            family, values, positions[batch.codes[span]], removed[span], model.densities, moving_target
        )
        found = held.measure(spectra, np.array([shrinkage]), exact=True)
        distances[:, span], log_dets[:, span], dimensions[span] = found

    with np.errstate(all="ignore"):
        parallel_map(measure, slices(n_rows, max(BLOCK_CELLS // n_features, min(n_features, 1024))))
    for row in np.flatnonzero(np.isnan(distances + log_dets).any(axis=0)).tolist():
        others = replace(batch, weights=batch.frequencies - removed * (np.arange(n_rows) == row))
        distances[:, row, None], log_dets[:, row, None], dimensions[row, None] = _refit(model, others, row)
    return Measures(distances, log_dets, dimensions)


def _refit(model: Model, others: Batch, row: int) -> Measures:
    """For a row that alone holds up some direction: without it, the policy for singular data applies."""
    distances, log_dets = np.zeros((2, len(model.classes), 1))
    try:
        moments, _ = estimate_moments(others, model.recipe)
        space = screen(moments, model.recipe.unbiased)
    except ValueError:
        return Measures(distances, log_dets, 0)  # the other rows have no spread, which leaves only the priors
    densities = Densities(space.kept, space.family.moments.means, regularise(space, model.recipe).factor)
    found = densities.measure_carefully(others.rows.take(np.array([row]))[:, space.kept])
    present = model.classes.searchsorted(moments.classes)
    distances[:] = np.inf
    distances[present], log_dets[present] = found.distances, found.log_dets
    return Measures(distances, log_dets, found.dimensions)
