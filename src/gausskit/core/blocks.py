"""Cache-sized blocks of rows, and the row-wise arithmetic that NumPy does slowly on narrow ones."""

from collections.abc import Sequence

import numpy as np

from gausskit.core.types import Floats, Indices

BLOCK_CELLS = 2**17
"""Cells in a block: small enough to stay in cache, large enough that Python's overhead is lost."""

_FOLDED_WIDTH = 512


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into equal runs of at most `step`, the same for any number of threads."""
    if length <= step:
        return [slice(0, length)]
    count = -(-length // step)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def _fold(block: Floats) -> int:
    """How many rows to treat as one. NumPy loops over a row at a time, which is slow when rows are short."""
    n_rows, width = block.shape
    worthwhile = n_rows >= 256 and 1 < width <= _FOLDED_WIDTH // 2 and block.flags.c_contiguous
    return min(_FOLDED_WIDTH // width, int(n_rows**0.5)) if worthwhile else 1


def column_range(block: Floats) -> tuple[Floats, Floats]:
    """The least and greatest value of each column; NaN where the column has one."""
    fold, width = _fold(block), block.shape[1]
    if fold == 1:
        return np.minimum.reduce(block), np.maximum.reduce(block)
    spare = len(block) % fold
    folded, head = block[spare:].reshape(-1, fold * width), block[:fold].ravel()
    low, high = np.minimum(np.minimum.reduce(folded), head), np.maximum(np.maximum.reduce(folded), head)
    return np.minimum.reduce(low.reshape(fold, width)), np.maximum.reduce(high.reshape(fold, width))


def subtract_row(block: Floats, row: Floats) -> None:
    """`block -= row`."""
    fold = _fold(block) if block.size > 4096 else 1
    if fold == 1:
        block -= row
        return
    spare = len(block) % fold
    block[:spare] -= row
    folded = block[spare:].reshape(-1, fold * len(row))
    folded -= row[None].repeat(fold, axis=0).ravel()


def column_sums(block: Floats, weights: Floats) -> Floats:
    """`weights @ block`. For a small result `@` would hold the GIL, but `dot` copies a strided block."""
    return np.dot(weights, block) if block.flags.forc else weights @ block


def outer_products(block: Floats) -> Floats:
    """`block.T @ block`, chosen as in `column_sums`. BLAS computes only one triangle."""
    n_rows, width = block.shape
    if width <= 3 and n_rows > 4096 and block.flags.c_contiguous:  # too narrow to fill a vector register
        spare = n_rows % 4
        folded = outer_products(block[spare:].reshape(-1, 4 * width)).reshape(4, width, 4, width)
        return np.einsum("aiaj->ij", folded) + outer_products(block[:spare])
    return np.dot(block.T, block) if block.flags.forc else block.T @ block


def squared_norms(block: Floats) -> Floats:
    """The squared length of each vector along the last axis."""
    return np.einsum("...i,...i->...", block, block)


def sums_by(codes: Indices, values: Floats, length: int = 0) -> Floats:
    """The sum of the values that have each code."""
    return np.bincount(codes, values, length).astype(np.float64, copy=False)


def add_up(arrays: Sequence[Floats]) -> Floats:
    return np.sum(arrays, axis=0)
