"""Where the table starts in a grid of text cells, and what its columns are called."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low, mode

import polars as pl

from gausskit.data.texts import Kind
from gausskit.io.advice import Message, ReadError, Remedy
from gausskit.io.tables.header import Row, is_header, is_number_like, is_word, lacks_index_name
from gausskit.io.tables.units import count_unit_rows
from gausskit.messages import counted, word_list

_QUOTED_CELLS = 6
_QUOTED_TITLES = 3
"""Enough for the user to recognise the row, or the titles, that a message means."""


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    has_header: bool
    start: int  # how many rows lie above the data
    notes: tuple[Message, ...]
    header: tuple[str, ...] = ()  # in a grid, the cells from which the names were made
    set_aside: tuple[str, ...] = ()  # the first cell of each row that was skipped
    saved_index: tuple[str, ...] = ()  # the columns that the file itself says are row names
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # those that it says are categories or dates
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of the categories that have one
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, then by code
    has_nulls: bool = False  # whether the format has its own way to say that a cell of text is missing

    def frame(self, rows: Iterable[tuple[int, Row]], unit: str) -> tuple[pl.DataFrame, list[int]]:
        """Put numbered rows in a frame without the empty ones; return it with the numbers of its rows."""
        width = len(self.names)
        cells: Row = []
        numbers = []
        for number, row in rows:
            if not any(map(str.strip, row)):
                if width > 1:
                    continue
                row = [""]  # the only way for a table of one column to show a missing cell
            if len(row) < width or any(map(str.strip, row[width:])):
                found = f"{counted(len(row), 'cell')} ({word_list(row, most=_QUOTED_CELLS)})"
                raise ReadError(
                    Message(f"{unit} {number} has {found} but the table is {width} wide", Remedy.ROW)
                )
            cells += row[:width]
            numbers.append(number)
        columns = {str(index): cells[index::width] for index in range(width)}
        return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)), numbers


def find_layout(head: Sequence[Row], header: bool | None, to_transpose: bool = False) -> Layout:
    """Find the titles, the header and the first data row among the first rows of a file, already stripped.

    A table that is to be transposed has rows of words among its data, and its first row is its header.
    """
    positions = [position for position, row in enumerate(head) if any(row)]
    rows = [head[position] for position in positions]
    if not rows:
        raise ValueError("it is empty.")
    top = _count_titles(rows, to_transpose)
    first, *body = rows[top:]
    notes = []
    if top:
        titles = [" ".join(filter(None, row)) for row in rows[:top]]
        notes.append(Message(f"Skipped above the table: {word_list(titles, most=_QUOTED_TITLES)}."))

    header = True if to_transpose else header
    has_header = is_header(first, body) if header is None else header
    if has_header is None:
        cells = word_list(first, most=_QUOTED_CELLS)
        raise ReadError(Message(f"its first row ({cells}) mixes words and numbers", Remedy.HEADER_OR_NOT))
    n_units = count_unit_rows(body) if has_header and not to_transpose else 0
    for row in body[:n_units]:
        cells = word_list(filter(None, row), most=_QUOTED_CELLS)
        notes.append(Message(f"Skipped a row of units or types under the header: {cells}."))
    set_aside = tuple(row[0] for row in (*rows[:top], *body[:n_units]))
    body = body[n_units:]
    if has_header:
        if lacks_index_name(first, body):
            first = ["", *first]
            notes.append(Message("The header is one name short, so the first column is called 'unnamed 1'."))
        # Trailing separators add no column, and a row that is too long is an error, not a wider table.
        width = max(_extent(row) for row in [first, *body] if len(row) <= len(first))
        names, repeated = distinct_names(first[:width])
        if not to_transpose:
            notes += repeated
            if _has_labels_for_names(first, body):
                notes.append(
                    Message("The names repeat as labels do, as if each column were a case", Remedy.TRANSPOSE)
                )
        if header is None and any(map(is_number_like, first)):
            fact = "The numbers in the first row are read as column names"
            notes.append(Message(fact, Remedy.FIRST_ROW_AS_DATA))
    else:
        usual_length = mode(map(len, rows[top:]))
        width = max(_extent(row) for row in rows[top:] if len(row) <= usual_length)
        names = tuple(str(position + 1) for position in range(width))
        fact = "There is no header, so the columns are named by number from 1"
        notes.append(Message(fact, Remedy.FIRST_ROW_AS_NAMES) if header is None else Message(f"{fact}."))
    start = positions[top + n_units] + has_header
    if width == 1 and body:
        start = positions[top + n_units + has_header]
        if positions[-1] - start >= len(body) + (not has_header):
            notes.append(Message("The table has one column, so its empty rows are read as missing cells."))
    return Layout(names, has_header, start, tuple(notes), tuple(first[:width]), set_aside)


def distinct_names(header: Row) -> tuple[tuple[str, ...], list[Message]]:
    """Name the unnamed columns and number the repeated ones; return the names and a note on repeats."""
    given = [unicodedata.normalize("NFC", name.strip()) for name in header]
    taken = set(given)
    seen = Counter[str]()
    names = []
    renamed = []
    for position, name in enumerate(given):
        name = unique = name or f"unnamed {position + 1}"
        seen[name] += 1
        while seen[name] > 1 and unique in taken:
            unique = f"{unique} ({seen[name]})"
        if unique != name:
            renamed.append(unique)
        taken.add(unique)
        names.append(unique)
    notes = [Message(f"Repeated column names are numbered: {word_list(renamed)}.")] if renamed else []
    return tuple(names), notes


def _has_labels_for_names(header: Row, body: Sequence[Row]) -> bool:
    names = list(filter(None, header[1:]))
    row_names = {row[0] for row in body if is_word(row[0])}
    return 0 < len(set(names)) <= len(names) / 2 and len(row_names) == len(body)


def _extent(row: Row) -> int:
    return next((length for length in range(len(row), 0, -1) if row[length - 1]), 0)


def _count_titles(rows: Sequence[Row], to_transpose: bool) -> int:
    """Count the rows above the table: they fill fewer cells than its own rows do."""
    filled = [len(row) - row.count("") for row in rows]
    usual = max(median_low(filled), median_low(filled[len(rows) // 2 :]))
    if to_transpose:  # its corner may be empty
        return next(index for index, count in enumerate(filled) if count >= usual - 1)
    full = next(index for index, count in enumerate(filled) if count >= usual)
    if full == 0 or is_header(rows[full], rows[full + 1 :]):
        return full
    # The first full row is data, so above it come a header with gaps, or more data, and lone titles.
    for index, row in enumerate(rows[:full]):
        if filled[index] > 1 or not any(map(is_word, row)) or (not row[0] and _extent(row) == usual):
            return index
    return full
