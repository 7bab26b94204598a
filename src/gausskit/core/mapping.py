"""Applying a function to rows, a block at a time on every core."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gausskit.core.blocks import slices
from gausskit.core.rows import Rows
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats, Indices


class Block(NamedTuple):
    """A run of rows, with only the columns in use."""

    values: Floats
    rows: Rows
    span: slice
    columns: Indices

    def refuse_infinity(self, positions: Indices) -> None:
        self.rows.refuse_infinity(self.values[positions], self.span.start + positions, self.columns)


def map_blocks(
    rows: Rows, columns: Indices, cells: int, work: Callable[[Block], NDArray[Any]], result: NDArray[Any]
) -> NDArray[Any]:
    """Fill `result`, whose last axis runs over the rows. `work` needs about `cells` numbers for each row."""

    def run(span: slice) -> None:
        values = rows.view(span)
        if len(columns) < rows.shape[1]:
            values = values[:, columns]
        result[..., span] = work(Block(values, rows, span, columns))

    if rows.shape[0]:
        with np.errstate(all="ignore"):
            parallel_map(run, slices(rows.shape[0], rows.block_rows(max(cells, rows.shape[1] // 4))))
    return result
