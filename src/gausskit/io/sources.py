"""The one door for data of every kind: in memory, in files, in a lazy frame or on a Dask cluster."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.source import Chain, Merge, Source, Summarise, Summary
from gausskit.io.frames import holding_numbers
from gausskit.io.libraries import is_dask, is_instance
from gausskit.io.memory import as_batch, as_rows
from gausskit.io.saved_index import without_saved_index
from gausskit.io.streams import LazyFrameSource, Stream
from gausskit.messages import warn

if TYPE_CHECKING:
    from gausskit.io.files import FileSource


def is_path(X: Any) -> bool:
    """Whether X is a path, or a list of them."""
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | os.PathLike)


def is_in_memory(X: Any) -> bool:
    return type(X) is np.ndarray or not (is_dask(X) or is_path(X) or is_instance(X, "polars", "LazyFrame"))


def as_source(X: Any, y: Any = None, weights: Any = None, schema: Schema | None = None) -> Source:
    """For files and lazy frames, `y` and `weights` must name columns. Whatever is left out is warned of."""
    if type(X) is np.ndarray:
        return as_batch(X, y, weights, schema)
    if is_dask(X):
        from gausskit.io.cluster import DaskSource

        return DaskSource(X, y, weights, schema)
    if is_path(X):
        return _Announced(_as_files(X, y, weights, schema))
    notes: tuple[str, ...] = ()
    if schema is None:
        X, notes = without_saved_index(X, keep=(y, weights))
        warn(notes)
    if not is_in_memory(X):
        return _as_stream(X, y, weights, schema, notes)
    batch = as_batch(X, y, weights, schema)
    return replace(batch, reading_notes=notes) if notes else batch


def further_source(X: Any, y: Any, weights: Any, schema: Schema | None) -> Source:
    """`as_source` for rows that a model goes on to learn from, which may fill its unfilled columns."""
    if schema is None or not schema.unfilled:
        return as_source(X, y, weights, schema)
    if is_path(X):
        files = _as_files(X, y, weights, schema)
        files.admit(schema)
        return _Announced(files)
    if filled := holding_numbers(X, schema.unfilled):
        # Not as a batch, which would wait with narrower ones.
        return Chain((as_source(X, y, weights, schema.widened(filled)),))
    return as_source(X, y, weights, schema)


@dataclass(frozen=True)
class _Announced(Source):
    """Files, whose notes are not all known until they have been read. Each is then warned of once."""

    files: Source
    told: set[str] = field(default_factory=set)

    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        summary = self.files.reduce(summarise, merge)
        warn(note for note in self.notes if note not in self.told)
        self.told.update(self.notes)
        return summary

    @property
    def labels_are_text(self) -> bool:
        return self.files.labels_are_text

    @property
    def notes(self) -> list[str]:
        return self.files.notes


def map_rows(X: Any, schema: Schema, score: Callable[[Rows], NDArray[Any]]) -> Any:
    """Score every row of X. For a Dask collection the result is a lazy Dask array."""
    if is_in_memory(X):
        return score(as_rows(X, schema))
    if is_dask(X):
        from gausskit.io.cluster import map_lazily

        return map_lazily(X, schema, score)
    parts = []
    stream = _as_stream(X, None, None, schema)
    for batch in stream.batches():
        schema.require_width(batch.rows.shape[1])
        parts.append(score(batch.rows))
    warn(stream.notes)
    return np.concatenate(parts) if parts else score(as_rows(np.zeros((0, schema.n_columns))))


def _as_stream(X: Any, y: Any, weights: Any, schema: Schema | None, notes: tuple[str, ...] = ()) -> Stream:
    if is_path(X):
        return _as_files(X, y, weights, schema)
    _require_names(y, weights)
    return LazyFrameSource(X, y, weights, schema, notes)


def _as_files(X: Any, y: Any, weights: Any, schema: Schema | None) -> "FileSource":
    from gausskit.io.files import FileSource
    from gausskit.io.tables import TableFiles

    _require_names(y, weights)
    table = TableFiles(X if isinstance(X, list | tuple) else [X])
    return FileSource.of(table, y, weights, None if schema is None else schema.names)


def _require_names(*parts: Any) -> None:
    if not all(part is None or isinstance(part, str) for part in parts):
        raise ValueError(
            "When X is a file or a lazy frame, y and sample_weight must be names of its columns."
        )
