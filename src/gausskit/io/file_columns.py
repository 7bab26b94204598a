"""Which of a file's columns are read, and as what: by the user's word, a model's, or the one rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gausskit.data.categories import Category
from gausskit.data.schema import Schema
from gausskit.data.texts import Kind
from gausskit.io.advice import Message, Remedy
from gausskit.io.columns.roles import Choices
from gausskit.io.columns.rule import Role, is_suspect_name, may_identify
from gausskit.io.columns.selection import Selection, Table
from gausskit.io.columns.table_source import RowsToLearn, RowsToScore
from gausskit.io.files import FileSource
from gausskit.messages import listing, word_list

type Placing = Callable[[FileSource], Table]
"""Gives the table through which to read the files, such as one on a cluster."""


@dataclass(frozen=True)
class ColumnOptions:
    """Names as the user typed them."""

    columns: Sequence[str] | None = None
    """The features, which no rule then leaves out."""
    excluded: Sequence[str] = ()
    categorical: Sequence[str] = ()
    identifier: str | None = None


def here(files: FileSource) -> Table:
    return files


def to_learn(files: FileSource, options: ColumnOptions | None = None, placed: Placing = here) -> RowsToLearn:
    """The files as the features that their columns call for."""
    options = options or ColumnOptions()
    table = files.table
    categorical = table.matched(options.categorical)
    left_out = dict.fromkeys(table.matched(options.excluded), Role.EXCLUDED)
    asked = [name for name in table.matched(options.columns or ()) if name not in left_out]
    named = table.matched([] if options.identifier is None else [options.identifier])
    left_out |= dict.fromkeys(named, Role.IDENTIFIER)
    if files.group is not None:
        left_out.pop(files.group, None)  # it is no feature in any case
    _refuse_repeats([*files.special, *left_out, *asked, *(name for name in categorical if name not in asked)])
    if options.columns is None:
        left_out |= {
            name: Role.SAVED_INDEX
            for name in table.saved_index
            if name not in (*files.special, *left_out, *categorical)
        }
        names = [name for name in table.names if name not in left_out and name not in files.special]
    else:
        names = list(dict.fromkeys([*asked, *categorical]))

    if files.identifiers is not None:
        # The values of a column that is not read cannot bear out a doubtful name.
        sure = [name for name in files.identifiers if name in names or may_identify(name, by_name_alone=True)]
        files.identifiers = list(dict.fromkeys([*sure, *table.shared(named)]))

    kinds, counting = table.kinds([name for name in names if name not in categorical])
    if options.columns is None:
        left_out |= {name: Role.EMPTY for name, kind in kinds.items() if kind is None}
        # A later file must have every measurement, but need not have what may go unused.
        others = [name for name, kind in kinds.items() if kind is not Kind.NUMBERS or is_suspect_name(name)]
        shared = set(table.shared(others))
        left_out |= {name: Role.PARTIAL for name in others if name not in shared}
        names = [name for name in names if name not in left_out]
    coded = {name: Category(name) for name in names if kinds.get(name, Kind.TEXT) not in (Kind.NUMBERS, None)}
    files.categorical = categorical
    files.selecting(Selection(tuple(names), coded))

    counter = "1" if not table.has_header and "1" in counting else None
    unsuspected = [name for name in counting if name != counter and not is_suspect_name(name)]
    if unsuspected and options.columns is None:
        fact = f"Kept {word_list(unsuspected)}, which counts up like a row number"
        table.add_notes([Message(fact, Remedy.EXCLUDE)])
    return RowsToLearn.of(placed(files), Choices(left_out, {*asked, *categorical}, counter))


def to_score(files: FileSource, schema: Schema, placed: Placing = here) -> RowsToScore:
    """The files as a model's features."""
    _find_model_columns(files, schema)
    return RowsToScore.of(placed(files), schema)


def to_learn_more(files: FileSource, schema: Schema, placed: Placing = here) -> RowsToLearn | RowsToScore:
    """The same, with any new levels, and any of the model's unfilled columns that have values here."""
    if not (schema.categories or schema.unfilled):
        return to_score(files, schema, placed)
    _find_model_columns(files, schema)
    offered = files.table.shared([name for name in schema.unfilled if name not in files.special])
    kinds = {name: kind for name, kind in files.table.kinds(offered).by_name.items() if kind is not None}
    coded = {name: Category(name) for name, kind in kinds.items() if kind is not Kind.NUMBERS}
    files.selecting(Selection((*(schema.names or ()), *kinds), {**schema.categories, **coded}))
    return RowsToLearn.of(placed(files), Choices(known=schema))


def _find_model_columns(files: FileSource, schema: Schema) -> None:
    """By name or, if either side has no names, by position."""
    table = files.table
    names = schema.names
    if names is not None and (table.has_header or set(names) <= set(table.names)):
        headings = table.matched(list(map(str, names)))
        _refuse_repeats([*files.special, *headings])
    else:
        headings = _by_position(files, schema)
        table.note("Columns were matched to the model by position, for want of names.")
    files.headings = dict(zip(range(len(headings)) if names is None else names, headings, strict=True))
    files.selecting(Selection.of(schema))


def _by_position(files: FileSource, schema: Schema) -> list[str]:
    kinds = files.table.kinds([name for name in files.table.names if name not in files.special]).by_name
    unwanted = [] if schema.categories else [name for name in kinds if kinds[name] is not Kind.NUMBERS]
    found = to_learn(files, ColumnOptions(excluded=unwanted)).settled_schema().names or ()
    if len(found) != schema.n_columns:
        nameless = "The model's columns have no names" if schema.names is None else "The file has no header"
        raise ValueError(
            f"{nameless}, so columns go by position. But the model has {schema.n_columns} "
            f"and the file has {len(found)} that it could use."
        )
    return list(found)


def _refuse_repeats(names: Sequence[Any]) -> None:
    if len(set(names)) < len(names):
        twice = [name for name in dict.fromkeys(names) if names.count(name) > 1]
        raise ValueError(f"Each column can have one use, but {listing('column', twice)} is given two.")
