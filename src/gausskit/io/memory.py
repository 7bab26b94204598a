"""Features, labels and weights in memory, checked and joined as a `Batch`."""

from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.io.arrays import array_rows
from gausskit.io.frames import pandas_rows, polars_rows
from gausskit.io.libraries import is_frame, is_instance
from gausskit.io.targets import as_labels, as_weights
from gausskit.messages import listing


def as_rows(X: Any, schema: Schema | None = None) -> Rows:
    """Read X as numbers. Given a `schema`, a data frame's columns are picked by name."""
    wanted = None if schema is None else schema.names
    if type(X) is np.ndarray:  # the commonest, and the one for which the other tests would be felt
        rows = array_rows(X)
    elif is_instance(X, "pandas", "DataFrame"):
        rows = pandas_rows(X, wanted)
    elif is_instance(X, "polars", "DataFrame"):
        rows = polars_rows(X, wanted)
    elif is_instance(X, "pyarrow", "Table", "RecordBatch"):
        import polars as pl

        rows = polars_rows(pl.DataFrame(X), wanted)
    else:
        rows = array_rows(X)
    if schema is not None:
        schema.require_width(rows.shape[1])
    return rows


def as_batch(
    X: Any, y: Any = None, weights: Any = None, schema: Schema | None = None, first_row: int = 0
) -> Batch:
    """With no `y`, all rows are one class. For a data frame, `y` and `weights` may name its columns."""
    if isinstance(y, str) or isinstance(weights, str):
        X, y, weights = _split_off(X, y, weights)
    rows = as_rows(X, schema).starting_at(first_row)
    n_rows = rows.shape[0]
    if y is None:
        return Batch.unlabelled(rows, None if weights is None else as_weights(weights, n_rows))
    classes, codes = as_labels(y)
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(codes)}: inconsistent numbers of samples.")
    return Batch(rows, classes, codes, None if weights is None else as_weights(weights, n_rows))


def _split_off(frame: Any, *parts: Any) -> tuple[Any, ...]:
    """The frame without the columns that `parts` name, and then each part."""
    named = [part for part in parts if isinstance(part, str)]
    if not is_frame(frame):
        raise ValueError(f"{named[0]!r} names a column, but X is not a data frame.")
    if absent := [name for name in named if name not in frame.columns]:
        raise ValueError(f"X lacks {listing('column', absent)}; it has {listing('column', frame.columns)}.")
    features = frame[[name for name in frame.columns if name not in named]]
    return features, *(frame[part] if isinstance(part, str) else part for part in parts)
