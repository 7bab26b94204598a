"""Dask arrays and data frames as a source: a summary for each partition, merged in a tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.source import Merge, Source, Summarise, Summary
from gausskit.io.memory import as_batch, as_rows

_FAN_IN = 8
"""Summaries merged in one task: few enough for a worker to hold, and enough to keep the tree shallow."""


def merge_in_a_tree(tasks: list[Any], merge: Merge[Summary]) -> Summary:
    """Compute delayed summaries and merge them on the workers, so that only the last comes back."""
    while len(tasks) > 1:
        tasks = [
            dask.delayed(merge)(tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)
        ]
    return tasks[0].compute()


@dataclass(frozen=True)
class DaskSource(Source):
    """X is a Dask collection; y and the weights are collections, arrays or names of its columns."""

    X: Any
    y: Any
    weights: Any
    schema: Schema | None
    counts_rows: bool = False
    """Whether to find each partition's length even where that takes a computation."""

    def numbered(self) -> Source:
        return replace(self, counts_rows=True)

    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        X = _whole_rows(self.X)
        sizes = _lengths(X) if self.counts_rows else _known_lengths(X)
        starts = np.nan_to_num(np.cumsum((0, *sizes))).astype(int).tolist()
        parts = zip(_partitions(X), _aligned(self.y, X), _aligned(self.weights, X), starts)
        # Wrapped, so that Dask does not search the arguments for more collections.
        task = dask.delayed(partial(_summarise_partition, summarise, self.schema))
        return merge_in_a_tree([task(*part) for part in parts], merge)


def _summarise_partition(
    summarise: Summarise[Summary], schema: Schema | None, X: Any, y: Any, weights: Any, start: int
) -> Summary:
    return summarise(as_batch(X, y, weights, schema, start))


def _whole_rows(X: Any) -> Any:
    if not isinstance(X, da.Array):
        return X.to_frame() if X.ndim == 1 else X
    if X.ndim == 1:
        return X[:, None]
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _partitions(collection: Any) -> list[Any]:
    parts = collection.to_delayed()
    return list(parts.ravel()) if isinstance(parts, np.ndarray) else parts


def _known_lengths(collection: Any) -> tuple[float, ...]:
    """NaN where finding out would take a computation."""
    return collection.chunks[0] if isinstance(collection, da.Array) else (np.nan,) * collection.npartitions


def _lengths(collection: Any) -> tuple[int, ...]:
    if not isinstance(collection, da.Array):
        return tuple(collection.map_partitions(len).compute())
    sized = collection.copy().compute_chunk_sizes() if np.isnan(collection.shape[0]) else collection
    return sized.chunks[0]


def _aligned(column: Any, X: Any) -> list[Any]:
    """Labels or weights, cut where X is."""
    if column is None or isinstance(column, str):
        return [column] * X.npartitions
    if not isinstance(X, da.Array) and getattr(column, "divisions", None) == X.divisions:
        return _partitions(column)
    lengths = _lengths(X)
    if not dask.is_dask_collection(column):
        column = da.from_array(np.asarray(column), chunks=-1)
    elif not isinstance(column, da.Array):
        column = column.to_dask_array(lengths=True)
    elif np.isnan(column.shape[0]):
        column = column.copy().compute_chunk_sizes()
    if len(column) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows, but its labels or weights have {len(column)}.")
    return _partitions(column.rechunk({0: lengths}))


def map_lazily(X: Any, schema: Schema, score: Callable[[Rows], NDArray[Any]]) -> Any:
    """A Dask array of the scores of each partition."""
    X = _whole_rows(X)
    no_rows = np.zeros((0, X.shape[1])) if isinstance(X, da.Array) else X._meta
    empty = _score_partition((score, schema), no_rows)
    # One node holds the model, so it travels to each worker once.
    scorer = dask.delayed((score, schema), traverse=False)
    task = dask.delayed(_score_partition)
    parts = [
        da.from_delayed(task(scorer, part), (size, *empty.shape[1:]), meta=empty)
        for part, size in zip(_partitions(X), _known_lengths(X))
    ]
    return da.concatenate(parts)


def _score_partition(scorer: tuple[Callable[[Rows], NDArray[Any]], Schema], X: Any) -> NDArray[Any]:
    score, schema = scorer
    return score(as_rows(X, schema))
