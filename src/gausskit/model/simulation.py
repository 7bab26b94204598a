"""Random rows from a discriminant model."""

import numpy as np

from gausskit.data.categories import indicator_groups
from gausskit.linalg.draws import draw_rows
from gausskit.linalg.factor import solve_semidefinite
from gausskit.model.discriminant import Discriminant
from gausskit.model.parameters import covariances, weak_variances, widening
from gausskit.types import Floats, Indices


def simulate(model: Discriminant, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Rows of features, and the position of each one's class."""
    factor = model.covariances.factor
    codes = rng.choice(len(model.classes), count, p=model.rule.priors)
    slots = np.zeros_like(codes) if factor.shared else codes
    groups = list(indicator_groups(model.moments.names).values())
    widen = widening(model)
    tails = model.recipe.tails
    scales = None if tails is None else np.sqrt(tails / rng.chisquare(tails, (count, 1)))

    def shaping(u: Floats, span: slice) -> Floats:
        for slot in np.flatnonzero(np.bincount(slots[span])).tolist():
            own = slice(None) if factor.shared else np.flatnonzero(slots[span] == slot)
            u[own] = factor.unwhiten(u[own], slot)
        if scales is not None:
            u *= scales[span]
        offsets = widen(u)
        return offsets if groups else offsets + model.moments.means.take(codes[span], axis=0)

    rows = draw_rows(rng, (count, model.moments.n_features), len(model.screening.kept), shaping)
    if weak := list(model.screening.weak):
        rows[:, weak] += rng.normal(size=(count, len(weak))) * np.sqrt(weak_variances(model))
    if not groups:
        return rows, codes
    means = model.moments.means[codes]
    for slot, covariance in enumerate(covariances(model)):
        own = slots == slot
        means[own] = _with_levels(means[own], rows[own], covariance, groups, rng)
    return means, codes


def _with_levels(
    means: Floats, offsets: Floats, covariance: Floats, groups: list[Indices], rng: np.random.Generator
) -> Floats:
    """Draw each level with the shares that the earlier categories imply, and then the numbers given them."""
    for group in groups:
        chances = np.maximum(means[:, group], 0).cumsum(axis=1)
        places = (chances > rng.random((len(means), 1)) * chances[:, -1:]).argmax(axis=1)
        drawn = np.eye(len(group))[places]
        slopes = solve_semidefinite(covariance[np.ix_(group, group)][None], covariance[group][None])[0]
        means += (drawn - means[:, group]) @ slopes
        offsets -= offsets[:, group] @ slopes
        covariance = covariance - covariance[:, group] @ slopes
        means[:, group] = drawn
        offsets[:, group] = 0
        covariance[group] = 0
        covariance[:, group] = 0
    return means + offsets
