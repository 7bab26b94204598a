"""From a command's options to the rows that it reads."""

import errno
import io
import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from gausskit.cli import console
from gausskit.cli.remedies import with_options
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.io.files import FileSource
from gausskit.io.tables import ReadOptions, TableFiles
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.headings import unmatched
from gausskit.io.tables.one_file import STDIN, can_be_reopened

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Data(NamedTuple):
    """The files, the source to reduce (they, or they on a cluster), and any client of that cluster."""

    files: FileSource
    source: Source
    client: Any = None


@contextmanager
def reading(
    options: Namespace, target: str | None = None, schema: Schema | None = None, bar: bool = True
) -> Iterator[Data]:
    """Open the data, with the columns of a model's `schema` if given, and report on how it was read."""
    check_output(options.output, options.data)
    files = _files(options, target, schema)
    told = files.messages
    console.note(*with_options(told))
    with console.progress(bar) as files.progress:
        if options.scheduler is None:
            yield Data(files, files)
        else:
            try:
                from gausskit.io.cluster_files import ClusterFiles, connect
            except ImportError:
                raise ValueError("--scheduler needs Dask: install gausskit with its extra, [dask].") from None
            with connect(options.scheduler) as client:
                if not client.nthreads():
                    console.note("The cluster has no workers yet, so this waits for one.")
                yield Data(files, ClusterFiles(files), client)
    console.note(*with_options(message for message in files.messages if message not in told))


def read_options(
    encoding: str = "utf-8",
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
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
    return ReadOptions(encoding, sheet, separator, header, number_format)


def _files(options: Namespace, target: str | None, schema: Schema | None) -> FileSource:
    table = _open(options, schema)
    weights = options.weights
    if schema is None:
        return FileSource.of(table, target, weights, options.columns)
    if target is not None and weights is None and schema.weights is not None:
        if unmatched([schema.weights], table.names):
            table.note(
                f"The model's rows were weighted by {schema.weights!r}. These lack it, so each counts once."
            )
        else:
            weights = schema.weights
            table.note(f"Rows are weighted by {weights!r}, as in the model.")
    return FileSource.of(table, target, weights, _model_columns(table, schema, [target, weights]))


def _open(options: Namespace, schema: Schema | None) -> TableFiles:
    paths = [STDIN if path == "-" else path for path in options.data]
    settings = read_options(
        options.encoding, options.sheet, options.separator, options.decimal, options.header
    )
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


def _model_columns(table: TableFiles, schema: Schema, others: Sequence[str | None]) -> Sequence[Any]:
    """The model's columns by name or, if either side has no names, by position."""
    names = schema.names
    if names is not None and (table.has_header or set(names) <= set(table.names)):
        return names
    columns = table.measurements([name for name in others if name is not None])
    if len(columns) != schema.n_columns:
        nameless = "The model's columns have no names" if names is None else "The file has no header"
        raise ValueError(
            f"{nameless}, so columns go by position. But the model has {schema.n_columns} "
            f"and the file has {len(columns)} that hold numbers."
        )
    table.note("Columns were matched to the model by position, for want of names.")
    return columns


def target_of(options: Namespace, schema: Schema) -> str:
    if (target := options.target or schema.target) is None:
        raise ValueError("The model does not record which column holds the classes. Give --target.")
    return target


def check_output(output: str | None, inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, an output that has no folder or would replace an input."""
    if output is None:
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", output)
    if os.path.isfile(output) and any(os.path.exists(p) and os.path.samefile(output, p) for p in inputs):
        raise ValueError(f"{output} is also an input, and would be overwritten. Give another name to -o.")
