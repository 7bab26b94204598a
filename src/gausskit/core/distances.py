"""Fast kernels from a block of complete rows to a (K, rows) array, with classes along the first axis.

They check nothing: a row with NaN or infinity comes out as non-finite, and the caller deals with it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from gausskit.core.blocks import slices, squared_norms
from gausskit.core.factor import DenseFactor, DiagonalFactor, Factor
from gausskit.core.threads import quick_product_size
from gausskit.core.types import Floats

Kernel: TypeAlias = Callable[[Floats], Floats]

_REMOTE = 1e5
"""Past this squared distance from the centre, expanding a square would lose more than 1e-11."""

_CANCELLED = 1e-4
_NARROW = 24
_FEW_ROWS = 8
_TILE = 256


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
        scores = self._product(centred(block, self.centre) if self.centring else block)
        if self.remote:
            self._rescore_close_calls(block, scores)
        return scores

    def _product(self, block: Floats) -> Floats:
        """slopes @ block' + intercepts, as a stack of small products where that is quicker."""
        (n_rows, n_features), n_classes = block.shape, len(self.slopes)
        broad = n_features >= _NARROW and n_rows >= 256 and block.flags.c_contiguous
        height = min(quick_product_size() // (2 * self.slopes.size), 512) if broad else 0
        if not 32 <= height <= n_rows:
            scores = self.slopes @ block.T
            scores += self.intercepts[:, None]
            return scores
        spare, scores = n_rows % height, np.empty((n_classes, n_rows))
        stacked = block[spare:].reshape(-1, height, n_features) @ np.ascontiguousarray(self.slopes.T)
        np.add(stacked.reshape(-1, n_classes).T, self.intercepts[:, None], out=scores[:, spare:])
        scores[:, :spare] = self._product(block[:spare])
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
        self.means, self.whiteners = means, whiteners

    @cached_property
    def centre(self) -> Floats:
        return middle(self.means)

    @cached_property
    def panels(self) -> list[Floats]:
        # A leading 1 in each row lets the product subtract the class mean too.
        shifts, size = -self.whiteners @ (self.means - self.centre)[:, :, None], self.means.shape[1]
        tallest = 16 if _is_tiled(size) else 32
        parts = [slice(top, top + tallest) for top in range(0, size, tallest)]
        return [np.concatenate([shifts[:, part], self.whiteners[:, part, : part.stop]], 2) for part in parts]

    def __call__(self, block: Floats) -> Floats:
        n_rows, n_features = block.shape
        if n_rows <= _FEW_ROWS:
            return squared_norms((block - self.means[:, None]) @ self.whiteners.mT)
        z = np.empty((1 + n_features, n_rows), order=layout_for(block))
        z[0] = 1
        np.subtract(block.T, self.centre[:, None], out=z[1:])
        return sum_of_squares(self.panels, z)


def _is_tiled(n_features: int) -> bool:
    """Whether a panel is best multiplied by `_TILE` rows at a time."""
    return 8 < n_features <= 128 and quick_product_size() > 0


def layout_for(block: Floats) -> Literal["C", "F"]:
    """The memory order in which `sum_of_squares` is best given this block's transpose."""
    n_features = block.shape[1]
    by_column = n_features < _NARROW or block.strides[0] < block.strides[1] or _is_tiled(n_features)
    return "C" if by_column else "F"


def sum_of_squares(panels: Sequence[Floats], z: Floats) -> Floats:
    """For each class, the squared length of its (classes, height, width) panels times the columns of z."""
    (n_classes, height, _), (size, n_rows) = panels[0].shape, z.shape
    sums = np.zeros((n_classes, n_rows), z.dtype)
    tiled = n_rows - n_rows % _TILE if n_rows >= 4 * _TILE and _is_tiled(size - 1) else 0
    for classes in slices(n_classes, max(1, 2**21 // (height * n_rows * z.itemsize or 1))):
        for panel in (panel[classes] for panel in panels):
            count, tall, width = panel.shape
            if tiled:
                white = panel @ z[:width, :tiled].reshape(width, -1, 1, _TILE).transpose(1, 2, 0, 3)
                sums[classes, :tiled] += np.einsum("tkir,tkir->ktr", white, white).reshape(count, tiled)
            white = (panel.reshape(-1, width) @ z[:width, tiled:]).reshape(count, tall, n_rows - tiled)
            sums[classes, tiled:] += np.einsum("kir,kir->kr", white, white)
    return sums
