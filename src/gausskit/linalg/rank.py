"""The one rule for rank: a direction counts if its variance exceeds the noise along it.

Noise is what rounding could have put there: in storing the values, in summing their products, and in
decomposing the sums. It is a variance for each column, in that column's units, so no verdict depends on
units. Cholesky's directions, Gram-Schmidt's and the principal axes are all judged by `is_resolved`.
"""

import numpy as np

from gausskit.types import Floats, Mask

RESOLUTION = 1e-13
"""A variance below this, on the correlation scale, is lost in the rounding of the scatter itself."""

LARGEST_VALUE = 1e140
"""Sums of squares of larger values could overflow, and squares of spreads below its inverse vanish."""

SMALLEST_VARIANCE = LARGEST_VALUE**-2

DOUBLE_ROUNDING = 2.0**-51
_SINGLE_ROUNDING = 2.0**-22
"""Two units in the last place, since a stored value has often been through a sum or a change of units."""

_MOST_SINGLE_NOISE = 1e-5
"""As a share of a column's variance. Without a cap, exact values far from zero would all pass for noise."""

_BEYOND_SINGLE = 2**29 - 1
"""The bits of a double that a single does not have."""

_LARGEST_EXACT_SINGLE = 2**24
"""Single precision holds every whole number up to this, so those carry no noise."""

_SOLVER_ERROR = 1e-15
"""The error in any eigenvalue, as a share of the largest: a few units in the last place."""


def storage_noise(low: Floats, high: Floats, mean_squares: Floats, variances: Floats) -> Floats:
    """For each column, a generous bound on the variance that storing its values can add."""
    noise = DOUBLE_ROUNDING**2 * mean_squares
    if (single := is_single(low, high)).any():
        noise += single * np.minimum(_SINGLE_ROUNDING**2 * mean_squares, _MOST_SINGLE_NOISE * variances)
    return noise


def is_single(low: Floats, high: Floats) -> Mask:
    """Whether each column was rounded to single precision. Its ends tell, so a cast changes nothing."""
    ends = np.array([low, high])
    single = (ends.view(np.int64) & _BEYOND_SINGLE == 0).all(axis=0)
    if single.any():
        single &= ((ends != np.floor(ends)) | (np.abs(ends) > _LARGEST_EXACT_SINGLE)).any(axis=0)
    return single


def scatter_noise(noise: Floats | float, variances: Floats) -> Floats:
    """The noise of storage, plus that of summing products."""
    return noise + RESOLUTION * variances


def solver_noise(eigenvalues: Floats) -> Floats:
    """The noise that a decomposition adds to each of these eigenvalues, which lie along the last axis."""
    return _SOLVER_ERROR * eigenvalues.max(axis=-1, keepdims=True, initial=0)


def noise_along(directions: Floats, noise: Floats) -> Floats:
    """The variance that independent noise in each column gives to each direction."""
    return (np.square(directions) @ noise[..., None])[..., 0]


def is_resolved(directions: Floats, noise: Floats, variances: Floats | float = 1.0) -> Mask:
    """Whether the variance of each direction, which is 1 for a whitener's, exceeds the noise along it."""
    return noise_along(directions, noise) < variances


def independent_columns(covariance: Floats, noise: Floats) -> tuple[Mask, Floats]:
    """Gram-Schmidt in column order: which columns add variance of their own, and a direction for each.

    Direction j is column j less its regression on the free columns before it, and has unit variance
    if column j is free.
    """
    size = len(covariance)
    free = np.zeros(size, bool)
    directions = np.eye(size)
    whiteners = np.zeros((size, size))
    rank = 0
    for j in range(size):
        earlier = whiteners[:rank, :j]
        shared = earlier @ covariance[j, :j]
        directions[j, :j] = -shared @ earlier
        residual = covariance[j, j] - shared @ shared
        if is_resolved(directions[j], noise, residual):
            directions[j] /= np.sqrt(residual)
            free[j] = True
            whiteners[rank] = directions[j]
            rank += 1
    return free, directions
