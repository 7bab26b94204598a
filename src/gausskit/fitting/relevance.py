"""How surely each variable tells of the class. Those that do not would only blur a distance."""

import numpy as np

from gausskit.fitting.knots import Knots
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats

_HALF_SURE = 4
"""A variable gets half the full weight when its statistic is this many standard deviations above chance."""

_BENEFIT_OF_DOUBT = 0.3
"""In the same units. Every variable has this, so that if none stands out, all count alike."""

_RIDGE = 1e-6
"""Of each ramp's greatest variance. The indicators of a category would be singular without it."""

_LEAST_SHARE = 1e-3
"""Of the variance of a score. One that the class all but fixes needs no other to show that it matters."""


def relevance(
    knots: Knots, of_ramps: ClassMoments, covariance: Floats, of_scores: ClassMoments | None, unit: float
) -> Floats:
    """A weight from 0 to 1 for each variable.

    `covariance` is that of the ramps over all the classes, and `unit` the weight of one independent row.
    """
    evidence = _alone(knots, of_ramps, covariance, unit)
    if of_scores is not None:
        _, first_ramps = np.unique(knots.ramps.columns, return_index=True)
        np.maximum.at(evidence, knots.variables[first_ramps], _in_pairs(of_scores, unit))
    evidence = np.maximum(evidence, 0) + _BENEFIT_OF_DOUBT
    return evidence / (evidence + _HALF_SURE)


def _alone(knots: Knots, moments: ClassMoments, covariance: Floats, unit: float) -> Floats:
    """Pillai's trace of each variable's ramps, which for a category is Pearson's chi-square."""
    between = moments.between_rows
    statistics = np.empty(knots.variables[-1] + 1)
    ranks = np.empty_like(statistics)
    sizes = np.bincount(knots.variables)
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes).tolist():
        own = np.flatnonzero(sizes == size)
        ramps = starts[own, None] + np.arange(size)
        blocks = covariance[ramps[:, :, None], ramps[:, None, :]]
        inverses = np.linalg.inv(blocks + _RIDGE * np.eye(size))
        offsets = between.T[ramps]
        statistics[own] = (offsets * (inverses @ offsets)).sum(axis=(1, 2)) / unit
        ranks[own] = (inverses * blocks).sum(axis=(1, 2))
    degrees = np.maximum(ranks, 1) * (len(moments.counts) - 1)
    return (statistics - degrees) / np.sqrt(2 * degrees)


def _in_pairs(moments: ClassMoments, unit: float) -> Floats:
    """How far each score's covariance with some other differs between the classes, as on a chessboard."""
    counts = moments.counts[:, None, None]
    pooled = moments.scatter.pooled_matrix / counts.sum()
    variances = np.maximum(pooled.diagonal(), _LEAST_SHARE)
    squares = (counts * (moments.scatter.values / counts - pooled) ** 2).sum(axis=0)
    statistics = squares / (np.outer(variances, variances) + pooled**2) / unit
    np.fill_diagonal(statistics, 0)
    # The greatest of so many chi-squares seldom passes this bound (Laurent and Massart 2000).
    degrees = len(counts) - 1
    surprise = np.log(len(pooled))
    by_chance = degrees + 2 * np.sqrt(degrees * surprise) + 2 * surprise
    return (statistics.max(axis=1) - by_chance) / np.sqrt(2 * degrees)
