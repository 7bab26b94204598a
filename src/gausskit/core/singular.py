"""The one policy for singular data: what is set aside, what is regularised, and by how much.

Wherever the maximum-likelihood model exists, nothing here changes it. Every judgement compares a
within-class variance with the rounding noise of the same direction, so none depends on units, or on
how far apart the classes lie.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gausskit.core.accumulate import LARGEST_VALUE, refuse_tiny
from gausskit.core.blocks import squared_norms
from gausskit.core.covariance import Family
from gausskit.core.factor import DenseFactor, DiagonalFactor, Factor
from gausskit.core.messages import listing, name_columns
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Recipe
from gausskit.core.types import Floats, Indices, Mask

RESOLUTION = 1e-13
"""A variance below this, on the correlation scale, is lost in the rounding of the scatter itself."""

_DOUBLE_ROUNDING = 2.0**-51
_SINGLE_ROUNDING = 2.0**-22
_MOST_SINGLE_NOISE = 1e-5
_MOST_REPEATS = 8
_DECISIVE = 1e-4
"""The spread given to a separating direction, as a share of its smallest gap between classes."""

_NOTES = (
    "Set aside {}: constant or empty in the training rows.",
    "Set aside {}: determined by the other columns.",
    "The classes are separated perfectly by {}, alone or with earlier columns: there is no spread within "
    "any class. A tiny spread was added, so this decides the class. Check that it does not leak the label.",
)


@dataclass(frozen=True)
class Space:
    """The columns that a model works with. Positions refer to the original columns.

    `family` covers the `kept` ones. The pooled covariance is nonsingular there unless rows are `scarce`.
    """

    family: Family
    kept: Indices
    noise: Floats
    scarce: bool
    constant: tuple[int, ...] = ()
    redundant: tuple[int, ...] = ()
    separating: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    pooled: DenseFactor | None = None
    """The factor of W / v, when the search for dependent columns has made it already."""


class Covariances(NamedTuple):
    """The factorised S_k, with the pooling of each class and the shrinkage that were really used."""

    factor: Factor
    pooling: Floats
    shrinkage: float
    notes: tuple[str, ...]


def rounding_noise(moments: ClassMoments, variances: Floats) -> Floats:
    """For each column, a generous bound on the variance that storing its values can add.

    Single precision is recognised from the values, not the dtype, so a cast changes nothing.
    """
    sizes = moments.counts @ moments.means**2 / moments.counts.sum() + variances
    noise = _DOUBLE_ROUNDING**2 * sizes
    ends = np.array([moments.low, moments.high])
    single = (ends.view(np.int64) & (2**29 - 1) == 0).all(axis=0)
    if single.any():
        single &= ((ends != np.floor(ends)) | (np.abs(ends) > 2**24)).any(axis=0)
        noise += single * np.minimum(_SINGLE_ROUNDING**2 * sizes, _MOST_SINGLE_NOISE * variances)
    return noise


def is_resolved(whiteners: Floats, noise: Floats) -> Mask:
    """For each whitening direction, whether its unit variance stands clear of the noise along it."""
    return (np.square(whiteners) @ noise[..., None])[..., 0] < 1


def screen(moments: ClassMoments, unbiased: bool) -> Space:
    """Set aside the columns that say nothing, and give a small spread to those that separate classes."""
    family, n_features = Family(moments, unbiased), moments.n_features
    if family.degrees.sum() <= 0 or family.total_divisor <= 0:
        raise ValueError(
            "Every class has one sample only, so there is no spread to estimate. Check that the labels "
            "name classes" + (", and that the weights are frequencies." if unbiased else ".")
        )
    scatter = moments.scatter
    variances = family.variances
    noise = rounding_noise(moments, variances)
    flat = variances <= np.maximum(noise, LARGEST_VALUE**-2)
    flat |= moments.low >= moments.high
    if not flat.any():
        if scatter.form == "diagonal" or scatter.wide:
            return Space(family, np.arange(n_features), noise, scatter.wide)
        pooled = DenseFactor.of(scatter.pooled[None] / family.total_divisor)
        enough_rows = moments.support.sum() - len(moments.counts) >= n_features
        if enough_rows and is_resolved(pooled.whiteners, noise + RESOLUTION * variances).all():
            return Space(family, np.arange(n_features), noise, False, pooled=pooled)
    return _screen_singular(family, variances, noise, flat)


def _screen_singular(family: Family, variances: Floats, noise: Floats, flat: Mask) -> Space:
    moments = family.moments
    refuse_tiny(moments)
    gaps = np.zeros(len(flat))
    gaps[flat] = _smallest_gaps(moments.means[:, flat], 4 * np.sqrt(noise[flat] + variances[flat]))
    gaps[moments.low >= moments.high] = 0
    constant = flat & (gaps == 0)
    if constant.all():
        raise ValueError("Every column is constant, so there is nothing to fit.")

    varying, dependent, scarce = np.flatnonzero(~flat), np.zeros(len(flat), bool), moments.scatter.wide
    floors = (_DECISIVE * gaps) ** 2
    if moments.scatter.form != "diagonal" and not scarce:
        noisy = (noise + RESOLUTION * variances)[varying]
        covariance = moments.scatter.pooled[np.ix_(varying, varying)] / family.total_divisor
        free, directions = independent_columns(covariance, noisy)
        offsets = (moments.means - np.median(moments.means, axis=0))[:, varying]
        distances = np.sqrt(squared_norms(offsets @ directions[free].T))
        blur = directions[~free] ** 2 @ noisy
        between = _smallest_gaps(offsets @ directions[~free].T, np.sqrt(blur) * (4 + distances[:, None]))
        involved = (directions[~free] ** 2 * variances[varying] > blur[:, None])[between > 0][:, free]
        scarce = _rows_ran_out(moments, involved)
        if not scarce:
            dependent[varying[~free]] = True
            gaps[dependent] = between
            floors[dependent] = np.maximum((_DECISIVE * between) ** 2, 4 * blur) * (between > 0)

    redundant, separating = dependent & (gaps == 0), gaps > 0
    kept = np.flatnonzero(~constant & ~redundant)
    moments, names = moments.select(kept), moments.names
    if separating.any():
        moments = replace(
            moments, scatter=moments.scatter.plus_diagonals(np.outer(family.divisors, floors[kept]))
        )
    found = [tuple(np.flatnonzero(columns).tolist()) for columns in (constant, redundant, separating)]
    notes = tuple(note.format(name_columns(names, where)) for note, where in zip(_NOTES, found) if where)
    family = Family(moments, family.unbiased, (flat & separating)[kept])
    return Space(
        family, kept, np.where(separating, 0, noise)[kept], scarce, found[0], found[1], found[2], notes
    )


def _rows_ran_out(moments: ClassMoments, involved: Mask) -> bool:
    """Whether the rank fell short for want of rows. `involved` has a row for each separating column.

    Once the distinct rows are used up, every later column looks like a separating mix of all the free
    ones. Repeated rows hide this from a count of rows. A true leak mixes few columns; or it shows in only
    a few, and far more rows span them than a little repetition would explain.
    """
    (n_separating, rank), n_classes, n_rows = involved.shape, len(moments.counts), moments.support.sum()
    spare_rows = n_rows - n_classes - rank
    if n_separating == 0:
        return bool(spare_rows < 0)
    repeats_explain_it = n_separating > 2 * n_classes or n_rows <= _MOST_REPEATS * (rank + n_classes)
    return bool(
        spare_rows < 1 or (n_separating >= n_classes and involved.mean() > 0.5 and repeats_explain_it)
    )


def independent_columns(covariance: Floats, noise: Floats) -> tuple[Mask, Floats]:
    """Gram-Schmidt in column order: which columns add variance of their own, and a direction for each.

    Direction j is column j less its regression on the free columns before it, and has unit variance
    if column j is free.
    """
    size = len(covariance)
    free, directions = np.zeros(size, bool), np.eye(size)
    whiteners, rank = np.zeros((size, size)), 0
    for j in range(size):
        earlier = whiteners[:rank, :j]
        shared = earlier @ covariance[j, :j]
        directions[j, :j] = -shared @ earlier
        residual = covariance[j, j] - shared @ shared
        if residual > directions[j] ** 2 @ noise:
            directions[j] /= np.sqrt(residual)
            free[j], whiteners[rank] = True, directions[j]
            rank += 1
    return free, directions


def _smallest_gaps(levels: Floats, blur: Floats) -> Floats:
    """For each column of class levels, the smallest real gap between two classes, or 0 if there is none."""
    order = levels.argsort(axis=0)
    blur = np.take_along_axis(np.broadcast_to(blur, levels.shape), order, axis=0)
    gaps = np.diff(np.take_along_axis(levels, order, axis=0), axis=0)
    smallest = gaps.min(axis=0, where=gaps > blur[1:] + blur[:-1], initial=np.inf)
    return np.where(smallest < np.inf, smallest, 0)


def regularise(space: Space, recipe: Recipe) -> Covariances:
    """The covariances that the recipe asks for or, if one is singular, the nearest that are sound."""
    family = space.family
    moments, n_features = family.moments, len(space.kept)
    shared = recipe.pooling == 1 or len(moments.counts) == 1
    pooling = np.full(1 if shared else len(moments.counts), 1.0 if shared else float(recipe.pooling))
    asked = recipe.shrinkage
    shrinkage = family.automatic_shrinkage(pooling, recipe.target) if asked == "auto" else float(asked)
    if shared and shrinkage == 0 and space.pooled is not None:
        return Covariances(space.pooled, pooling, shrinkage, ())

    too_few = space.scarce and shrinkage < 1e3 * RESOLUTION
    singular = np.ones(len(pooling), bool)
    if not too_few:
        factor = family.factor(pooling, shrinkage, recipe.target)
        if shared or shrinkage > 1e3 * RESOLUTION:
            return Covariances(factor, pooling, shrinkage, ())
        singular = _singular_classes(space, factor, pooling)
        if not singular.any():
            return Covariances(factor, pooling, shrinkage, ())

    notes = []
    # As if the class had d + 1 more rows, spread like the pooled covariance.
    borrowed = (n_features + 1) / (n_features + 1 + moments.sizes.sum())
    singular &= pooling < borrowed
    if singular.any():
        pooling = np.where(singular, borrowed, pooling)
        notes.append(
            f"The covariance of {listing('class', moments.classes[singular])} is singular (too few rows, or "
            f"no spread in some direction), so it was blended with the pooled one: pooling {borrowed:.3g}."
        )
    if too_few:
        shrinkage = family.automatic_shrinkage(pooling, recipe.target)
        notes.append(
            f"Too few distinct, complete rows to estimate the covariance of {n_features} columns in "
            f"{listing('class', moments.classes)}, so it was shrunk towards a diagonal: "
            f"shrinkage {shrinkage:.3g}."
        )
    return Covariances(family.factor(pooling, shrinkage, recipe.target), pooling, shrinkage, tuple(notes))


def _singular_classes(space: Space, factor: Factor, pooling: Floats) -> Mask:
    moments = space.family.moments
    variances = moments.scatter.diagonals / moments.counts[:, None]
    # Only double rounding applies to a single column: coarse values are no reason to call it flat.
    floor = _DOUBLE_ROUNDING**2 * moments.means**2 + LARGEST_VALUE**-2
    if isinstance(factor, DiagonalFactor):
        return (factor.variances <= floor).any(axis=1) | ((moments.support <= 1) & (pooling == 0))
    assert isinstance(factor, DenseFactor)
    noise = floor + variances * (RESOLUTION + space.noise / space.family.variances)
    rank = len(space.kept) - len(space.separating)
    return ~is_resolved(factor.whiteners, noise).all(axis=1) | ((moments.support <= rank) & (pooling == 0))
