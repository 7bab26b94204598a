"""From a command's options to the rows that it reads."""

import io
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from gausskit.cli import console
from gausskit.cli.outputs import check_output
from gausskit.cli.remedies import with_options
from gausskit.data.schema import Schema
from gausskit.io.advice import Message
from gausskit.io.columns.table_source import TableSource
from gausskit.io.file_columns import ColumnOptions, Placing, here, to_learn, to_learn_more, to_score
from gausskit.io.files import FileSource
from gausskit.io.tables import ReadOptions, TableFiles
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.headings import unmatched
from gausskit.io.tables.one_file import STDIN, can_be_reopened
from gausskit.messages import counted, distinct, word_list

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


_READ_OPTIONS = ("encoding", "sheet", "separator", "decimal", "header", "skip", "transpose")

_MOST_NAMED = 4
"""Columns named in the line that says which were used."""


class Data(NamedTuple):
    """The files, their features to reduce (here, or on a cluster), and any client of that cluster."""

    files: FileSource
    source: TableSource
    client: Any = None

    @property
    def messages(self) -> list[Message]:
        return [*self.files.messages, *self.source.messages]

    def labelling(self, schema: Schema) -> Schema:
        """With what a model remembers of how these files were read."""
        files = self.files
        return replace(schema, target=files.target, weights=files.weights, missing=files.table.missing)


@contextmanager
def reading(
    options: Namespace, target: str | None = None, schema: Schema | None = None, bar: bool = True
) -> Iterator[Data]:
    """Open the data, with the columns of a model's `schema` if given, and report on how it was read."""
    check_output(options.output, options.data)
    files = _files(options, target, schema)
    told = files.messages
    console.note(*with_options(options, told))
    with console.progress(bar) as files.progress, _cluster(options.scheduler) as (client, placed):
        if schema is None:
            columns = ColumnOptions(options.columns, options.exclude, options.categorical, options.id)
            source: TableSource = to_learn(files, columns, placed)
        else:
            source = (to_learn_more if options.command == "update" else to_score)(files, schema, placed)
        data = Data(files, source, client)
        yield data
    console.note(_used(source.schema) + ("" if schema is None else _ignored(files, source.schema)))
    console.note(*with_options(options, (message for message in data.messages if message not in told)))


@contextmanager
def _cluster(address: str | None) -> Iterator[tuple[Any, Placing]]:
    if address is None:
        yield None, here
        return
    try:
        from gausskit.io.cluster_files import ClusterFiles, connect
    except ImportError:
        raise ValueError("--scheduler needs Dask: install gausskit with its extra, [dask].") from None
    with connect(address) as client:
        if not client.nthreads():
            console.note("The cluster has no workers yet, so this waits for one.")
        yield client, ClusterFiles


def _used(schema: Schema) -> str:
    def kind(count: str, names: Sequence[Any]) -> str:
        return f"{count} ({word_list(names, repr, _MOST_NAMED)})" if names else count

    kinds = []
    if n_numbers := schema.n_columns - len(schema.categories):
        kinds.append(kind(f"{counted(n_numbers, 'column')} of numbers", schema.numbers or ()))
    if schema.categories:
        kinds.append(kind(counted(len(schema.categories), "category"), list(schema.categories)))
    return f"Used {' and '.join(kinds)}."


def _ignored(files: FileSource, schema: Schema) -> str:
    used = {*files.special, *files.headings.values(), *(schema.names or ())}
    others = [name for name in files.table.names if name not in used]
    return f" The model does not take {word_list(others, most=_MOST_NAMED)}." if others else ""


def read_options(
    encoding: str = "utf-8",
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip: int = 0,
    transpose: bool = False,
) -> ReadOptions:
    """The options as they were typed, checked."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding.") from None
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator must be one ASCII character, 'tab' or 'space', not {separator!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}.")
    number_format = NumberFormat(decimal, declared=True) if decimal else None
    return ReadOptions(encoding, sheet, separator, header, number_format, skip, transpose)


def _files(options: Namespace, target: str | None, schema: Schema | None) -> FileSource:
    table = _open(options, target, schema)
    weights = options.weights
    if schema is not None and target is not None and weights is None and schema.weights is not None:
        if unmatched([schema.weights], table.names):
            table.note(
                f"The model's rows were weighted by {schema.weights!r}. These lack it, so each counts once."
            )
        else:
            weights = schema.weights
            table.note(f"Rows are weighted by {weights!r}, as in the model.")
    return FileSource.of(table, target, weights, options.groups)


def _open(options: Namespace, target: str | None, schema: Schema | None) -> TableFiles:
    paths = [STDIN if path == "-" else path for path in options.data]
    settings = read_options(**{name: getattr(options, name) for name in _READ_OPTIONS})
    features = (options.columns if schema is None else schema.names) or ()
    sought = (target, options.weights, options.groups or None, *features)
    missing = distinct(schema.missing if schema else (), map(str.strip, options.missing))
    settings = replace(settings, missing=missing, sought=sought)
    table = TableFiles(paths, settings)
    if options.sheet is not None and not table.has_workbook:
        raise ValueError(f"--sheet applies to workbooks, and {paths[0]} is not one.")
    # A first row of numbers is a header after all, if they are the numbers that name the model's columns.
    names = None if schema is None else schema.names
    may_have_header = options.header is None and not table.has_header
    if names and not isinstance(names[0], str) and may_have_header and all(map(can_be_reopened, paths)):
        headed = TableFiles(paths, replace(settings, header=True))
        return headed if set(map(str, names)) <= set(headed.names) else table
    return table


def target_of(options: Namespace, schema: Schema) -> str:
    if (target := options.target or schema.target) is None:
        raise ValueError("The model does not record which column holds the classes. Give --target.")
    return target
