"""Features, labels and weights in memory, checked and joined as a `Batch`."""

from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.io.arrays import array_rows
from gausskit.io.frames import pandas_rows, polars_rows
from gausskit.io.libraries import is_arrow, is_frame, is_instance
from gausskit.io.targets import as_labels, as_weights, is_column_name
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
    elif is_arrow(X):
        rows = polars_rows(_from_arrow(X), wanted)
    else:
        rows = array_rows(X)
    if schema is not None:
        schema.require_width(rows.shape[1])
    return rows


def as_batch(
    X: Any, y: Any = None, weights: Any = None, schema: Schema | None = None, first_row: int = 0
) -> Batch:
    """With no `y`, all rows are one class. For a data frame, `y` and `weights` may name its columns."""
    if is_column_name(y, X) or is_column_name(weights, X):
        X, y, weights = _split_off(X, y, weights)
    rows = as_rows(X, schema).starting_at(first_row)
    n_rows = rows.shape[0]
    if y is None:
        return Batch.unlabelled(rows, None if weights is None else as_weights(weights, n_rows))
    classes, codes = as_labels(y)
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(codes)}: inconsistent numbers of samples.")
    return Batch(rows, classes, codes, None if weights is None else as_weights(weights, n_rows))


def _from_arrow(table: Any) -> Any:
    import polars as pl

    return pl.DataFrame(table)


def _split_off(frame: Any, *parts: Any) -> tuple[Any, ...]:
    """The frame without the columns that `parts` name, and then each part."""
    frame = _from_arrow(frame) if is_arrow(frame) else frame
    named = [part for part in parts if is_column_name(part, frame)]
    if not is_frame(frame):
        raise ValueError(f"{named[0]!r} names a column, but X is not a data frame.")
    columns = list(frame.columns)
    positions = {name: _position(name, columns) for name in named}
    others = [position for position in range(len(columns)) if position not in positions.values()]
    by_position = getattr(frame, "iloc", frame)
    found = (by_position[:, positions[part]] if is_column_name(part, frame) else part for part in parts)
    return by_position[:, others], *found


def _position(name: Any, columns: list[Any]) -> int:
    """Under names of several levels, the first level alone will do if only one column has it."""
    found = [
        position
        for position, column in enumerate(columns)
        if name in (column, column[0] if isinstance(column, tuple) else column)
    ]
    if not found:
        raise ValueError(f"X lacks {listing('column', [name])}; it has {listing('column', columns)}.")
    if len(found) > 1:
        raise ValueError(f"The name {name!r} fits {listing('column', [columns[j] for j in found])} of X.")
    return found[0]
