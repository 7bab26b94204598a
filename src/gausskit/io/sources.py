"""The one door for data of every kind: in memory, in files, in a lazy frame or on a Dask cluster."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.core.labels import narrow
from gausskit.core.moments import ClassMoments
from gausskit.core.rows import Batch, Rows, Source, join
from gausskit.io.batch import as_batch
from gausskit.io.features import Schema, as_rows, is_instance
from gausskit.io.spelling import typed_labels


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def is_path(X: Any) -> bool:
    """Whether X is a path, or a list of them."""
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | os.PathLike)


def is_in_memory(X: Any) -> bool:
    return type(X) is np.ndarray or not (is_dask(X) or is_path(X) or is_instance(X, "polars", "LazyFrame"))


def as_source(
    X: Any, y: Any = None, weights: Any = None, schema: Schema | None = None, numbered: bool = False
) -> Source:
    """For files and lazy frames, `y` and `weights` must name columns.

    If `numbered`, each batch knows its first row even where that costs a pass, as a sample needs.
    """
    if is_in_memory(X):
        return as_batch(X, y, weights, schema)
    if is_dask(X):
        from gausskit.io.cluster import DaskSource

        return DaskSource(X, y, weights, schema, numbered)
    return _as_stream(X, y, weights, schema)


def in_memory_batch(X: Any, y: Any = None, weights: Any = None) -> Batch:
    """All the rows at once, for the methods that need them so."""
    return gather(as_source(X, y, weights))


def gather(source: Source) -> Batch:
    if isinstance(source, Batch):
        return source
    batch = join(source.reduce(lambda part: [part], lambda lists: list(chain(*lists))))
    labels = typed_labels(batch.classes, source)
    order = labels.argsort()
    return replace(batch, classes=labels[order], codes=narrow(order.argsort(), len(order))[batch.codes])


def _as_stream(X: Any, y: Any, weights: Any, schema: Schema | None) -> Any:
    from gausskit.io.files import FileSource, LazySource
    from gausskit.io.tables import Table

    if not all(part is None or isinstance(part, str) for part in (y, weights)):
        raise ValueError(
            "When X is a file or a lazy frame, y and sample_weight must be names of its columns."
        )
    if not is_path(X):
        return LazySource(X, y, weights, schema)
    return FileSource.of(
        Table(X if isinstance(X, list | tuple) else [X]), y, weights, schema and schema.names
    )


def map_rows(X: Any, schema: Schema, score: Callable[[Rows], NDArray[Any]]) -> Any:
    """Score every row of X. For a Dask collection the result is a lazy Dask array."""
    if is_in_memory(X):
        return score(as_rows(X, schema))
    if is_dask(X):
        from gausskit.io.cluster import map_lazily

        return map_lazily(X, schema, score)
    parts = [score(schema.checked(batch.rows)) for batch in _as_stream(X, None, None, schema).batches()]
    return np.concatenate(parts or [score(as_rows(np.zeros((0, schema.n_features))))])


def schema_of(moments: ClassMoments, owner: str = "the model") -> Schema:
    return Schema(moments.names, moments.n_features, owner)
