"""Cache-sized blocks of rows, and the row-wise arithmetic that NumPy does slowly on narrow ones."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from gausskit.types import Floats, Indices

BLOCK_CELLS = 2**17
"""Cells in a block: small enough to stay in cache, large enough that Python's overhead is lost."""

MANY_ROWS = 256
"""From this many rows, NumPy's loop over them costs more than the calls that it takes to avoid it."""

TINY = 1e-300
"""Stands in for zero as a divisor or under a logarithm: it changes no sum, and its inverse is finite."""

_FOLDED_WIDTH = 512
"""Cells in a folded row: enough to hide the cost of starting NumPy's inner loop."""

_WORTH_FOLDING = 4096
"""Below this many cells or rows, one cheap operation is over before the fold is set up."""

_VECTOR_WIDTH = 4
"""Doubles in a vector register. Narrower rows leave it part empty."""


def slices(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into equal runs of at most `step`, the same for any number of threads."""
    if length <= step:
        return [slice(0, length)]
    count = math.ceil(length / step)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def spread_out(length: int, most: int) -> Indices:
    """At most so many positions, from all through `range(length)`."""
    count = min(length, most)
    return np.arange(count) * length // max(count, 1)


def deal[Item](items: list[Item], most: int) -> list[list[Item]]:
    """The items in order, in at most `most` lists of about equal length."""
    return [items[part] for part in slices(len(items), math.ceil(len(items) / most))]


def _fold(block: Floats) -> int:
    """How many rows to treat as one. NumPy loops over a row at a time, which is slow when rows are short."""
    n_rows, width = block.shape
    worthwhile = n_rows >= MANY_ROWS and 1 < width <= _FOLDED_WIDTH // 2 and block.flags.c_contiguous
    return min(_FOLDED_WIDTH // width, math.isqrt(n_rows)) if worthwhile else 1


def column_range(block: Floats) -> tuple[Floats, Floats]:
    """The least and greatest value of each column; NaN where the column has one."""
    fold = _fold(block)
    if fold == 1:
        return np.minimum.reduce(block), np.maximum.reduce(block)
    n_rows, width = block.shape
    folded = block[n_rows % fold :].reshape(-1, fold * width)
    head = block[:fold].ravel()  # it covers the rows left over, and counting a row twice does no harm
    low = np.minimum(np.minimum.reduce(folded), head)
    high = np.maximum(np.maximum.reduce(folded), head)
    return np.minimum.reduce(low.reshape(fold, width)), np.maximum.reduce(high.reshape(fold, width))


def subtract_row(block: Floats, row: Floats) -> None:
    """`block -= row`."""
    fold = _fold(block) if block.size > _WORTH_FOLDING else 1
    if fold == 1:
        block -= row
        return
    spare = len(block) % fold
    block[:spare] -= row
    folded = block[spare:].reshape(-1, fold * len(row))
    folded -= row[None].repeat(fold, axis=0).ravel()


def column_sums(block: Floats, weights: Floats | None = None) -> Floats:
    """`weights @ block`, where the weights are 1 if none are given."""
    if weights is None:
        weights = _ones(len(block).bit_length())[: len(block)]
    # For a small result `@` would hold the GIL, but `dot` copies a strided block.
    return np.dot(weights, block) if block.flags.forc else weights @ block


@cache
def _ones(exponent: int) -> Floats:
    return np.ones(2**exponent)


def outer_products(block: Floats) -> Floats:
    """`block.T @ block`, chosen as in `column_sums`. BLAS computes only one triangle."""
    n_rows, width = block.shape
    if width < _VECTOR_WIDTH and n_rows > _WORTH_FOLDING and block.flags.c_contiguous:
        spare = n_rows % _VECTOR_WIDTH
        folded = outer_products(block[spare:].reshape(-1, _VECTOR_WIDTH * width))
        by_row = folded.reshape(_VECTOR_WIDTH, width, _VECTOR_WIDTH, width)
        return np.einsum("aiaj->ij", by_row) + outer_products(block[:spare])
    return np.dot(block.T, block) if block.flags.forc else block.T @ block


def squared_norms(block: Floats) -> Floats:
    """The squared length of each vector along the last axis."""
    return np.einsum("...i,...i->...", block, block)


def sums_by(codes: Indices, values: Floats, length: int = 0) -> Floats:
    """The sum of the values that have each code."""
    return np.bincount(codes, values, length).astype(np.float64, copy=False)


def add_up(arrays: Sequence[Floats]) -> Floats:
    return np.sum(arrays, axis=0)
