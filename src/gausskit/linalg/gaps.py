"""Rows with missing cells, grouped so that each group is one batched linear solve."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.types import Indices, Mask

_FEW_GAPS = 4
"""A row with no more gets a factor of its own, which costs less than finding rows to share one with."""

_WORTH_SHARING = 2**15
"""Multiplications that one factor must spare the rows of a pattern, to repay some Python calls of its own."""

_STACKED_CELLS = 4 * BLOCK_CELLS
"""Rare patterns have a small matrix each. This bounds a stack of them to 4 MB."""

_CELLS_AT_A_TIME = 8 * BLOCK_CELLS
"""Bounds the deviations of several classes, or their factors, to 8 MB."""

_WORD_BYTES = np.dtype(np.uint64).itemsize


class Group(NamedTuple):
    """P patterns that each lack m columns. They lie along the last axis, so that small solves vectorise."""

    rows: Indices
    """(R, P): those that have each pattern."""

    columns: Indices
    """(m, P)."""

    cells: Indices
    """(m, R, P): where the missing cells are in the flattened block."""


class Gaps:
    """The missing cells of a block of rows."""

    def __init__(self, missing: Mask) -> None:
        self.missing = missing
        self.width = missing.shape[1]
        self.cells = np.flatnonzero(missing)
        self.lacking = np.bincount(self.cells // max(self.width, 1), minlength=len(missing))

    @cached_property
    def groups(self) -> list[Group]:
        """One for each common pattern, and the other rows stacked by how many cells they lack."""
        firsts = self.lacking.cumsum() - self.lacking

        def group(rows: Indices) -> Group:
            cells = self.cells.take(firsts.take(rows) + np.arange(self.lacking[rows[0, 0]])[:, None, None])
            return Group(rows, cells[:, 0] - rows[0] * self.width, cells)

        found = []
        for size in (np.flatnonzero(np.bincount(self.lacking)[1:]) + 1).tolist():
            rows: Indices = np.flatnonzero(self.lacking == size)
            common = max(2, _WORTH_SHARING // size**3)
            if size > _FEW_GAPS and len(rows) >= common:
                shared, rows = self._shared_patterns(rows, common)
                found += [group(own[:, None]) for own in shared]
            for part in slices(len(rows), max(1, _STACKED_CELLS // size**2)) if len(rows) else ():
                found.append(group(rows[None, part]))
        return found

    def class_parts(self, n_classes: int) -> list[slice]:
        """Classes to take together, which spares many small calls, as far as their arrays stay small."""
        cells = max(self.missing.size, int(self.lacking @ self.lacking), 1)
        return slices(n_classes, max(1, _CELLS_AT_A_TIME // cells))

    def patterns(self) -> Iterator[tuple[Indices, Indices]]:
        """The rows that have each pattern of gaps, and the columns that they lack."""
        for rows in self._shared_patterns(np.flatnonzero(self.lacking), 1)[0]:
            yield rows, np.flatnonzero(self.missing[rows[0]])

    def _shared_patterns(self, rows: Indices, least: int) -> tuple[list[Indices], Indices]:
        """Among some rows, those of each pattern that so many have; and all the others."""
        if len(rows) == 0:
            return [], rows
        order, starts = _sort_by_pattern(self.missing[rows])
        rows = rows[order]
        lengths = np.diff(starts, append=len(order))
        is_common = lengths >= least
        spans = zip(starts[is_common].tolist(), lengths[is_common].tolist(), strict=True)
        return [rows[start : start + length] for start, length in spans], rows[np.repeat(~is_common, lengths)]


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
