"""One or more files read as one table."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from gausskit.data.schema import Role
from gausskit.io.advice import Message, ReadError, Remedy
from gausskit.io.saved_index import index_note
from gausskit.io.tables.cells import as_text
from gausskit.io.tables.headings import unmatched
from gausskit.io.tables.label_column import LabelColumn
from gausskit.io.tables.one_file import TableFile
from gausskit.io.tables.reader import BATCH_BYTES, ReadOptions
from gausskit.io.tables.roles import Stretch, find_roles
from gausskit.io.tables.totals import RunningTotals
from gausskit.io.tables.workbook import Workbook
from gausskit.messages import counted, word_list

_HEAD_BYTES = 1 << 18
_HEAD_BYTES_PER_COLUMN = 100
"""The head, from which columns get their roles: quick to read, yet a dozen rows however wide the file."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table, with the columns in the order and spelling that were asked for."""

    numbers: pl.DataFrame  # Float64, null for a missing cell
    texts: pl.DataFrame  # String, null for an empty cell
    done: float  # the share of all input read so far
    file_name: str


class TableFiles:
    """CSV (also gzipped), Parquet or Excel files, read in order and as often as needed.

    `names` and `has_header` describe the first file. `measurements` finds the `unfilled` columns, which
    have no values. `notes` gathers what the user should know of how the files were read. A mistake in a file
    raises a ValueError that says where it is and how to mend it.
    """

    def __init__(self, paths: Sequence[str | os.PathLike[str]], options: ReadOptions | None = None) -> None:
        if not paths:
            raise ValueError("No data file was given.")
        self._files = [TableFile(os.fspath(path), options or ReadOptions()) for path in paths]
        self.names: tuple[str, ...] = self._files[0].reader.layout.names
        self.has_header: bool = self._files[0].reader.layout.has_header
        self.notes: list[Message] = []
        self.unfilled: tuple[str, ...] = ()
        self._is_part = False
        for file in self._files:
            prefix = f"{file.name}: " if len(paths) > 1 else ""
            self.add_notes(note.after(prefix) for note in file.reader.layout.notes)
            if extra := unmatched(file.reader.layout.names, self.names):
                self.note(f"{prefix}Left out {word_list(extra)}, which the first file lacks.")

    @property
    def has_workbook(self) -> bool:
        return any(isinstance(file.reader, Workbook) for file in self._files)

    def note(self, sentence: str) -> None:
        self.add_notes([Message(sentence)])

    def measurements(self, exclude: Sequence[str] = ()) -> list[str]:
        """Return the columns that hold measurements, other than `exclude`, and note those left out."""
        excluded = {self._files[0].find([name])[0] for name in exclude}
        names = [name for position, name in enumerate(self.names) if position not in excluded]
        saved = {name for file in self._files for name in file.reader.layout.saved_index}
        if index := [name for name in names if name in saved]:
            self.add_notes([Message(index_note(index), Remedy.COLUMNS)])
            names = [name for name in names if name not in saved]
        notes: list[Message] = []
        if names:
            schema, notes = find_roles(self._head(names), self._survey, has_header=self.has_header)
            self.add_notes(notes)
            self.unfilled = tuple(schema.having(Role.EMPTY))
            if numbers := schema.having(Role.NUMBER):
                return numbers
        if len(self.names) == 1:
            notes.append(Message("If it has more than one column", Remedy.SEPARATOR))
        raise ReadError(Message(f"{self._files[0].name} has no columns of numbers to use."), *notes)

    def holding_numbers(self, names: Sequence[str]) -> list[str]:
        """Those of these columns that every file has, and that hold measurements."""
        for file in self._files:
            names = [name for name in names if not unmatched([name], file.reader.layout.names)]
        if not names:
            return []
        schema, _ = find_roles(self._head(names), self._survey, has_header=self.has_header)
        return schema.having(Role.NUMBER)

    def label_column(self, target: str) -> LabelColumn:
        return LabelColumn(target, self._files)

    def read(self, numbers: Sequence[str], texts: Sequence[str] = ()) -> Iterator[Chunk]:
        """Yield the rows of all files in order. Each file's columns are found as by `match_name`."""
        # Look in every file first: a column that the last one lacks should not take an hour to show.
        positions = [(file.find(numbers), file.find(texts)) for file in self._files]
        total = sum(file.size for file in self._files)
        before = 0
        empty = True
        for file, (number_columns, text_columns) in zip(self._files, positions, strict=True):
            columns = sorted({*number_columns, *text_columns})
            skipped = 0
            totals = RunningTotals()
            for batch in file.batches(columns, set(number_columns) - set(text_columns), BATCH_BYTES):
                empty = False
                skipped += batch.skipped
                values = _frame(numbers, file.numbers(batch, number_columns))
                words = _frame(texts, [as_text(batch.columns[column]) for column in text_columns])
                if totals.end_with_total(values):
                    self.note(
                        f"Skipped {file.reader.unit} {batch.places[-1]} of {file.name}: it holds totals."
                    )
                    values = values[:-1]
                    words = words[:-1]
                yield Chunk(values, words, (before + batch.done * file.size) / total, file.name)
            before += file.size
            if skipped:
                self.note(f"Skipped {counted(skipped, 'row')} of {file.name} with every cell empty.")
        if empty and not self._is_part:
            raise self._no_rows()

    def split(self) -> list["TableFiles"]:
        """A table for each file. One of them may have no rows."""
        parts = [copy.copy(self) for _ in self._files]
        for part, file in zip(parts, self._files, strict=True):
            part._files = [file]
            part._is_part = True
        return parts

    def _head(self, names: Sequence[str]) -> list[Stretch]:
        size = max(_HEAD_BYTES, _HEAD_BYTES_PER_COLUMN * len(names))
        for file in self._files:
            for head in file.stretches(names, size):
                return head
        raise self._no_rows()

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

    def add_notes(self, notes: Iterable[Message]) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _no_rows(self) -> ValueError:
        return ValueError(f"{self._files[0].name} has column names but no data rows.")


def _frame(names: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
