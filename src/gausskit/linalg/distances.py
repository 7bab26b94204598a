"""Kernels from a block of complete rows to their (K, rows) squared distances from the classes.

They check nothing: a row with NaN or infinity comes out as non-finite, and the caller deals with it.
"""

from collections.abc import Callable

import numpy as np

from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.factor import DenseFactor, DiagonalFactor, Factor
from gausskit.linalg.triangular import TriangularDistances
from gausskit.types import Floats

type Kernel = Callable[[Floats], Floats]

_CANCELLED = 1e-4
"""A sum under this share of its terms has lost four digits, and is done again directly."""


def distance_kernel(means: Floats, factor: Factor) -> Kernel:
    """The quickest kernel for the squared distances (x - m_k)' S_k^-1 (x - m_k)."""
    if isinstance(factor, DiagonalFactor):
        return _Expanded(means, np.broadcast_to(1 / factor.variances, means.shape))
    if isinstance(factor, DenseFactor) and len(factor.whiteners) == len(means):
        return TriangularDistances(means, factor.whiteners)
    return _Whitened(means, factor) if factor.shared else ClassByClass(means, factor)


class _Expanded:
    """sum_j p_kj (x_j - m_kj)^2 as two matrix products, with the sums that cancel done again directly."""

    def __init__(self, means: Floats, precisions: Floats) -> None:
        self.means = means
        self.centre = middle(means)
        self.precisions = np.ascontiguousarray(precisions)
        offsets = means - self.centre
        self.slopes = -2 * precisions * offsets
        self.lengths = (precisions * offsets**2).sum(axis=1, keepdims=True)
        self.cancelled = _CANCELLED * self.lengths[:, 0]

    def __call__(self, block: Floats) -> Floats:
        z = (block - self.centre).T
        distances = self.slopes @ z
        z *= z
        distances += self.precisions @ z
        distances += self.lengths
        for k in (~(distances.min(axis=1, initial=np.inf) >= self.cancelled)).nonzero()[0]:
            rows = (distances[k] < self.cancelled[k]).nonzero()[0]
            distances[k, rows] = (block[rows] - self.means[k]) ** 2 @ self.precisions[k]
        return distances


class _Whitened:
    """A shared covariance: whiten once, and the distances are Euclidean."""

    def __init__(self, means: Floats, factor: Factor) -> None:
        self.factor = factor
        self.centre = middle(means)
        self.euclidean = _Expanded(factor.whiten(means - self.centre), np.ones_like(means))

    def __call__(self, block: Floats) -> Floats:
        return self.euclidean(self.factor.whiten(block - self.centre))


class ClassByClass:
    def __init__(self, means: Floats, factor: Factor) -> None:
        self.means = means
        self.factor = factor

    def __call__(self, block: Floats) -> Floats:
        factor = self.factor
        whitened = (factor.whiten(block - mean, factor.slot(k)) for k, mean in enumerate(self.means))
        return np.array([squared_norms(u) for u in whitened])
