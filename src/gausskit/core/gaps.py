"""Rows with missing cells, grouped so that each group is one batched linear solve."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.types import Indices, Mask

_COMMON = 16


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
    packed = np.zeros((len(missing), 8 * -(-missing.shape[1] // 64)), np.uint8)
    packed[:, : -(-missing.shape[1] // 8)] = np.packbits(missing, axis=1)
    words = packed.view(np.uint64)
    order = np.lexsort(words.T) if words.shape[1] > 1 else words[:, 0].argsort()
    starts = np.flatnonzero(np.r_[True, (words[order[1:]] != words[order[:-1]]).any(axis=1)])
    lengths = np.diff(starts, append=len(order))
    for start, length in zip(starts[lengths >= common], lengths[lengths >= common]):
        if len(columns := np.flatnonzero(missing[order[start]])):
            yield Gaps(order[None, start : start + length], columns[None])
    rare = order[np.repeat(lengths < common, lengths)]
    lacking = np.count_nonzero(missing[rare], axis=1)
    for size in np.unique(lacking[lacking > 0]).tolist():
        rows = rare[lacking == size]
        for part in slices(len(rows), max(1, 4 * BLOCK_CELLS // size**2)):
            yield Gaps(rows[part, None], missing[rows[part]].nonzero()[1].reshape(-1, size))
