"""CSV and its kin, plain or gzipped.

The text is cut into blocks of whole lines. polars parses a block in which every line is one full row; the
csv module, which is slower but reports each row as it was written, parses any other.
"""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from statistics import mode
from typing import TextIO

import numpy as np
import polars as pl

from gausskit.io.advice import Message
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.header import Row
from gausskit.io.tables.layout import find_layout
from gausskit.io.tables.reader import Cells, Reader, ReadOptions
from gausskit.io.tables.separator import find_separator
from gausskit.io.tables.text_file import BYTE_ORDER_MARK, open_text

_PIECE = 1 << 16
"""Characters. So small a piece is decoded within the cache, several times faster than a whole block."""

_HEAD_LINES = 20
"""Read beyond the first piece, which may not reach past the header of a wide file."""

_JUDGED_CELLS = 200
"""In each row, for the decimal mark. A wide file shows it well before its last column."""

_LONGEST_CELL = 2**24
"""Characters. An open quote would otherwise take the rest of the file into memory."""

_QUOTED_OR_BLANKS = re.compile(
    r"""((?<![^ \t\n])"(?:[^"]|"")*+")|(^[ \t]++|[ \t]++$)|[ \t]++""", re.MULTILINE
)


class DelimitedText(Reader):
    unit = "line"

    def __init__(self, path: str, options: ReadOptions) -> None:
        self._path = path
        self._encoding = options.encoding
        with open_text(self._path, self._encoding) as (text, _):
            _allow_long_cells()
            n_skipped = sum(1 for _ in islice(text, options.skip))
            lines = [*text.readlines(_PIECE), *islice(text, _HEAD_LINES)] or [""]
            lines[0] = lines[0].removeprefix(BYTE_ORDER_MARK)
            if "\0" in lines[0]:
                raise UnicodeError
            if hint := re.fullmatch(r'"?sep=(.)"?\n', lines[0]):  # Excel's way to name the separator
                lines[0] = "\n"
            self._separator = options.separator or (hint[1] if hint else find_separator(lines, options))
            lines = io.StringIO(self._single_spaced("".join(lines))).readlines()
            numbered = list(self._rows(lines, text, first_line=1 + n_skipped))
        head = [[cell.strip() for cell in row] for _, row in numbered]
        self.layout = find_layout(head, options.header, options.transpose)
        start = self.layout.start
        self._lines_above = numbered[start][0] - 1 if start < len(head) else None
        self.number_format = options.number_format or NumberFormat.detect(
            chain.from_iterable(row[:_JUDGED_CELLS] for row in head[start:]),
            semicolons=self._separator == ";",
        )
        if self.number_format == NumberFormat(",", declared=False):
            note = Message("Commas in numbers are read as decimal marks.")
            self.layout = replace(self.layout, notes=(*self.layout.notes, note))
        # Trailing separators give lines more fields than the table has columns.
        self._fields = max(len(self.layout.names), mode([len(row) for row in head[start:]] or [0]))

    def batches(self, columns: Sequence[int], numeric: Collection[int], size: int) -> Iterator[Cells]:
        if self._lines_above is None:
            return
        typed = set(numeric)
        with open_text(self._path, self._encoding) as (text, file):
            total = os.fstat(file.fileno()).st_size
            line = 1 + sum(1 for _ in islice(text, self._lines_above))
            for block in _blocks(text, size):
                data = block.removeprefix(BYTE_ORDER_MARK.encode())
                if self._separator == " ":
                    data = self._single_spaced(data.decode()).encode() if b'"' in data else _rejoined(data)
                count = _count(data, "\n")
                places: Sequence[int] = range(line, line + count)
                frame = self._parse_regular(data, count, typed)
                skipped = 0
                if frame is None:
                    rows = list(self._rows(io.StringIO(data.decode()).readlines(), text, first_line=line))
                    frame, places = self.layout.frame(rows, self.unit)
                    skipped = sum(len(row) > 1 for _, row in rows) - len(places) if frame.width > 1 else 0
                    last_line, last_row = rows[-1]  # a quoted cell may have run on beyond the block
                    count = last_line + 1 + "".join(last_row).count("\n") - line
                line += count
                series = frame.get_columns()
                yield Cells(
                    {column: series[column] for column in columns}, places, file.tell() / total, skipped
                )

    def quoting(self, column: int, places: Sequence[int]) -> set[bool]:
        separator = re.escape(self._separator)
        cell = re.compile(rf' *(?:(")(?:[^"]|"")*" *?|[^{separator}]*)(?:{separator}|$)')
        wanted = set(places)
        found: set[bool] = set()
        with open_text(self._path, self._encoding) as (text, _):
            for number, line in enumerate(islice(text, places[-1]), 1):
                if number in wanted:
                    quotes = cell.findall(self._single_spaced(line.strip("\n").removeprefix(BYTE_ORDER_MARK)))
                    found.update(map(bool, quotes[column : column + 1]))
        return found

    def _single_spaced(self, text: str) -> str:
        """Where spaces separate cells, any run of spaces and tabs outside quotes is one separator."""
        if self._separator != " ":
            return text
        return _QUOTED_OR_BLANKS.sub(lambda found: found[1] or ("" if found[2] else " "), text)

    def _rows(self, lines: Sequence[str], rest: Iterable[str], first_line: int) -> Iterator[tuple[int, Row]]:
        """Yield the rows that start in `lines` with their line numbers; the last may go on into `rest`."""
        source = chain(lines, rest)
        taken: list[str] = []

        def taking() -> Iterator[str]:
            for line in source:
                taken.append(line)
                yield line

        _allow_long_cells()
        reader = self._reader(taking())
        number = first_line
        while number < first_line + len(lines):
            try:
                row = next(reader)
            except csv.Error:
                row = self._padded_row(chain(list(taken), taking()), number)
            yield number, row
            number += len(taken)
            taken.clear()

    def _padded_row(self, lines: Iterable[str], number: int) -> Row:
        """A row that is not valid CSV as it stands may only have spaces after its closing quotes."""
        padding = re.compile(rf'" +(?={re.escape(self._separator)}|$)')
        try:
            return next(self._reader(padding.sub('"', line) for line in lines))
        except csv.Error:
            raise ValueError(
                f"line {number} has a quoted cell that is not closed where the cell ends; "
                'close it, and write a quote inside it as "".'
            ) from None

    def _reader(self, lines: Iterable[str]) -> Iterator[Row]:
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)

    def _parse_regular(self, data: bytes, lines: int, typed: set[int]) -> pl.DataFrame | None:
        """Parse a block with polars, if each of its lines is one full row that is not empty."""
        last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
        if b'"' in data and (b' "' in data or last_line.count(b'"') % 2):
            return None
        frame = self._read_csv(data, typed)
        if frame is None and typed and (frame := self._read_csv(data, set())) is not None:
            # Columns with NA, TRUE or padding are left as text from here on, to spare the failed try.
            for column in list(typed):
                cells = frame.to_series(column)
                if self.number_format.plain_values(cells).null_count() > cells.null_count():
                    typed.remove(column)
        if frame is None or frame.height != lines:
            return None
        series = frame.get_columns()
        width = len(self.layout.names)
        # polars fills a short row with nulls, so only the separators can tell it from a full one.
        separators = lines * (self._fields - 1)
        if series[-1].has_nulls() and _count_outside_text(data, frame, self._separator) != separators:
            return None
        if not all(_is_blank(column).all() for column in series[width:]) or _has_empty_row(series):
            return None
        return frame

    def _read_csv(self, data: bytes, typed: Collection[int]) -> pl.DataFrame | None:
        comma = bool(typed) and self.number_format.decimal == ","
        schema = {str(index): pl.Float64 if index in typed else pl.String for index in range(self._fields)}
        with suppress(pl.exceptions.PolarsError):
            # The line in front stops polars from taking a first cell such as x^2 for compressed data.
            frame = pl.read_csv(
                b"\n" + data,
                skip_lines=1,
                has_header=False,
                schema=schema,
                separator=self._separator,
                decimal_comma=comma,
            )
            # Told of decimal commas, polars still reads 1.234 as a fraction.
            if not (comma and _count_outside_text(data, frame, ".")):
                return frame
        return None


def _allow_long_cells() -> None:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))


def _rejoined(data: bytes) -> bytes:
    """`_single_spaced`, at far less cost, for a block without quotes."""
    return b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))


def _blocks(text: TextIO, size: int) -> Iterator[bytes]:
    """Yield whole lines as UTF-8, about `size` bytes at a time, without the blank lines that end the file."""
    pieces: list[bytes] = []
    while piece := text.read(_PIECE) + text.readline():
        pieces.append(piece.encode())
        last_line = piece[piece.rfind("\n", 0, -1) + 1 :]
        if sum(map(len, pieces)) >= size and last_line.endswith("\n") and not last_line.isspace():
            yield b"".join(pieces)
            pieces.clear()
    rest = b"".join(pieces) + b"\n"
    if not rest.isspace():
        yield rest[: rest.index(b"\n", len(rest.rstrip())) + 1]


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))  # 6x bytes.count's speed


def _count_outside_text(data: bytes, frame: pl.DataFrame, character: str) -> int:
    texts = [column for column in frame if column.dtype == pl.String]
    inside = pl.concat(texts).str.count_matches(character, literal=True).sum() if texts else 0
    return _count(data, character) - int(inside)


def _is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()


def _has_empty_row(columns: Sequence[pl.Series]) -> bool:
    empty = _is_blank(columns[0])
    for column in columns[1:]:
        if not empty.any():
            break
        empty &= _is_blank(column)
    return bool(empty.any())
