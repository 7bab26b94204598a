"""The partitions of Dask collections, with each row's label, weight and group kept beside it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from gausskit.io.libraries import is_dask
from gausskit.io.targets import is_column_name

SHUFFLED_APART = (
    "X and its labels or weights were shuffled apart, so their rows may come in different orders. Give one "
    "Dask data frame and the names of its columns, or persist() the frame before taking it apart."
)


class Partitions(NamedTuple):
    """Runs of rows, each in memory or delayed."""

    parts: list[Any]
    lengths: tuple[int, ...] | None
    """None if finding out would take a computation."""


def partitions_of(*collections: Any) -> list[Partitions | None]:
    """The partitions of each, X first; None for what is absent, one number or the name of a column.

    Dask optimises each data frame for itself, which gives X and y a shuffle each, and each its own order
    of rows. Left as they were written, they share their tasks, and so their order.
    """
    X, *columns = collections
    for column in filter(is_dask, columns):
        if isinstance(X, da.Array) or isinstance(column, da.Array):
            _refuse_separate_shuffles(X, column)
    n_frames = sum(is_dask(each) and not isinstance(each, da.Array) for each in collections)
    return [
        None if is_column_name(each, X) or _is_scalar(each) else _partitions(each, optimise=n_frames == 1)
        for each in collections
    ]


def measured(tables: Sequence[Partitions | None]) -> list[Partitions | None]:
    """The same partitions with their lengths, found in one computation."""
    unknown = [[] if each is None or each.lengths else each.parts for each in tables]
    found = dask.compute(*([dask.delayed(len)(part) for part in parts] for parts in unknown))
    return [
        each and each._replace(lengths=each.lengths or tuple(lengths))
        for each, lengths in zip(tables, found, strict=True)
    ]


def cut_like(column: Partitions, rows: Partitions) -> list[Any]:
    """A column's values, in a part for each part of `rows`. Unknown lengths are taken to agree."""
    if column.lengths is None or rows.lengths is None or column.lengths == rows.lengths:
        return column.parts
    if sum(column.lengths) != sum(rows.lengths):
        raise ValueError(
            f"X has {sum(rows.lengths)} rows, but its labels, weights or groups have {sum(column.lengths)}."
        )
    borders = [0, *accumulate(column.lengths)]
    pieces = []
    for start, stop in pairwise([0, *accumulate(rows.lengths)]):
        first = min(bisect_right(borders, start), len(column.parts)) - 1
        last = max(bisect_left(borders, stop), first + 1)
        span = slice(start - borders[first], stop - borders[first])
        parts = column.parts[first:last]
        pieces.append(dask.delayed(_joined)(parts, span) if is_dask(parts[0]) else parts[0][span])
    return pieces


def two_dimensional(X: Any) -> Any:
    """X with a column or more, and each row in one partition."""
    if not isinstance(X, da.Array):
        return X.to_frame() if X.ndim == 1 else X
    if X.ndim == 1:
        return X[:, None]
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _is_scalar(value: Any) -> bool:
    return value is None or np.isscalar(value)


def _partitions(collection: Any, optimise: bool) -> Partitions:
    if not is_dask(collection):
        values = np.asanyarray(collection)
        return Partitions([values], (len(values),))
    if not isinstance(collection, da.Array):
        return Partitions(collection.to_delayed(optimize_graph=optimise), None)
    lengths = None if np.isnan(collection.shape[0]) else collection.chunks[0]
    return Partitions(list(collection.to_delayed().ravel()), lengths)


def _refuse_separate_shuffles(X: Any, column: Any) -> None:
    """An array that was made from a shuffled frame is optimised already, and has no index to tell by."""
    ours = _shuffles(X)
    theirs = _shuffles(column)
    if ours - theirs and theirs - ours:
        raise ValueError(SHUFFLED_APART)


def _shuffles(collection: Any) -> set[str]:
    """Each shuffle whose order is not fixed waits at a barrier task of its own."""
    names = (key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__())
    return {name for name in names if str(name).startswith(("barrier-", "shuffle-barrier-"))}


def _joined(parts: list[Any], span: slice) -> Any:
    arrays = [np.asanyarray(part) for part in parts]
    join: Any = np.ma.concatenate if any(map(np.ma.isMaskedArray, arrays)) else np.concatenate
    return join(arrays)[span]
