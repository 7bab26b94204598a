"""One file of any format."""

import math
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

import polars as pl

from gausskit.io.advice import Message, ReadError
from gausskit.io.output import OPEN_DESCRIPTORS, discard_temporaries, temporaries
from gausskit.io.tables.cells import as_text
from gausskit.io.tables.delimited import DelimitedText
from gausskit.io.tables.headings import find_headings
from gausskit.io.tables.parquet import Parquet
from gausskit.io.tables.reader import Cells, Reader, ReadOptions
from gausskit.io.tables.roles import Stretch
from gausskit.io.tables.workbook import Workbook

STDIN = "/dev/stdin"

_PARQUET_SIGNATURE = b"PAR1\x15"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def can_be_reopened(name: str) -> bool:
    """On macOS, a file that is opened through a descriptor goes on from where the last reader stopped."""
    return os.path.isfile(name) and not name.startswith(OPEN_DESCRIPTORS)


class TableFile:
    """A reader with the name that the user knows it by, which starts each of its errors."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name = name
        path = os.path.abspath(name) if can_be_reopened(name) else self._spool()
        self.size = os.path.getsize(path)
        with open(path, "rb") as file:
            signature = file.read(len(_PARQUET_SIGNATURE))
        self.reader: Reader
        with self._named_errors():
            if signature == _PARQUET_SIGNATURE or name.lower().endswith(".parquet"):
                self.reader = Parquet(path, options)
            elif signature.startswith(_WORKBOOK_SIGNATURES):
                self.reader = Workbook(path, options)
            else:
                self.reader = DelimitedText(path, options)

    def find(self, names: Sequence[str]) -> list[int]:
        with self._named_errors():
            return find_headings(names, self.reader.layout.names)

    def batches(self, columns: Sequence[int], numeric: set[int], size: int) -> Iterator[Cells]:
        with self._named_errors():
            yield from (batch for batch in self.reader.batches(columns, numeric, size) if batch.places)

    def stretches(self, names: Sequence[str], size: int) -> Iterator[list[Stretch]]:
        columns = self.find(names)
        for index, batch in enumerate(self.batches(columns, set(columns), size)):
            cells = [batch.columns[column] for column in columns]
            values = (column.to_numpy() for column in self.reader.number_format.parse(cells))
            yield list(map(partial(Stretch, starts_file=index == 0), names, cells, values))

    def numbers(self, batch: Cells, columns: Sequence[int]) -> list[pl.Series]:
        """Return columns as finite numbers and nulls, or name the first cell that is neither."""
        parsed = self.reader.number_format.parse([batch.columns[column] for column in columns])
        faults = []
        for index, values in enumerate(parsed):
            if not math.isfinite(values.sum()):  # the cheapest look at every cell
                parsed[index] = values.fill_nan(None)
                faults += [(row, columns[index]) for row in values.is_infinite().arg_true().head(1)]
        if faults:
            row, column = min(faults)
            place = f"{self.reader.unit} {batch.places[row]}, column {self.reader.layout.names[column]!r}"
            cell = as_text(batch.columns[column].slice(row, 1)).item()
            raise ReadError(self.reader.number_format.complaint(cell).after(f"{self.name}, {place}: "))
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
