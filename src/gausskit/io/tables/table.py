"""One or more files read as one table."""

import copy
import io
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import polars as pl

from gausskit.core.messages import counted
from gausskit.io.output import discard_temporaries, temporaries
from gausskit.io.tables.cells import NumberFormat, as_text
from gausskit.io.tables.delimited import DelimitedText
from gausskit.io.tables.features import Stretch, choose_features
from gausskit.io.tables.names import find_names, quoted_list, unmatched
from gausskit.io.tables.parquet import Parquet
from gausskit.io.tables.reader import BATCH_BYTES, Cells, Options, Reader
from gausskit.io.tables.workbook import Workbook

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_HEAD_BYTES = 1 << 18


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table, with the columns in the order and spelling that were asked for."""

    numbers: pl.DataFrame  # Float64, null for a missing cell
    texts: pl.DataFrame  # String, null for an empty cell
    done: float  # the share of all input read so far


class Table:
    """CSV (also gzipped), Parquet or Excel files, read in order and as often as needed.

    `names` and `has_header` describe the first file. `notes` gathers what the user should know of how the
    files were read. A mistake in a file raises a ValueError that says where it is and how to mend it.
    """

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        *,
        encoding: str = "utf-8",
        sheet: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
    ) -> None:
        if not paths:
            raise ValueError("No data file was given.")
        options = _checked_options(encoding, sheet, separator, decimal, header)
        self._files = [_File(os.fspath(path), options) for path in paths]
        if sheet is not None and not any(isinstance(file.reader, Workbook) for file in self._files):
            raise ValueError(f"--sheet applies to workbooks, and {self._files[0].name} is not one.")
        self.names: tuple[str, ...] = self._files[0].reader.layout.names
        self.has_header: bool = self._files[0].reader.layout.has_header
        self.notes: list[str] = []
        self._is_part = False
        for file in self._files:
            prefix = f"{file.name}: " if len(paths) > 1 else ""
            self._add_notes(prefix + note for note in file.reader.layout.notes)
            if extra := unmatched(file.reader.layout.names, self.names):
                self._add_notes([f"{prefix}Left out {quoted_list(extra)}, which the first file lacks."])

    def features(self, exclude: Sequence[str] = ()) -> list[str]:
        """Return the columns that hold measurements, other than `exclude`, and note those left out."""
        excluded = {self._files[0].find([name])[0] for name in exclude}
        names = [name for position, name in enumerate(self.names) if position not in excluded]
        features: list[str] = []
        notes: list[str] = []
        if names:
            size = max(_HEAD_BYTES, 100 * len(names))
            heads = (head for file in self._files for head in file.stretches(names, size))
            if (head := next(heads, None)) is None:
                raise self._no_rows()
            features, notes = choose_features(head, self._survey, has_header=self.has_header)
        self._add_notes(notes)
        if not features:
            if len(self.names) == 1:
                notes.append("If it has more than one column, give --separator.")
            raise ValueError(" ".join([f"{self._files[0].name} has no columns of numbers to use.", *notes]))
        return features

    def read(self, numbers: Sequence[str], texts: Sequence[str] = ()) -> Iterator[Chunk]:
        """Yield the rows of all files in order. Each file's columns are found as by `match_name`."""
        # Look in every file first: a column that the last one lacks should not take an hour to show.
        positions = [(file.find(numbers), file.find(texts)) for file in self._files]
        total, before, empty = sum(file.size for file in self._files), 0, True
        for file, (number_columns, text_columns) in zip(self._files, positions):
            columns, skipped = sorted({*number_columns, *text_columns}), 0
            for batch in file.batches(columns, set(number_columns) - set(text_columns), BATCH_BYTES):
                empty, skipped = False, skipped + batch.skipped
                yield Chunk(
                    _frame(numbers, file.numbers(batch, number_columns)),
                    _frame(texts, [as_text(batch.columns[column]) for column in text_columns]),
                    (before + batch.done * file.size) / total,
                )
            before += file.size
            if skipped:
                self._add_notes([f"Skipped {counted(skipped, 'row')} of {file.name} with every cell empty."])
        if empty and not self._is_part:
            raise self._no_rows()

    def split(self) -> list["Table"]:
        """A table for each file. One of them may have no rows."""
        parts = [copy.copy(self) for _ in self._files]
        for part, file in zip(parts, self._files):
            part._files, part._is_part = [file], True
        return parts

    def _survey(self, names: Sequence[str]) -> Iterator[Stretch]:
        for file in self._files:
            present = []
            for name in names:
                with suppress(ValueError):  # a later file need not have a column that may go unused
                    file.find([name])
                    present.append(name)
            if present:
                for stretches in file.stretches(present, BATCH_BYTES):
                    yield from stretches

    def _add_notes(self, notes: Iterable[str]) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _no_rows(self) -> ValueError:
        return ValueError(f"{self._files[0].name} has column names but no data rows.")


class _File:
    """A reader with the name that the user knows it by, which starts each of its errors."""

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        path = os.path.abspath(name) if os.path.isfile(name) else self._spool()
        self.size = os.path.getsize(path)
        with open(path, "rb") as file:
            signature = file.read(5)
        self.reader: Reader
        with self._named_errors():
            if signature == b"PAR1\x15" or name.lower().endswith(".parquet"):
                self.reader = Parquet(path, options)
            elif signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                self.reader = Workbook(path, options)
            else:
                self.reader = DelimitedText(path, options)

    def find(self, names: Sequence[str]) -> list[int]:
        with self._named_errors():
            return find_names(names, self.reader.layout.names)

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
            raise ValueError(f"{self.name}, {place}: {self.reader.number_format.complaint(cell)}")
        return parsed

    def _spool(self) -> str:
        """Copy a pipe, which can be read only once, to a file that lasts as long as this object."""
        with open(self.name, "rb") as pipe, tempfile.NamedTemporaryFile(delete=False) as spool:
            temporaries.add(spool.name)
            weakref.finalize(self, discard_temporaries, spool.name)
            shutil.copyfileobj(pipe, spool)
        return spool.name

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            message = str(error)
            raise ValueError(f"{self.name}: {message[:1].lower()}{message[1:]}") from None


def _checked_options(
    encoding: str, sheet: str | None, separator: str | None, decimal: str | None, header: bool | None
) -> Options:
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
    return Options(encoding, sheet, separator, header, number_format)


def _frame(names: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, columns)))
