"""The one door for data of every kind: in memory, in files, in a lazy frame or on a Dask cluster."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.io.libraries import is_dask, is_instance
from gausskit.io.memory import as_batch, as_rows
from gausskit.io.streams import LazyFrameSource, Stream


def is_path(X: Any) -> bool:
    """Whether X is a path, or a list of them."""
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | os.PathLike)


def is_in_memory(X: Any) -> bool:
    return type(X) is np.ndarray or not (is_dask(X) or is_path(X) or is_instance(X, "polars", "LazyFrame"))


def as_source(X: Any, y: Any = None, weights: Any = None, schema: Schema | None = None) -> Source:
    """For files and lazy frames, `y` and `weights` must name columns."""
    if is_in_memory(X):
        return as_batch(X, y, weights, schema)
    if is_dask(X):
        from gausskit.io.cluster import DaskSource

        return DaskSource(X, y, weights, schema)
    return _as_stream(X, y, weights, schema)


def map_rows(X: Any, schema: Schema, score: Callable[[Rows], NDArray[Any]]) -> Any:
    """Score every row of X. For a Dask collection the result is a lazy Dask array."""
    if is_in_memory(X):
        return score(as_rows(X, schema))
    if is_dask(X):
        from gausskit.io.cluster import map_lazily

        return map_lazily(X, schema, score)
    parts = []
    for batch in _as_stream(X, None, None, schema).batches():
        schema.require_width(batch.rows.shape[1])
        parts.append(score(batch.rows))
    return np.concatenate(parts) if parts else score(as_rows(np.zeros((0, schema.n_columns))))


def _as_stream(X: Any, y: Any, weights: Any, schema: Schema | None) -> Stream:
    if not all(part is None or isinstance(part, str) for part in (y, weights)):
        raise ValueError(
            "When X is a file or a lazy frame, y and sample_weight must be names of its columns."
        )
    if not is_path(X):
        return LazyFrameSource(X, y, weights, schema)
    from gausskit.io.files import FileSource
    from gausskit.io.tables import TableFiles

    table = TableFiles(X if isinstance(X, list | tuple) else [X])
    return FileSource.of(table, y, weights, None if schema is None else schema.names)
