"""One file of any format, or one folder of Parquet files."""

import math
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import islice

import polars as pl

from gausskit.features.codes import as_number
from gausskit.io.advice import Message, ReadError, Remedy
from gausskit.io.columns.words import FEW_VALUES
from gausskit.io.output import OPEN_DESCRIPTORS, discard_temporaries, temporaries
from gausskit.io.tables.cells import as_text
from gausskit.io.tables.delimited import DelimitedText
from gausskit.io.tables.formats import opener_for
from gausskit.io.tables.headings import find_headings, unmatched
from gausskit.io.tables.kinds import Stretch
from gausskit.io.tables.reader import BATCH_BYTES, Cells, ReadOptions
from gausskit.io.tables.transposed import transposed
from gausskit.io.tables.workbook import read_workbook

STDIN = "/dev/stdin"

_SEARCHED_BATCHES = 16
"""For a row that has a column's name. A mistyped name must not wait for all of a long file."""


def can_be_reopened(name: str) -> bool:
    """On macOS, a file that is opened through a descriptor goes on from where the last reader stopped."""
    return (os.path.isfile(name) or os.path.isdir(name)) and not name.startswith(OPEN_DESCRIPTORS)


class TableFile:
    """A reader with the name that the user knows it by, which starts each of its errors."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name = name
        path = os.path.abspath(name) if can_be_reopened(name) else self._spool()
        self.size = max(os.path.getsize(path), 1)  # a folder may have none
        with self._named_errors():
            opener = opener_for(path, name)
            self.is_workbook = opener is read_workbook
            if options.skip and not (self.is_workbook or opener is DelimitedText):
                raise ValueError("it is neither text nor a workbook, so it has no lines to skip.")
            self.reader = opener(path, options)
            if options.transpose:
                self.reader = transposed(self.reader, options)
        words = frozenset(code.lower() for code in options.missing if as_number(code) is None)
        self._number_format = replace(self.reader.number_format, codes=words)

    def find(self, names: Sequence[str]) -> list[int]:
        with self._named_errors():
            return find_headings(names, self.reader.layout.names)

    def match(self, name: str) -> str:
        """The column that the user means by a name."""
        try:
            return self.reader.layout.names[self.find([name])[0]]
        except ReadError as error:
            if unmatched([name], self._row_names()):
                raise
            hint = Message(f"A row is called {name!r}, as if each column were a case", Remedy.TRANSPOSE)
            raise ReadError(*error.messages, hint) from None

    def _row_names(self) -> list[str]:
        names = list(self.reader.layout.set_aside)
        with suppress(ValueError):
            for batch in islice(self.reader.batches([0], set(), BATCH_BYTES), _SEARCHED_BATCHES):
                names += as_text(batch.columns[0]).drop_nulls().unique().to_list()
        return names

    def batches(self, columns: Sequence[int], numeric: set[int], size: int) -> Iterator[Cells]:
        with self._named_errors():
            yield from (batch for batch in self.reader.batches(columns, numeric, size) if batch.places)

    def stretches(self, names: Sequence[str], size: int) -> Iterator[list[Stretch]]:
        columns = self.find(names)
        for batch in self.batches(columns, set(columns), size):
            cells = [batch.columns[column] for column in columns]
            values = (column.to_numpy() for column in self._number_format.parse(cells))
            yield list(map(Stretch, names, cells, values, strict=True))

    def text(self, batch: Cells, column: int) -> pl.Series:
        """A column as text, where a code that has a value label is spelled as that."""
        cells = as_text(batch.columns[column])
        labels = self.reader.layout.value_labels.get(self.reader.layout.names[column])
        return cells.replace(labels) if labels else cells

    def numbers(self, batch: Cells, columns: Sequence[int], unchecked: Collection[int]) -> list[pl.Series]:
        """Return columns as finite numbers and nulls, or name the first cell that is neither."""
        parsed = self._number_format.parse([batch.columns[column] for column in columns])
        faults = []
        for index, values in enumerate(parsed):
            if columns[index] not in unchecked and not math.isfinite(values.sum()):  # the cheapest look
                parsed[index] = values.fill_nan(None)
                faults += [(row, columns[index]) for row in values.is_infinite().arg_true().head(1)]
        if faults:
            row, column = min(faults)
            place = f"{self.reader.unit} {batch.places[row]}, column {self.reader.layout.names[column]!r}"
            cell = as_text(batch.columns[column].slice(row, 1)).item()
            complaint = self._number_format.complaint(cell)
            if complaint.remedy is Remedy.CELL and batch.columns[column].n_unique() <= FEW_VALUES:
                complaint = complaint._replace(remedy=Remedy.CELL_AMONG_FEW)
            raise ReadError(complaint.after(f"{self.name}, {place}: "))
        return parsed

    def _spool(self) -> str:
        """Copy a pipe, which can be read only once, to a file that lasts as long as this object."""
        with (
            nullcontext(sys.stdin.buffer) if self.name == STDIN else open(self.name, "rb") as pipe,
            tempfile.NamedTemporaryFile(delete=False) as spool,
        ):
            temporaries.add(spool.name)
            weakref.finalize(self, discard_temporaries, spool.name)
            shutil.copyfileobj(pipe, spool)
        return spool.name

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            first, *rest = error.messages if isinstance(error, ReadError) else [Message(str(error))]
            fact = f"{self.name}: {first.fact[:1].lower()}{first.fact[1:]}"
            raise ReadError(Message(fact, first.remedy), *rest) from None
