"""Dask arrays and data frames as a source: a summary for each partition, merged in a tree."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from operator import itemgetter
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.source import Merge, Summarise
from gausskit.io.columns.selection import Selection, Table
from gausskit.io.memory import as_rows, read_batch
from gausskit.io.partitions import (
    SHUFFLED_APART,
    Partitions,
    cut_like,
    measured,
    partitions_of,
    two_dimensional,
)
from gausskit.io.targets import is_column_name
from gausskit.types import Names

_FAN_IN = 8
"""Summaries merged in one task: few enough for a worker to hold, and enough to keep the tree shallow."""


def merge_in_a_tree[Summary](tasks: list[Any], merge: Merge[Summary]) -> Summary:
    """Compute delayed summaries and merge them on the workers, so that only the last comes back."""
    while len(tasks) > 1:
        tasks = [
            dask.delayed(merge)(tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)
        ]
    return tasks[0].compute()


class _CutElsewhere(ValueError):
    """A partition of X and that of its labels, weights or groups differ in length."""


@dataclass(frozen=True)
class DaskSource(Table):
    """X is a Dask collection. The next three are collections, arrays or names of its columns."""

    X: Any
    y: Any
    weights: Any
    groups: Any
    selection: Selection
    counts_rows: bool = False
    """Whether to find each partition's length even where that takes a computation."""

    def numbered(self) -> DaskSource:
        return replace(self, counts_rows=True)

    def selecting(self, selection: Selection) -> DaskSource:
        return replace(self, selection=selection)

    @property
    def numbers_only(self) -> Names:
        """Dask's empty example of the frame has its types, and spares computing a partition."""
        y, weights, groups = (part if is_column_name(part, self.X) else None for part in self._columns)
        example = read_batch(
            two_dimensional(self.X)._meta, y, weights, self.selection, groups=groups or False
        )
        return example.rows.names if example.texts is None else None

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.y, self.weights, self.groups

    def glance[Summary](self, summarise: Summarise[Summary]) -> Summary:
        return self._reduce(summarise, itemgetter(0), slice(1))

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return self._reduce(summarise, merge, slice(None))

    def _reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary], parts: slice) -> Summary:
        tables = partitions_of(two_dimensional(self.X), *self._columns)
        cuts = {(len(table.parts), table.lengths) for table in tables if table is not None}
        if len(cuts) == 1 and not self.counts_rows:
            # They are nearly always cut alike, and each task checks it, which spares a pass to measure them.
            with suppress(_CutElsewhere):
                return merge_in_a_tree(self._tasks(tables, summarise)[parts], merge)
        return merge_in_a_tree(self._tasks(measured(tables), summarise)[parts], merge)

    def _tasks(self, tables: Sequence[Partitions | None], summarise: Summarise[Any]) -> list[Any]:
        rows, *columns = tables
        assert rows is not None
        count = len(rows.parts)
        starts = [0] * count if rows.lengths is None else [0, *accumulate(rows.lengths[:-1])]
        cut = (
            [given] * count if column is None else cut_like(column, rows)
            for given, column in zip(self._columns, columns, strict=True)
        )
        # Wrapped, so that Dask does not search the arguments for more collections.
        task = dask.delayed(partial(_summarise_partition, summarise, self.selection))
        return [task(*part) for part in zip(starts, rows.parts, *cut, strict=True)]


def _summarise_partition[Summary](
    summarise: Summarise[Summary], selection: Selection, start: int, X: Any, y: Any, weights: Any, groups: Any
) -> Summary:
    for column in y, weights, groups:
        if getattr(column, "ndim", 0):
            _require_same_rows(X, column)
    return summarise(read_batch(X, y, weights, selection, start, groups))


def _require_same_rows(X: Any, column: Any) -> None:
    if len(column) != len(X):
        raise _CutElsewhere("The partitions of X change their lengths from one computation to the next.")
    if not (hasattr(X, "index") and hasattr(column, "index")) or X.index.equals(column.index):
        return
    if X.index.sort_values().equals(column.index.sort_values()):
        raise ValueError(SHUFFLED_APART)


def map_lazily(X: Any, schema: Schema, score: Callable[[Rows], NDArray[Any]]) -> Any:
    """A Dask array of the scores of each partition."""
    X = two_dimensional(X)
    no_rows = np.zeros((0, X.shape[1])) if isinstance(X, da.Array) else X._meta
    empty = _score_partition((score, schema), no_rows)
    # One node holds the model, so it travels to each worker once.
    scorer = dask.delayed((score, schema), traverse=False)
    task = dask.delayed(_score_partition)
    (rows,) = partitions_of(X)
    assert rows is not None
    sizes = rows.lengths or [np.nan] * len(rows.parts)
    parts = [
        da.from_delayed(task(scorer, part), (size, *empty.shape[1:]), meta=empty)
        for part, size in zip(rows.parts, sizes, strict=True)
    ]
    return da.concatenate(parts)


def _score_partition(scorer: tuple[Callable[[Rows], NDArray[Any]], Schema], X: Any) -> NDArray[Any]:
    score, schema = scorer
    return score(as_rows(X, schema))
