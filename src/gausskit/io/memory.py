"""Features, labels and weights in memory, checked and joined as a `Batch`."""

from dataclasses import replace
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.texts import Texts
from gausskit.io.advice import ReadError
from gausskit.io.arrays import array_rows
from gausskit.io.columns.encoding import encoded, features_of, unseen_among, unseen_levels, unseen_notes
from gausskit.io.columns.roles import Choices, Roles
from gausskit.io.columns.selection import EVERYTHING, NO_COLUMNS, Selection
from gausskit.io.frames import array_table, from_arrow, pandas_table, polars_table
from gausskit.io.grouping import as_groups
from gausskit.io.libraries import is_arrow, is_frame, is_instance
from gausskit.io.saved_index import index_roles
from gausskit.io.targets import as_labels, as_weights, declared_order, is_column_name
from gausskit.io.tensors import as_array
from gausskit.messages import listing, warn


def as_rows(X: Any, schema: Schema) -> Rows:
    """X as a model's features. A data frame's columns are picked by name."""
    if type(X) is np.ndarray and not schema.categories:  # the commonest, for which any more would be felt
        return features_of(schema, array_rows(X), None)
    numbers, texts = _read(X, Selection.of(schema))
    if texts is not None:
        warn(unseen_notes(unseen_among(schema, texts)))
    return features_of(schema, numbers, texts)


def as_batch(
    X: Any,
    y: Any = None,
    weights: Any = None,
    schema: Schema | None = None,
    first_row: int = 0,
    groups: Any = False,
    identifier: str | None = None,
) -> Batch:
    """The rows as a model's features or, without a `schema`, as those that their columns call for."""
    if schema is not None:
        batch = read_batch(X, y, weights, Selection.of(schema), first_row, groups)
        return _with_notes(encoded(schema, batch), unseen_notes(unseen_levels(schema, batch)))
    batch = read_batch(X, y, weights, EVERYTHING, first_row, groups)
    if batch.rows.names is None:
        return batch
    choices = Choices(index_roles(X, (y, weights, groups), identifier))
    survey = choices.survey(batch)
    return with_roles(batch, Roles(survey, choices)) if survey.profiles or choices.left_out else batch


def with_roles(batch: Batch, roles: Roles) -> Batch:
    """A batch that was read, as features and with its notes."""
    if roles.schema.n_columns == 0:
        raise ReadError(NO_COLUMNS, *roles.messages)
    return _with_notes(encoded(roles.schema, batch), list(map(str, roles.messages)))


def _with_notes(batch: Batch, notes: list[str]) -> Batch:
    return replace(batch, reading_notes=tuple(notes)) if notes else batch


def read_batch(
    X: Any, y: Any, weights: Any, selection: Selection, first_row: int = 0, groups: Any = False
) -> Batch:
    """With no `y`, all rows are one class. `y`, `weights` and `groups` may name a data frame's columns."""
    X, y, weights, groups = map(as_array, (X, y, weights, groups))
    group_column = groups if is_column_name(groups, X) else None
    if is_column_name(y, X) or is_column_name(weights, X) or group_column is not None:
        X, y, weights, groups = _split_off(X, y, weights, groups)
    rows, texts = _read(X, selection)
    rows = rows.starting_at(first_row)
    n_rows = rows.shape[0]
    if y is None:
        batch = Batch.unlabelled(rows, None if weights is None else as_weights(weights, n_rows))
        return batch if texts is None else replace(batch, texts=texts)
    classes, codes = as_labels(y)
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(codes)}: inconsistent numbers of samples.")
    weights = None if weights is None else as_weights(weights, n_rows)
    groups = as_groups(groups, X, n_rows, group_column)
    return Batch(rows, classes, codes, weights, groups, label_order=declared_order(y), texts=texts)


def _read(X: Any, selection: Selection) -> tuple[Rows, Texts | None]:
    if type(X) is not np.ndarray:
        if is_instance(X, "pandas", "DataFrame"):
            return pandas_table(X, selection)
        if is_instance(X, "polars", "DataFrame"):
            return polars_table(X, selection)
        if is_arrow(X):
            return polars_table(from_arrow(X), selection)
    return array_table(X, selection)


def _split_off(frame: Any, *parts: Any) -> tuple[Any, ...]:
    """The frame without the columns that `parts` name, and then each part."""
    frame = from_arrow(frame) if is_arrow(frame) else frame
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
