"""The covariances that a recipe asks for or, if one is singular, the nearest that are sound."""

from dataclasses import dataclass

import numpy as np

from gausskit.linalg.factor import Factor
from gausskit.linalg.rank import DOUBLE_ROUNDING, RESOLUTION, SMALLEST_VARIANCE
from gausskit.messages import listing
from gausskit.model.forced_shrinkage import least_error_shrinkage
from gausskit.model.recipe import Recipe
from gausskit.model.screening import Screening
from gausskit.types import Floats, Mask

_LEAST_SHRINKAGE = 1e3 * RESOLUTION
"""From here on, shrinkage alone lifts every direction well clear of rounding."""


@dataclass(frozen=True)
class Covariances:
    """The factorised S_k, with the pooling of each class and the shrinkage that were really used."""

    factor: Factor
    pooling: Floats
    shrinkage: float
    notes: tuple[str, ...] = ()


def regularise(screening: Screening, recipe: Recipe) -> Covariances:
    family = screening.family
    n_classes = len(family.moments.counts)
    shared = recipe.pooling == 1 or n_classes == 1 or screening.n_own == 0
    pooling = np.ones(1) if shared else np.full(n_classes, float(recipe.pooling))
    asked = recipe.shrinkage
    shrinkage = family.automatic_shrinkage(pooling, recipe.target) if asked == "auto" else float(asked)
    if shared and shrinkage == 0 and screening.pooled is not None:
        return Covariances(screening.pooled, pooling, shrinkage)

    too_few_rows = screening.scarce and shrinkage < _LEAST_SHRINKAGE
    singular = np.ones(len(pooling), bool)
    if not too_few_rows:
        factor = family.factor(pooling, shrinkage, recipe.target)
        if shared or shrinkage >= _LEAST_SHRINKAGE:
            return Covariances(factor, pooling, shrinkage)
        singular = _singular_classes(screening, factor, pooling)
        if not singular.any():
            return Covariances(factor, pooling, shrinkage)

    notes = []
    classes = family.moments.classes
    n_features = len(screening.kept)
    # As if the class had d + 1 more rows, spread like the pooled covariance.
    borrowed = (screening.n_own + 1) / (screening.n_own + 1 + family.moments.sizes.sum())
    singular &= pooling < borrowed
    if singular.any():
        pooling = np.where(singular, borrowed, pooling)
        notes.append(
            f"The covariance of {listing('class', classes[singular])} is singular (too few rows, or "
            f"no spread in some direction), so it was blended with the pooled one: pooling {borrowed:.3g}."
        )
    if too_few_rows:
        shrinkage = max(family.automatic_shrinkage(pooling, recipe.target), _LEAST_SHRINKAGE)
        if recipe.rescue == "held-out":
            shrinkage = least_error_shrinkage(family, recipe.target, shrinkage)
        notes.append(
            f"Too few distinct, complete rows to estimate the covariance of {n_features} columns in "
            f"{listing('class', classes)}, so it was shrunk towards a diagonal: shrinkage {shrinkage:.3g}."
        )
    factor = family.factor(pooling, shrinkage, recipe.target)
    # What a class borrows falls with the total weight, and may itself be lost in rounding.
    if shrinkage < _LEAST_SHRINKAGE and not np.isfinite(factor.log_det).all():
        shrinkage = _LEAST_SHRINKAGE
        factor = family.factor(pooling, shrinkage, recipe.target)
        notes.append(f"Blending was lost in rounding, so a shrinkage of {shrinkage:.3g} was added.")
    return Covariances(factor, pooling, shrinkage, tuple(notes))


def _singular_classes(screening: Screening, factor: Factor, pooling: Floats) -> Mask:
    family = screening.family
    moments = family.moments
    variances = moments.scatter.diagonals / moments.counts[:, None]
    # Only double rounding applies to a single column: coarse values are no reason to call it flat.
    floor = DOUBLE_ROUNDING**2 * moments.means**2 + SMALLEST_VARIANCE
    noise = floor + variances * (RESOLUTION + screening.noise / family.variances)
    rank = max(screening.n_own - len(screening.separating), 1)
    support = moments.support if screening.sharing is None else screening.sharing.support
    too_few_rows = support <= moments.scatter.storage.rows_needed(rank)
    return ~factor.has_full_rank(noise) | (too_few_rows & (pooling == 0))
