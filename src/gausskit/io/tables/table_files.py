"""One or more files read as one table."""

import copy
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from gausskit.data.texts import Kind
from gausskit.io.advice import Message
from gausskit.io.tables.headings import unmatched
from gausskit.io.tables.kinds import Kinds, Stretch, find_kinds
from gausskit.io.tables.label_column import LabelColumn
from gausskit.io.tables.one_file import TableFile
from gausskit.io.tables.reader import BATCH_BYTES, ReadOptions
from gausskit.io.tables.totals import RunningTotals
from gausskit.messages import counted, word_list

_HEAD_BYTES = 1 << 18
_HEAD_BYTES_PER_COLUMN = 100
"""The head, from which columns get their kinds: quick to read, yet a dozen rows however wide the file."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table, with the columns in the order and spelling that were asked for."""

    numbers: pl.DataFrame  # Float64, null for a missing cell
    texts: pl.DataFrame  # String, null for an empty cell
    done: float  # the share of all input read so far
    file_name: str
    has_nulls: bool  # as in `Layout`

    @property
    def n_rows(self) -> int:
        return max(len(self.numbers), len(self.texts))


class TableFiles:
    """Files of any formats, read in order and as often as needed.

    `name`, `names` and `has_header` describe the first file. `notes` gathers what the user should know of how
    the files were read. A mistake in a file raises a ValueError that says where it is and how to mend it.
    """

    def __init__(self, paths: Sequence[str | os.PathLike[str]], options: ReadOptions | None = None) -> None:
        if not paths:
            raise ValueError("No data file was given.")
        self._files = [TableFile(os.fspath(path), options or ReadOptions()) for path in paths]
        self.missing = tuple(options.missing if options else ())
        self._layout = self._files[0].reader.layout
        self.name = self._files[0].name
        self.names = self._layout.names
        self.has_header = self._layout.has_header
        self.notes: list[Message] = []
        self.is_for_a_glance = False
        self._is_part = False
        for file in self._files:
            prefix = f"{file.name}: " if len(paths) > 1 else ""
            self.add_notes(note.after(prefix) for note in file.reader.layout.notes)
            if extra := unmatched(file.reader.layout.names, self.names):
                self.note(f"{prefix}Left out {word_list(extra)}, which the first file lacks.")

    @property
    def has_workbook(self) -> bool:
        return any(file.is_workbook for file in self._files)

    def note(self, sentence: str) -> None:
        self.add_notes([Message(sentence)])

    def matched(self, wanted: Sequence[str]) -> list[str]:
        """Each of these names as the first file spells it."""
        known = set(self.names)
        return [name if name in known else self._files[0].match(name) for name in wanted]

    def shared(self, names: Sequence[str]) -> list[str]:
        """Those of these columns that every file has."""
        lacking = {name for file in self._files for name in unmatched(names, file.reader.layout.names)}
        return [name for name in names if name not in lacking]

    @property
    def saved_index(self) -> list[str]:
        saved = {name for file in self._files for name in file.reader.layout.saved_index}
        return [name for name in self.names if name in saved]

    def declared_kind(self, name: str) -> Kind | None:
        return self._layout.kinds.get(name)

    def order(self, name: str) -> tuple[str, ...]:
        return self._layout.orders.get(name, ())

    def kinds(self, names: Sequence[str]) -> Kinds:
        """What the first file declares of each column, or else what its cells show."""
        undeclared = [name for name in names if name not in self._layout.kinds]
        found = find_kinds(self._head(undeclared) if undeclared else [], self._follow)
        return found._replace(
            by_name={name: self.declared_kind(name) or found.by_name[name] for name in names}
        )

    def for_a_glance(self) -> TableFiles:
        """The same table in short chunks, and with notes of its own."""
        short = copy.copy(self)
        short.is_for_a_glance = True
        short.notes = []
        return short

    def label_column(self, target: str) -> LabelColumn:
        return LabelColumn(target, self._files)

    def read(
        self, numbers: Sequence[str], texts: Sequence[str] = (), unchecked: Collection[str] = ()
    ) -> Iterator[Chunk]:
        """Yield the rows of all files in order. Each file's columns are found as by `match_name`.

        Among the `unchecked` numbers, any other cell is infinite, where elsewhere it is an error.
        """
        checked = [position for position, name in enumerate(numbers) if name not in unchecked]
        # Look in every file first: a column that the last one lacks should not take an hour to show.
        positions = [(file.find(numbers), file.find(texts)) for file in self._files]
        total = sum(file.size for file in self._files)
        size = self._head_bytes if self.is_for_a_glance else BATCH_BYTES
        before = 0
        empty = True
        for file, (number_columns, text_columns) in zip(self._files, positions, strict=True):
            columns = sorted({*number_columns, *text_columns})
            lenient = set(number_columns) - {number_columns[position] for position in checked}
            skipped = 0
            totals = RunningTotals()
            for batch in file.batches(columns, set(number_columns) - set(text_columns), size):
                empty = False
                skipped += batch.skipped
                values = _frame(numbers, file.numbers(batch, number_columns, lenient))
                words = _frame(texts, [file.text(batch, column) for column in text_columns])
                if totals.end_with_total(values[:, checked] if lenient else values):
                    self.note(
                        f"Skipped {file.reader.unit} {batch.places[-1]} of {file.name}: it holds totals."
                    )
                    values = values[:-1]
                    words = words[:-1]
                done = (before + batch.done * file.size) / total
                yield Chunk(values, words, done, file.name, file.reader.layout.has_nulls)
            before += file.size
            if skipped:
                self.note(f"Skipped {counted(skipped, 'row')} of {file.name} with every cell empty.")
        if empty and not self._is_part:
            raise self._no_rows()

    def split(self) -> list[TableFiles]:
        """A table for each file. One of them may have no rows."""
        parts = [copy.copy(self) for _ in self._files]
        for part, file in zip(parts, self._files, strict=True):
            part._files = [file]
            part._is_part = True
        return parts

    @property
    def _head_bytes(self) -> int:
        return max(_HEAD_BYTES, _HEAD_BYTES_PER_COLUMN * len(self.names))

    def _head(self, names: Sequence[str]) -> list[Stretch]:
        for file in self._files:
            for head in file.stretches(names, self._head_bytes):
                return head
        raise self._no_rows()

    def _follow(self, names: Sequence[str]) -> Iterator[Stretch]:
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
        return ValueError(f"{self.name} has column names but no data rows.")


def _frame(names: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(names, columns, strict=True)))
