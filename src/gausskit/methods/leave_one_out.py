"""Leave-one-out posteriors for one model: in closed form, with a refit where a row is indispensable."""

from dataclasses import replace

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.densities import Densities
from gausskit.core.model import Model, softmax
from gausskit.core.rows import Batch
from gausskit.core.singular import regularise, screen
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats, Indices
from gausskit.methods.downdate import HeldOut, Spectra
from gausskit.methods.fitting import estimate_moments


def leave_one_out(model: Model, batch: Batch, index: Indices | None = None) -> Floats:
    """The posteriors of the rows that `model` was fitted to, each from a fit without that row.

    `index` picks the rows to score. The result has one row for each and one column for each class.
    """
    n_rows, n_features = batch.rows.shape
    index = np.arange(n_rows) if index is None else index
    family, (_, pooling, shrinkage, _) = model.space.family, model.covariances
    positions = model.classes.searchsorted(batch.classes).clip(max=len(model.classes) - 1)
    weights = np.ones(n_rows) if batch.weights is None else batch.weights
    spectra = Spectra(family, pooling, model.recipe.target if shrinkage else None)

    def posteriors(rows: Indices) -> Floats:
        values = batch.rows.take(rows)[:, model.space.kept]
        held = HeldOut(family, values, positions[batch.codes[rows]], weights[rows], model.densities)
        with np.errstate(all="ignore"):
            scores = held.measure(spectra, np.array([shrinkage]), exact=True).log_densities(
                model.recipe.tails
            )[0]
        for position in np.flatnonzero(np.isnan(scores).any(axis=0)):
            others = replace(batch, weights=weights * (np.arange(n_rows) != rows[position]))
            scores[:, position] = _refitted_log_likelihoods(model, others, rows[position])
        return softmax(model.weigh(scores, held.dimensions / values.shape[1])).T

    spans = slices(len(index), max(BLOCK_CELLS // n_features, min(n_features, 1024)))
    return np.concatenate(parallel_map(posteriors, [index[span] for span in spans]))


def _refitted_log_likelihoods(model: Model, others: Batch, row: int) -> Floats:
    """For a row that alone holds up some direction: without it, the policy for singular data applies."""
    result = np.full(len(model.classes), -np.inf)
    try:
        moments, _ = estimate_moments(others, model.recipe)
        space = screen(moments, model.recipe.unbiased)
    except ValueError:
        return np.zeros_like(result)  # the other rows have no spread, which leaves only the priors
    densities = Densities(space.kept, space.family.moments.means, regularise(space, model.recipe).factor)
    measures = densities.measure_carefully(others.rows.take(np.array([row]))[:, space.kept])
    result[model.classes.searchsorted(moments.classes)] = measures.log_densities(model.recipe.tails)[:, 0]
    return result
