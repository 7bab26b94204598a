"""Rows with missing cells, grouped so that each group is one batched linear solve."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.types import Indices, Mask

_COMMON = 16
"""Rows that must share a pattern before one factor for them all repays a Python call of its own."""

_STACKED_CELLS = 4 * BLOCK_CELLS
"""Rare patterns have a small matrix each. This bounds a stack of them to 4 MB."""

_WORD_BYTES = np.dtype(np.uint64).itemsize


class Gaps(NamedTuple):
    """P patterns that each lack m columns: the rows `rows[p]` lack the columns `columns[p]`."""

    rows: Indices
    columns: Indices

    @property
    def cells(self) -> tuple[Indices, Indices]:
        """An index that picks the missing cells out of a block, as a (P, rows, m) array."""
        return self.rows[:, :, None], self.columns[:, None, :]


def find_gaps(missing: Mask, common: int = _COMMON) -> Iterator[Gaps]:
    """Give each pattern with `common` rows a group, and stack the other rows by how many cells they lack."""
    order, starts = _sort_by_pattern(missing)
    lengths = np.diff(starts, append=len(order))
    is_common = lengths >= common
    for start, length in zip(starts[is_common], lengths[is_common], strict=True):
        if len(columns := np.flatnonzero(missing[order[start]])):
            yield Gaps(order[None, start : start + length], columns[None])

    rare = order[np.repeat(~is_common, lengths)]
    lacking = np.count_nonzero(missing[rare], axis=1)
    for size in np.unique(lacking[lacking > 0]).tolist():
        rows = rare[lacking == size]
        for part in slices(len(rows), max(1, _STACKED_CELLS // size**2)):
            yield Gaps(rows[part, None], missing[rows[part]].nonzero()[1].reshape(-1, size))


def _sort_by_pattern(missing: Mask) -> tuple[Indices, Indices]:
    """An order of the rows that brings equal patterns together, and where in it each pattern starts."""
    bits = np.packbits(missing, axis=1)
    n_rows, n_bytes = bits.shape
    n_words = math.ceil(n_bytes / _WORD_BYTES)
    words = np.zeros((n_rows, n_words), np.uint64)
    words.view(np.uint8)[:, :n_bytes] = bits
    order = np.lexsort(words.T) if n_words > 1 else words[:, 0].argsort()
    changes = (words[order[1:]] != words[order[:-1]]).any(axis=1)
    return order, np.flatnonzero(np.r_[True, changes])
