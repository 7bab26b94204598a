"""A model's parameters over all its features, including those that were set aside."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.categories import column_of, indicator_groups, plain_names
from gausskit.data.rows import Rows
from gausskit.model.discriminant import Discriminant
from gausskit.model.strongest import numbers_by_strength
from gausskit.types import Floats, Indices


def widen(model: Discriminant, offsets: Floats) -> Floats:
    """Offsets over the kept columns, on the last axis, as offsets over all columns.

    Constant columns get zero, and redundant ones and reference levels the value that the others determine.
    """
    return widening(model)(offsets)


def widening(model: Discriminant) -> Callable[[Floats], Floats]:
    """`widen`, for many blocks of offsets."""
    kept = model.screening.kept
    if len(kept) == model.moments.n_features:
        return lambda offsets: offsets
    redundant = list(model.screening.redundant)
    free = ~np.isin(kept, model.screening.separating)
    slopes = model.moments.scatter.regression(kept[free], redundant) if redundant else None
    groups = indicator_groups(model.moments.names)

    def widened(offsets: Floats) -> Floats:
        result = pad(model, offsets)
        if slopes is not None:
            result[..., redundant] = offsets[..., free] @ slopes
        for j in model.screening.references:
            result[..., j] = -result[..., groups[column_of(model.moments.columns[j])]].sum(axis=-1)
        return result

    return widened


def pad(model: Discriminant, coefficients: Floats) -> Floats:
    """Coefficients of the kept columns, on the last axis, with zeros for the columns set aside."""
    result = np.zeros((*coefficients.shape[:-1], model.moments.n_features))
    result[..., model.screening.kept] = coefficients
    return result


def covariances(model: Discriminant, columns: Indices | None = None) -> Floats:
    """Every S_k, over all columns or only some: (1, d, d) when shared, else (K, d, d)."""
    kept = model.screening.kept
    used = model.covariances

    def over(positions: Indices) -> Floats:
        return model.screening.family.matrices(used.pooling, used.shrinkage, model.recipe.target, positions)

    if columns is not None and np.isin(columns, kept).all():
        return over(kept.searchsorted(columns))
    whole = np.ascontiguousarray(widen(model, widen(model, over(np.arange(len(kept)))).mT))
    weak = list(model.screening.weak)
    whole[:, weak, weak] = weak_variances(model)
    return whole if columns is None else whole[:, columns[:, None], columns]


def weak_variances(model: Discriminant) -> Floats:
    """The pooled variance of each column left out as weak, which is taken to be unrelated to the others."""
    squares = model.moments.scatter.diagonals[:, list(model.screening.weak)]
    return squares.sum(axis=0) / model.screening.family.total_divisor


def linear_form(model: Discriminant) -> tuple[Floats, Floats]:
    """Slopes and intercepts of the log-posteriors about the overall mean."""
    rule = model.rule
    means = model.densities.ellipsoids.means
    centre = rule.priors @ means
    slopes = model.covariances.factor.solve(means - centre) / rule.temperature
    intercepts = rule.log_priors[:, 0] + rule.offsets - np.einsum("kj,kj->k", slopes, (means + centre) / 2)
    return pad(model, slopes), intercepts


def linear_values(model: Discriminant, rows: Rows) -> Floats:
    """The (N, K) values of `linear_form`."""
    classifier = model.classifier
    # The slopes of `linear_form` average to zero under the priors, which fixes each row's constant.
    likely = slice(None) if model.rule.priors.all() else model.rule.priors > 0
    priors = model.rule.priors[likely]
    _, intercepts = linear_form(model)
    level = priors @ intercepts[likely]

    def levelled(block: Block) -> Floats:
        scores = classifier.scores(block)
        scores += level - np.dot(priors, scores[likely])
        return scores

    return classifier.per_class(rows, levelled)


def kept_names(model: Discriminant) -> list[Any]:
    """The name or position of each feature in use."""
    names = plain_names(model.moments.names) or model.moments.columns
    return [names[j] for j in model.screening.kept.tolist()]


def selected(model: Discriminant) -> list[Any]:
    """The name or position of each number in use, the strongest first."""
    order = numbers_by_strength(model.moments)
    return [model.moments.columns[j] for j in order[np.isin(order, model.screening.kept)].tolist()]


def set_aside(model: Discriminant) -> dict[Any, str]:
    """The name or position of each column that the model ignores, and why."""
    reasons = dict.fromkeys(model.screening.constant, "constant")
    reasons |= dict.fromkeys(model.screening.redundant, "redundant")
    reasons |= dict.fromkeys(model.screening.weak, "weak")
    names = plain_names(model.moments.names) or model.moments.columns
    return {names[j]: reasons[j] for j in sorted(reasons)}
