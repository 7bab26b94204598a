"""Leave-one-out posteriors for one model: in closed form, with a refit where a row is indispensable."""

from dataclasses import replace

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.densities import Densities, Measures
from gausskit.core.model import Model, softmax
from gausskit.core.rows import Batch
from gausskit.core.singular import regularise, screen
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats
from gausskit.methods.downdate import HeldOut, Spectra
from gausskit.methods.fitting import estimate_moments


def leave_one_out(model: Model, batch: Batch) -> Floats:
    """The (N, K) posteriors of the rows that `model` was fitted to, each from a fit without that row."""
    return posteriors_from(model, held_out_measures(model, batch))


def posteriors_from(model: Model, measures: Measures) -> Floats:
    seen = np.minimum(measures.dimensions / len(model.space.kept), 1)
    with np.errstate(all="ignore"):
        return softmax(model.weigh(measures.log_densities(model.recipe.tails), seen)).T


def held_out_measures(model: Model, batch: Batch) -> Measures:
    """Each row's (K, N) distances and log dets under the fit without it."""
    n_rows, n_features = batch.rows.shape
    family, (_, pooling, shrinkage, _) = model.space.family, model.covariances
    positions = model.classes.searchsorted(batch.classes).clip(max=len(model.classes) - 1)
    weights, spectra = batch.frequencies, Spectra(family, pooling, model.recipe.target if shrinkage else None)
    distances, log_dets = np.empty((2, len(model.classes), n_rows))
    dimensions = np.empty(n_rows)

    def measure(span: slice) -> None:
        values = batch.rows.view(span)[:, model.space.kept]
        held = HeldOut(family, values, positions[batch.codes[span]], weights[span], model.densities)
        found = held.measure(spectra, np.array([shrinkage]), exact=True)
        distances[:, span], log_dets[:, span], dimensions[span] = found

    with np.errstate(all="ignore"):
        parallel_map(measure, slices(n_rows, max(BLOCK_CELLS // n_features, min(n_features, 1024))))
    for row in np.flatnonzero(np.isnan(distances + log_dets).any(axis=0)).tolist():
        others = replace(batch, weights=weights * (np.arange(n_rows) != row))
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
