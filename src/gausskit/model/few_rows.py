"""Classes with so few rows that their means are far from sure, or that show no spread at all."""

from dataclasses import replace

import numpy as np

from gausskit.linalg.scatter import DiagonalScatter
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import CovarianceFamily
from gausskit.model.recipe import Recipe
from gausskit.types import Floats

_NOTICEABLE = 5.0
"""In log-odds. A smaller handicap is left alone, which keeps the boundary linear and quick to score."""

_MANY_CLASSES = 20
"""Fewer would not show how far apart classes usually lie."""

_LEAST_NOISE = 0.2
_MOST_NOISE = 0.5
"""Less hardly changes a decision. More would trust the centre above a class's own rows."""

_ENOUGH_DEGREES = 20
"""They give each variance to about a third, which is better than assuming it."""

ASSUMED_SPREAD_NOTE = (
    "The classes have too few rows to show any spread, so each column was scaled by its spread over all the "
    "classes, and a row goes to the nearest class. The probabilities are only a ranking."
)


def mean_errors(sizes: Floats, n_columns: int) -> Floats | None:
    """What to divide squared distances by, for classes of these sizes. None if it would hardly matter.

    A new row lies 1 + 1/n times as far from the mean of n others as from the true one. Over hundreds of
    columns, that would give nearly every row of a small class to a larger one.
    """
    factors = 1 + 1 / np.maximum(sizes, 1)
    factors /= factors.min()
    return factors if n_columns * (factors.max() - 1) / 2 >= _NOTICEABLE else None


def drawn_in(family: CovarianceFamily) -> Floats | None:
    """The means, drawn towards their centre by the share of their spread that is noise (James and Stein).

    Otherwise a class loses rows merely because the noise in its mean happens to be long. None unless there
    are many classes, all small, in still more columns.
    """
    moments = family.moments
    if not _MANY_CLASSES <= len(moments.classes) <= moments.n_features:
        return None
    offsets = moments.means - moments.grand_mean
    variances = family.variances * moments.sizes.sum() / family.degrees.sum()
    noise = min(1 / (moments.sizes.max() * np.mean(offsets**2 / variances)), _MOST_NOISE)
    return moments.means - noise * offsets if noise >= _LEAST_NOISE else None


def lack_spread(sizes: Floats) -> bool:
    """Whether most of these classes have one row, and the rest too few to speak for them."""
    return bool(sizes.sum() - len(sizes) < min(len(sizes) / 2, _ENOUGH_DEGREES))


def needs_assumed_spread(recipe: Recipe, moments: ClassMoments) -> bool:
    return recipe.rescue == "assumed" and lack_spread(moments.sizes)


def with_assumed_spread(moments: ClassMoments) -> ClassMoments:
    """As if each class had one more row, and spread in each column as all the rows do."""
    scatter = DiagonalScatter(len(moments.classes), np.outer(moments.counts, moments.total_variances))
    return replace(moments, support=moments.sizes + 1, scatter=scatter)
