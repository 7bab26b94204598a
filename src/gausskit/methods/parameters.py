"""A model's parameters over all the original columns, and draws from it."""

from functools import partial
from typing import Any

import numpy as np

from gausskit.core.draws import draw_rows
from gausskit.core.mapping import Block
from gausskit.core.model import Model
from gausskit.core.rows import Rows
from gausskit.core.types import Floats, Indices


def widen(model: Model, offsets: Floats) -> Floats:
    """Offsets over the kept columns, on the last axis, as offsets over all columns.

    Constant columns get zero, and redundant ones the value that the others determine.
    """
    kept, redundant = model.space.kept, list(model.space.redundant)
    result = np.zeros((*offsets.shape[:-1], model.moments.n_features))
    result[..., kept] = offsets
    if redundant:
        free = ~np.isin(kept, model.space.separating)
        result[..., redundant] = offsets[..., free] @ model.moments.scatter.regression(kept[free], redundant)
    return result


def pad(model: Model, coefficients: Floats) -> Floats:
    """Coefficients of the kept columns, on the last axis, with zeros for the columns set aside."""
    result = np.zeros((*coefficients.shape[:-1], model.moments.n_features))
    result[..., model.space.kept] = coefficients
    return result


def covariances(model: Model, columns: Indices | None = None) -> Floats:
    """Every S_k, over all columns or only some: (1, d, d) when shared, else (K, d, d)."""
    family, kept, (_, pooling, shrinkage, _) = model.space.family, model.space.kept, model.covariances
    matrices = partial(family.matrices, pooling, shrinkage, model.recipe.target)
    if columns is not None and np.isin(columns, kept).all():
        return matrices(kept.searchsorted(columns))
    whole = widen(model, widen(model, matrices(np.arange(len(kept)))).mT)
    return whole if columns is None else whole[:, columns[:, None], columns]


def linear_form(model: Model) -> tuple[Floats, Floats]:
    """Slopes and intercepts of the log-posteriors about the overall mean, or of the log-odds of two."""
    means = model.densities.means
    centre = model.priors @ means
    slopes = model.covariances.factor.solve(means - centre) / model.recipe.temperature
    intercepts = model.log_priors[:, 0] + model.offsets - np.einsum("kj,kj->k", slopes, (means + centre) / 2)
    if len(slopes) == 2:
        slopes, intercepts = np.diff(slopes, axis=0), np.diff(intercepts)
    return pad(model, slopes), intercepts


def decision_values(model: Model, rows: Rows) -> Floats:
    """The scores in scikit-learn's convention, which for a linear model is that of `linear_form`."""
    if len(model.priors) == 2:
        scores = model.per_class(rows, model.scores)
        return scores[:, 1] - scores[:, 0]
    if model.linear is None:
        return model.per_class(rows, model.scores)
    # The slopes of `linear_form` average to zero under the priors, which fixes each row's constant.
    likely = slice(None) if model.priors.all() else model.priors > 0
    priors = model.priors[likely]
    level = priors @ linear_form(model)[1][likely]

    def levelled(block: Block) -> Floats:
        scores = model.scores(block)
        scores += level - np.dot(priors, scores[likely])
        return scores

    return model.per_class(rows, levelled)


def set_aside(model: Model) -> dict[Any, str]:
    """The name or position of each column that the model ignores, and why."""
    reasons = dict.fromkeys(model.space.constant, "constant") | dict.fromkeys(
        model.space.redundant, "redundant"
    )
    return {model.moments.columns[j]: reasons[j] for j in sorted(reasons)}


def impute(model: Model, rows: Rows) -> Floats:
    """The rows, with each missing cell at its expectation given the rest of its row."""
    kept = model.impute(rows)
    if kept.shape == rows.shape:
        return kept
    values, centre = rows.view(slice(None)), model.moments.grand_mean
    return np.where(np.isnan(values), centre + widen(model, kept - centre[model.space.kept]), values)


def draw(model: Model, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Rows from the model, and the position of each one's class."""
    factor, tails = model.covariances.factor, model.recipe.tails
    codes = rng.choice(len(model.priors), count, p=model.priors)

    def shaping(u: Floats, span: slice) -> Floats:
        slots = codes[span] * (not factor.shared)
        for slot in np.unique(slots).tolist():
            u[slots == slot] = factor.unwhiten(u[slots == slot], slot)
        return u

    size = len(model.space.kept)
    offsets = draw_rows(rng, (count, size), size, shaping)
    if tails is not None:
        offsets /= np.sqrt(rng.chisquare(tails, (count, 1)) / tails)
    return model.moments.means[codes] + widen(model, offsets), codes
