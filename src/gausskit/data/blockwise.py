"""Applying a function to rows, a block at a time on every core."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import Rows
from gausskit.linalg.blocks import slices
from gausskit.linalg.threads import parallel_map
from gausskit.types import Floats, Indices

STREAMED_BLOCKS = 4
"""Rows that pass through the cache only once need no room there, so may come this many blocks at a time."""

_BLOCKS_AT_A_TIME = 2
"""Threads wait for each other between NumPy's calls, which costs more than leaving the inner cache does. Gaps
take many more calls, so rows that start with some get this many times as long a block again."""

PROBED_ROWS = 16
"""Enough to tell whether gaps are common, and quick to look at. Only speed depends on the answer."""


class Block(NamedTuple):
    """A run of rows, with only the columns in use."""

    values: Floats
    rows: Rows
    span: slice
    columns: Indices

    def select(self, columns: Indices) -> Block:
        """Some of the columns of a block that has them all."""
        if len(columns) == len(self.columns):
            return self
        return self._replace(values=self.values[:, columns], columns=columns)

    def refuse_infinity(self, positions: Indices) -> None:
        self.rows.refuse_infinity(self.values[positions], self.span.start + positions, self.columns)


type BlockWork = Callable[[Block], NDArray[Any]]
"""Gives an array whose last axis runs over the block's rows."""


def map_blocks(
    rows: Rows, columns: Indices, cells: int, work: BlockWork, result: NDArray[Any]
) -> NDArray[Any]:
    """Fill `result`, whose last axis runs over the rows. `work` needs about `cells` numbers for each row."""
    n_rows, n_columns = rows.shape

    def run(span: slice) -> None:
        values = rows.view(span)
        if len(columns) < n_columns:
            values = values[:, columns]
        result[..., span] = work(Block(values, rows, span, columns))

    if n_rows:
        step = _BLOCKS_AT_A_TIME * rows.block_rows(max(cells, n_columns // STREAMED_BLOCKS))
        if n_rows > step and np.isnan(rows.view(slice(PROBED_ROWS))).any():
            step *= _BLOCKS_AT_A_TIME
        with np.errstate(all="ignore"):
            parallel_map(run, slices(n_rows, step))
    return result
