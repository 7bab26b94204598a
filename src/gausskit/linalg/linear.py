"""The kernel for classes that share a covariance: one matrix product from a block to (K, rows) scores.

It checks nothing: a row with NaN or infinity comes out as non-finite, and the caller deals with it.
"""

import numpy as np

from gausskit.linalg.blocks import MANY_ROWS
from gausskit.linalg.centring import middle
from gausskit.linalg.factor import Factor
from gausskit.types import Floats

_REMOTE = 1e5
"""Past this squared distance from the centre, expanding a square would lose more than 1e-11."""

_FAR_FROM_ORIGIN = _REMOTE / 10
"""The size of the terms in an uncentred score past which the same loss comes near."""

_CLOSE_SHARE = 1e-3
_CLOSE_MARGIN = 50
"""A rival is within this share of the top score, plus this margin: exp(-50) changes no sum."""

_SMALL_PRODUCT = 500_000
"""Multiplications in a product that some builds of BLAS do in place, without first copying the operands."""

_LEAST_STACKED_WIDTH = 24
"""Shorter rows cost too little to copy for that to matter."""

_LEAST_STACKED_ROWS = 32
_MOST_STACKED_ROWS = 512
"""Rows in each small product: enough to repay the call, and few enough to stay in cache."""

_VECTOR_CELLS = 8
"""Doubles in the widest vector register. Classes that fit in one are best laid out side by side."""


class LinearScores:
    """-(x - m_k)' S^-1 (x - m_k) / 2 for a shared S, less a term that is the same for every class."""

    def __init__(self, means: Floats, factor: Factor) -> None:
        self.means = means
        self.centre = middle(means)
        offsets = means - self.centre
        self.slopes = factor.solve(offsets)
        self.lengths = np.einsum("kj,kj->k", self.slopes, offsets)
        self.remote = bool(self.lengths.max() > _REMOTE)
        # Near the origin, centring would cost a pass over the rows and gain nothing.
        self.centring = bool((np.abs(self.slopes) @ np.abs(self.centre)).max() > _FAR_FROM_ORIGIN)
        intercepts = -self.lengths / 2 - (0 if self.centring else self.slopes @ self.centre)
        # Against the first class, which then needs no product. A remote one would swamp the others.
        self.n_zero = 0 if self.remote else 1
        self.contrasts = self.slopes[self.n_zero :] - self.n_zero * self.slopes[0]
        self.intercepts = (intercepts[self.n_zero :] - self.n_zero * intercepts[0])[:, None]

    def __call__(self, block: Floats) -> Floats:
        scores = np.empty((len(self.slopes), len(block)))
        scores[: self.n_zero] = 0
        self._product(block - self.centre if self.centring else block, scores[self.n_zero :])
        if self.remote:
            self._rescore_close_calls(block, scores)
        return scores

    def _product(self, block: Floats, out: Floats) -> None:
        """contrasts @ block' + intercepts, as a stack of small products if the rows are long and many."""
        n_rows, n_features = block.shape
        broad = (
            n_features >= _LEAST_STACKED_WIDTH
            and n_rows >= MANY_ROWS
            and len(out) > 1
            and block.flags.c_contiguous
        )
        height = min(_SMALL_PRODUCT // self.contrasts.size, _MOST_STACKED_ROWS) if broad else 0
        height -= height % _VECTOR_CELLS
        if not _LEAST_STACKED_ROWS <= height <= n_rows:
            np.matmul(self.contrasts, block.T, out=out)
            out += self.intercepts
            return
        spare = n_rows % height
        self._product(block[:spare], out[:, :spare])
        self._stacked_product(block[spare:].reshape(-1, height, n_features), out[:, spare:])

    def _stacked_product(self, stack: Floats, out: Floats) -> None:
        contrasts = np.asfortranarray(self.contrasts)
        if len(out) <= _VECTOR_CELLS:
            by_row = (stack @ contrasts.T).reshape(-1, len(out))
            np.add(by_row.T, self.intercepts, out=out)
        else:
            np.matmul(contrasts, stack.mT, out=out.reshape(len(out), len(stack), -1).swapaxes(0, 1))
            out += self.intercepts

    def _rescore_close_calls(self, block: Floats, scores: Floats) -> None:
        """Huge scores cannot resolve two remote classes that overlap, so measure from one of the two."""
        top = scores.max(axis=0)
        rivals = np.count_nonzero(scores > top * (1 - _CLOSE_SHARE) - _CLOSE_MARGIN, axis=0)
        close = np.flatnonzero((top > _REMOTE / 2) & (rivals > 1))
        leaders = scores[:, close].argmax(axis=0)
        for k in np.unique(leaders):
            rows = close[leaders == k]
            slopes = self.slopes - self.slopes[k]
            lengths = np.einsum("kj,kj->k", slopes, self.means - self.means[k])
            scores[:, rows] = slopes @ (block[rows] - self.means[k]).T - lengths[:, None] / 2
