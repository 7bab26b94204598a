"""Fast kernels from a block of complete rows to a (K, rows) array, with classes along the first axis.

They check nothing: a row with NaN or infinity comes out as non-finite, and the caller deals with it.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from gausskit.core.blocks import slices, squared_norms
from gausskit.core.factor import DenseFactor, DiagonalFactor, Factor
from gausskit.core.types import Floats

Kernel: TypeAlias = Callable[[Floats], Floats]

_REMOTE = 1e5
"""Past this squared distance from the centre, expanding a square would lose more than 1e-11."""

_CANCELLED = 1e-4
_PANEL = 32
_NARROW = 24


def middle(means: Floats) -> Floats:
    """A point among the classes that one distant class does not move."""
    return np.sort(means, axis=0)[len(means) // 2]


def centred(block: Floats, centre: Floats) -> Floats:
    """`block - centre`, laid out by column when the rows are too short to vectorise."""
    return np.subtract(block, centre, order="F" if block.shape[1] < _NARROW else "K")


class LinearScores:
    """-(x - m_k)' S^-1 (x - m_k) / 2 for a shared S, less a term that is the same for every class."""

    def __init__(self, means: Floats, factor: Factor) -> None:
        self.means, self.centre = means, middle(means)
        offsets = means - self.centre
        self.slopes = factor.solve(offsets)
        self.lengths = np.einsum("kj,kj->k", self.slopes, offsets)
        self.remote = bool(self.lengths.max() > _REMOTE)
        # Near the origin, centring would cost a pass over the rows and gain nothing.
        self.centring = bool((np.abs(self.slopes) @ np.abs(self.centre)).max() > _REMOTE / 10)
        self.intercepts = -self.lengths / 2 - (0 if self.centring else self.slopes @ self.centre)

    def __call__(self, block: Floats) -> Floats:
        scores = self.slopes @ (centred(block, self.centre) if self.centring else block).T
        scores += self.intercepts[:, None]
        if self.remote:
            self._rescore_close_calls(block, scores)
        return scores

    def _rescore_close_calls(self, block: Floats, scores: Floats) -> None:
        """Huge scores cannot resolve two remote classes that overlap, so measure from one of the two."""
        top = scores.max(axis=0)
        rivals = np.count_nonzero(scores > top * (1 - 10 * _CANCELLED) - 50, axis=0)
        close = np.flatnonzero((top > _REMOTE / 2) & (rivals > 1))
        leaders = scores[:, close].argmax(axis=0)
        for k in np.unique(leaders):
            rows, slopes = close[leaders == k], self.slopes - self.slopes[k]
            lengths = np.einsum("kj,kj->k", slopes, self.means - self.means[k])
            scores[:, rows] = slopes @ (block[rows] - self.means[k]).T - lengths[:, None] / 2


def distance_kernel(means: Floats, factor: Factor) -> Kernel:
    """The quickest kernel for the squared distances (x - m_k)' S_k^-1 (x - m_k)."""
    if isinstance(factor, DiagonalFactor):
        return _Expanded(means, np.broadcast_to(1 / factor.variances, means.shape))
    if isinstance(factor, DenseFactor) and len(factor.whiteners) == len(means):
        return Triangular(means, factor.whiteners)
    return _Whitened(means, factor) if factor.shared else _ClassByClass(means, factor)


class _Expanded:
    """sum_j p_kj (x_j - m_kj)^2 as two matrix products, with the sums that cancel done again directly."""

    def __init__(self, means: Floats, precisions: Floats) -> None:
        self.means, self.centre, self.precisions = means, middle(means), np.ascontiguousarray(precisions)
        offsets = means - self.centre
        self.slopes = -2 * precisions * offsets
        self.lengths = (precisions * offsets**2).sum(axis=1, keepdims=True)
        self.cancelled = _CANCELLED * self.lengths

    def __call__(self, block: Floats) -> Floats:
        z = centred(block, self.centre).T
        distances = self.slopes @ z
        z *= z
        distances += self.precisions @ z
        distances += self.lengths
        doubtful = distances < self.cancelled
        for k in doubtful.any(axis=1).nonzero()[0]:
            rows = doubtful[k].nonzero()[0]
            distances[k, rows] = (block[rows] - self.means[k]) ** 2 @ self.precisions[k]
        return distances


class _Whitened:
    """A shared covariance: whiten once, and the distances are Euclidean."""

    def __init__(self, means: Floats, factor: Factor) -> None:
        self.factor, self.centre = factor, middle(means)
        self.euclidean = _Expanded(factor.whiten(means - self.centre), np.ones_like(means))

    def __call__(self, block: Floats) -> Floats:
        return self.euclidean(self.factor.whiten(centred(block, self.centre)))


class _ClassByClass:
    def __init__(self, means: Floats, factor: Factor) -> None:
        self.means, self.factor = means, factor

    def __call__(self, block: Floats) -> Floats:
        return np.array([squared_norms(self.factor.whiten(block - m, k)) for k, m in enumerate(self.means)])


class Triangular:
    """|U_k (x - m_k)|^2 for all classes at once, in panels of U's rows that skip its zero half."""

    def __init__(self, means: Floats, whiteners: Floats) -> None:
        self.centre = middle(means)
        # A leading 1 in each row lets the product subtract the class mean too.
        shifts = -whiteners @ (means - self.centre)[:, :, None]
        self.panels = [
            np.concatenate([shifts[:, part], whiteners[:, part, : part.stop]], axis=2)
            for part in slices(means.shape[1], _PANEL)
        ]

    def __call__(self, block: Floats) -> Floats:
        n_rows, n_features = block.shape
        by_column = n_features < _NARROW or block.strides[0] < block.strides[1]
        z = np.empty((1 + n_features, n_rows), order="C" if by_column else "F")
        z[0] = 1
        np.subtract(block.T, self.centre[:, None], out=z[1:])
        return sum_of_squares(self.panels, z)


def sum_of_squares(panels: Sequence[Floats], z: Floats) -> Floats:
    """For each class, the squared length of its (classes, height, width) panels times the columns of z."""
    (n_classes, height, _), n_rows = panels[0].shape, z.shape[1]
    sums = np.zeros((n_classes, n_rows), z.dtype)
    for classes in slices(n_classes, max(1, 2**21 // (height * n_rows * z.itemsize or 1))):
        for panel in panels:
            count, height, width = panel[classes].shape
            white = (panel[classes].reshape(-1, width) @ z[:width]).reshape(count, height, n_rows)
            sums[classes] += np.einsum("kir,kir->kr", white, white)
    return sums
