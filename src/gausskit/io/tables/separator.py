"""Finding the character that separates the cells of a text file."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from statistics import mode

from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.header import is_number_like
from gausskit.io.tables.reader import ReadOptions

_USUAL = "\t;|,"
"""In order of preference, as a comma is the likeliest to turn up inside cells."""

_JUDGED_LINES = 100
"""Enough to outnumber any titles above the table."""

_COUNTED_ROWS = 10
_COUNTED_CELLS = 50
"""A corner of the table is enough to tell which separator leaves numbers whole."""

_LEAST_COLUMNS = 2
_LEAST_SPACED_COLUMNS = 3
"""Two words on every line may well be one column of names."""


def find_separator(lines: Sequence[str], options: ReadOptions) -> str:
    """The separator that gives the most rows of one length, and then the most numbers."""
    lines = [line.strip("\n") for line in lines if line.strip()][:_JUDGED_LINES]
    if not lines or _is_one_column(lines, options):
        return "\t"
    merits = {separator: _merit(lines, separator) for separator in _USUAL}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) or not any(_merit(lines, " ")) else " "


def _is_one_column(lines: Sequence[str], options: ReadOptions) -> bool:
    """One column of decimal commas would split in two, but for its header."""
    first, *rest = lines
    declared_comma = options.number_format == NumberFormat(",", declared=True)
    one_number_a_line = all(is_number_like(line.strip()) and line.count(",") <= 1 for line in rest)
    return bool(rest) and one_number_a_line and (declared_comma or "," not in first)


def _merit(lines: Sequence[str], separator: str) -> tuple[int, int]:
    rows = []
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append(row)
    length = mode([len(row) for row in reversed(rows)] or [0])
    if length < (_LEAST_SPACED_COLUMNS if separator == " " else _LEAST_COLUMNS):
        return 0, 0
    usual = [row for row in rows if len(row) == length]
    cells = (cell.strip() for row in usual[-_COUNTED_ROWS:] for cell in row[:_COUNTED_CELLS])
    return len(usual), sum(map(is_number_like, cells))
