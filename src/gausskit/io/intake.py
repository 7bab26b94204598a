"""The next rows for a model that learns in batches. They may bring levels, columns, or a change of role."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.batch import Batch, join
from gausskit.data.rows import ColumnRows
from gausskit.data.schema import Schema
from gausskit.data.source import Chain, Source
from gausskit.data.texts import Coded, Texts
from gausskit.io.columns.encoding import encoded
from gausskit.io.columns.probation import Probation
from gausskit.io.columns.roles import Choices, Roles
from gausskit.io.columns.selection import EVERYTHING, Selection
from gausskit.io.columns.table_source import RowsToLearn
from gausskit.io.libraries import column_names, is_in_memory, is_path
from gausskit.io.memory import read_batch, with_roles
from gausskit.io.saved_index import index_roles
from gausskit.io.sources import Announced, as_source, lazy_table, open_files
from gausskit.messages import warn


class Intake(NamedTuple):
    source: Source
    probation: Probation | None = None
    again: Batch | None = None
    """All the earlier rows, if a role has changed and they must be learnt afresh."""


def next_rows(
    X: Any, y: Any, weights: Any, groups: Any, schema: Schema | None, probation: Probation | None
) -> Intake:
    """`schema` and `probation` are those that the earlier rows left, if there were any."""
    if schema is None:
        if is_in_memory(X) and column_names(X) is not None:
            return _first(X, y, weights, groups)
        return Intake(as_source(X, y, weights, groups=groups))
    if probation is not None and is_in_memory(X) and probation.can_take(column_names(X)):
        return _on_probation(probation, read_batch(X, y, weights, probation.selection, groups=groups))
    if not (schema.categories or schema.unfilled):
        return Intake(as_source(X, y, weights, schema, groups))
    return Intake(_growing(X, y, weights, groups, schema))


def _first(X: Any, y: Any, weights: Any, groups: Any) -> Intake:
    batch = read_batch(X, y, weights, EVERYTHING, groups=groups)
    choices = Choices(index_roles(X, keep=(y, weights, groups)), more_to_come=True)
    roles = Roles(choices.survey(batch), choices)
    features = with_roles(batch, roles)
    warn(features.reading_notes)
    return Intake(features, Probation.of(roles, batch).continued())


def _on_probation(before: Probation, batch: Batch) -> Intake:
    after = before.after(batch)
    schema = after.roles.schema
    features = with_roles(_conformed(schema, batch), after.roles)
    warn(str(message) for message in after.roles.messages if message not in before.roles.messages)
    old = before.roles.schema
    same_roles = schema.names == old.names and schema.categories.keys() == old.categories.keys()
    if same_roles and after.roles.messages == before.roles.messages:
        return Intake(features, after.continued())
    again = join([encoded(schema, _conformed(schema, earlier)) for earlier in before.batches])
    return Intake(features, after.continued(), again)


def _conformed(schema: Schema, batch: Batch) -> Batch:
    """A column that was empty in a batch may have been read as numbers and be a category, or the reverse."""
    rows = batch.rows
    if not set(schema.numbers or ()) <= set(rows.names or ()):
        read = dict(zip(rows.names or (), rows.view().T, strict=True))
        gaps = np.full(len(batch.codes), np.nan)
        rows = ColumnRows([read.get(name, gaps) for name in schema.numbers or ()], names=schema.numbers)
    coded = {} if batch.texts is None else batch.texts.coded
    no_levels = Coded(np.full(len(batch.codes), -1), ())
    texts = Texts((), {name: coded.get(name, no_levels) for name in schema.categories})
    return replace(batch, rows=rows, texts=texts)


def _growing(X: Any, y: Any, weights: Any, groups: Any, schema: Schema) -> Source:
    if is_path(X):
        from gausskit.io.file_columns import to_learn_more

        return Announced(to_learn_more(open_files(X, y, weights, groups, schema), schema))
    special = [name for name in (y, weights, groups) if isinstance(name, str)]
    offered = tuple(
        name for name in schema.unfilled if name in (column_names(X) or ()) and name not in special
    )
    selection = Selection((*(schema.names or ()), *offered), schema.categories, by_type=offered)
    choices = Choices(known=schema)
    if not is_in_memory(X):
        return Announced(RowsToLearn.of(lazy_table(X, y, weights, groups, selection), choices))
    batch = read_batch(X, y, weights, selection, groups=groups)
    if batch.rows.names is None:
        return encoded(schema, batch)
    features = with_roles(batch, Roles(choices.survey(batch), choices))
    warn(features.reading_notes)
    # A batch would wait with the earlier ones, which is only for new levels.
    return features if features.unfilled == schema.unfilled else Chain((features,))
