"""Where the table starts in a grid of text cells, and what its columns are called."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median_low, mode

import polars as pl

from gausskit.core.messages import counted
from gausskit.io.tables.cells import INVALID, NumberFormat
from gausskit.io.tables.names import quoted_list

Row = list[str]

# Loose on purpose: it tells names from numbers before the decimal mark is known.
_NUMBER_LIKE = re.compile(r"(?i)[+\-\u2212]?([.,]?\d[\d.,]*(e[+-]?\d+)?|inf(inity)?)|true|false")
_JUDGED_ROWS = 200
_JUDGED_COLUMNS = 30  # at each side


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    has_header: bool
    start: int  # how many rows lie above the data
    notes: tuple[str, ...]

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
                raise ValueError(
                    f"{unit} {number} has {counted(len(row), 'cell')} ({quoted_list(row, limit=6)}) "
                    f"but the table is {width} wide; mend or delete it, or check --separator."
                )
            cells += row[:width]
            numbers.append(number)
        columns = {str(index): cells[index::width] for index in range(width)}
        return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)), numbers


def find_layout(head: Sequence[Row], header: bool | None) -> Layout:
    """Find the titles, the header and the first data row among the first rows of a file, already stripped."""
    positions = [position for position, row in enumerate(head) if any(row)]
    rows = [head[position] for position in positions]
    if not rows:
        raise ValueError("it is empty.")
    top = _count_titles(rows)
    first, body = rows[top], rows[top + 1 :]
    notes = []
    if top:
        titles = [" ".join(filter(None, row)) for row in rows[:top]]
        notes.append(f"Skipped above the table: {quoted_list(titles, limit=3)}.")

    has_header = _is_header(first, body) if header is None else header
    if has_header is None:
        raise ValueError(
            f"its first row ({quoted_list(first, limit=6)}) mixes words and numbers; "
            "say whether it holds column names with --header or --no-header."
        )
    if has_header:
        if _lacks_index_name(first, body):
            first = ["", *first]
            notes.append("The header is one name short, so the first column is read as row names.")
        # Trailing separators add no column, and a row that is too long is an error, not a wider table.
        width = max(_extent(row) for row in [first, *body] if len(row) <= len(first))
        names, repeated = distinct_names(first[:width])
        notes += repeated
        if header is None and any(map(is_number_like, first)):
            notes.append(
                "The numbers in the first row are read as column names; --no-header makes them data."
            )
    else:
        usual_length = mode(map(len, rows[top:]))
        width = max(_extent(row) for row in rows[top:] if len(row) <= usual_length)
        names = tuple(str(position + 1) for position in range(width))
        advice = "; --header reads the first row as names" if header is None else ""
        notes.append(f"There is no header, so the columns are named by number from 1{advice}.")
    start = positions[top] + has_header
    if width == 1 and body:
        start = positions[top + has_header]
        if positions[-1] - start >= len(body) + (not has_header):
            notes.append("The table has one column, so its empty rows are read as missing cells.")
    return Layout(names, has_header, start, tuple(notes))


def distinct_names(header: Row) -> tuple[tuple[str, ...], list[str]]:
    """Name the unnamed columns and number the repeated ones; return the names and a note on repeats."""
    given = [unicodedata.normalize("NFC", name.strip()) for name in header]
    taken, seen = set(given), Counter[str]()
    names, renamed = [], []
    for position, name in enumerate(given):
        name = unique = name or f"unnamed {position + 1}"
        seen[name] += 1
        while seen[name] > 1 and unique in taken:
            unique = f"{unique} ({seen[name]})"
        if unique != name:
            renamed.append(unique)
        taken.add(unique)
        names.append(unique)
    return tuple(names), [f"Repeated column names are numbered: {quoted_list(renamed)}."] if renamed else []


def is_number_like(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return not is_number_like(cell) and NumberFormat().value(cell) == INVALID


def _extent(row: Row) -> int:
    return next((length for length in range(len(row), 0, -1) if row[length - 1]), 0)


def _count_titles(rows: Sequence[Row]) -> int:
    """Count the rows above the table: they fill fewer cells than its own rows do."""
    filled = [len(row) - row.count("") for row in rows]
    usual = max(median_low(filled), median_low(filled[len(rows) // 2 :]))
    full = next(index for index, count in enumerate(filled) if count >= usual)
    if full == 0 or _is_header(rows[full], rows[full + 1 :]):
        return full
    # The first full row is data, so above it come a header with gaps, or more data, and lone titles.
    for index, row in enumerate(rows[:full]):
        if filled[index] > 1 or not any(map(_is_word, row)) or (not row[0] and _extent(row) == usual):
            return index
    return full


def _lacks_index_name(header: Row, body: Sequence[Row]) -> bool:
    """Whether each row starts with a row name that the header leaves out, as R's write.table does."""
    row_names = {row[0] for row in body if len(row) == len(header) + 1}
    fractions = any(is_number_like(name) and not name.isdigit() for name in row_names)
    return len(row_names) == len(body) and not fractions and any(row[-1] for row in body)


def _is_header(first: Row, body: Sequence[Row]) -> bool | None:
    """Whether `first` names the columns of `body`; None if it might as well be data with a stray word."""
    if not body:
        return not any(map(is_number_like, first))
    if _lacks_index_name(first, body):
        first = ["", *first]
    columns = list(zip_longest(first, *body[:_JUDGED_ROWS], fillvalue=""))
    if len(columns) > 2 * _JUDGED_COLUMNS:
        del columns[_JUDGED_COLUMNS:-_JUDGED_COLUMNS]

    words = 0  # words that stand above numbers
    numbers: list[tuple[str, Row]] = []  # numbers, each with the numbers below it
    known_label = new_label = False
    for top, *below in columns:
        texts, values = list(filter(_is_word, below)), list(filter(is_number_like, below))
        if len(texts) > len(values):
            known_label |= top in texts
            new_label |= bool(top) and top not in texts and len(set(texts)) <= len(texts) / 2
        elif is_number_like(top):
            numbers.append((top, values))
        elif values:
            words += _is_word(top)

    if words > len(numbers):
        return True
    if known_label:
        return False
    if not numbers:
        return any(map(_is_word, first)) or any(map(str.isalpha, first))
    signs = bool(words or not first[0]) + new_label + _signs_of_numeric_names(numbers)
    return True if signs > 1 else None if words else False


def _signs_of_numeric_names(columns: Sequence[tuple[str, Row]]) -> int:
    """Names such as wavelengths or years come in order, and are unlike the values below them."""
    value = NumberFormat().value
    tops = [value(top) or 0.0 for top, _ in columns]
    if len(set(tops)) < len(tops):
        return -1
    steps = [after - before for before, after in pairwise(tops)]
    evenly_spaced = len(steps) > 1 and math.isclose(min(steps), max(steps), rel_tol=1e-6)
    monotonic = len(steps) > 5 and (min(steps) > 0 or max(steps) < 0)
    unlike = 0
    for top, (spelling, cells) in zip(tops, columns):
        if len(cells) >= 5:
            values = [value(cell) or 0.0 for cell in cells]
            low, high = min(values), max(values)
            only_whole = spelling.isdigit() and sum(map(str.isdigit, cells)) < len(cells) / 10
            unlike += only_whole or not low - (high - low) <= top <= high + (high - low)
    return (evenly_spaced or monotonic or tops == [0, 1]) + (unlike > len(columns) / 2)
