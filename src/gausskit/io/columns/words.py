"""What a column of text really holds, judged by its spellings and the number of rows that have each."""

import re
from collections.abc import Iterable, Mapping

type Counts = Mapping[str, int]

MISSING_MARKS = frozenset(
    ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "?", ".", "\\n")
)
"""In lower case. Among numbers, each stands for a missing one."""

_NUMERAL = re.compile(r"(?i)[+\-\u2212]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|true|false")
_CODE = re.compile(r"0[0-9]+")
_FRACTION = re.compile(r"[.,]\d*[1-9]")

QUANTITY = re.compile(
    r"""(?ix)
    [<>≤≥~$€£¥]\s?-?[\d.,]+ | -?[\d.,]+\s?[%€°-] | \([\d.,]+\) | -?inf(inity)?
    | -?\d+[.,]\d+\s?\D{0,6} | -?\d+\s\D{1,3} | -?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?"""
)
"""Numbers that need mending (<0.5, $3, 12%, 5.1 cm), for which an error serves better than a guess."""

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""(?ix)
    ( \d{{4}}[-/.年]\d\d?[-/.月]\d\d?日? | \d\d?(?P<mark>[-/.])\d\d?(?P=mark)(\d\d){{1,2}}
    | \d\d?[-\s]?{_MONTH}[-\s]?(\d\d){{1,2}} | {_MONTH}\s\d\d?,?\s\d{{4}} ) ([\sT:]\d.*)?
    | (\d\d:\d\d | \d\d?:\d\d:\d\d(\.\d+)? | \d\d?:\d\d(:\d\d)?\s?[ap]m)"""
)

_ROWS_PER_STRAY_WORD = 10
_MOST_STRAY_WORDS = 2
"""Words that come more often than one row in ten, and more than twice, are no slips."""

FEW_VALUES = 20
"""A scale of scores or bands, such as 2, 3, 4 and 'more', has no more values than this."""


def is_missing_mark(cell: str) -> bool:
    """Whether the cell would be missing in a column of numbers."""
    return cell.lower() in MISSING_MARKS


def holds_dates(counts: Counts) -> bool:
    values = _values(counts)
    return 2 * _rows(values, filter(_DATE.fullmatch, values)) > sum(values.values())


def holds_numbers(counts: Counts) -> bool:
    """Whether these are measurements, among which any word is a mistake."""
    values = _values(counts)
    total = sum(values.values())
    numerals = set(filter(_NUMERAL.fullmatch, values))
    quantities = set(filter(QUANTITY.fullmatch, values))
    if total - _rows(values, numerals) > max(total / _ROWS_PER_STRAY_WORD, _MOST_STRAY_WORDS):
        numerals -= {cell for cell in numerals if _CODE.fullmatch(cell)}  # among many words, 007 is one too
        is_scale = len(values) <= min(FEW_VALUES, total / 2)
        are_serials = len(values) - len(numerals | quantities) > FEW_VALUES
        if (is_scale or are_serials) and not has_fractions(values):
            return False
    numbers = numerals | quantities
    # Most rows may say "not detected", beside many different numbers.
    return 0 < total <= 2 * _rows(values, numbers) or len(values) < 2 * len(numbers)


def stray_cell(counts: Counts) -> str | None:
    """In a column that has the type of text but holds measurements, the cell that best shows the fault.

    Whole numbers alone were made text on purpose, if they are few or have zeros in front.
    """
    if not holds_numbers(counts):
        return None
    cells = [cell.strip() for cell in counts]
    if odd := [cell for cell in cells if not _NUMERAL.fullmatch(cell)]:
        return odd[0]
    are_codes = len(cells) <= FEW_VALUES or any(map(_CODE.fullmatch, cells))
    return None if are_codes and not has_fractions(counts) else cells[0]


def has_fractions(values: Counts) -> bool:
    fractions = filter(_FRACTION.search, values)
    return any(_NUMERAL.fullmatch(cell) or QUANTITY.fullmatch(cell) for cell in fractions)


def _values(counts: Counts) -> Counts:
    values: dict[str, int] = {}
    for spelling, count in counts.items():
        if not is_missing_mark(cell := spelling.strip()):
            values[cell] = values.get(cell, 0) + count
    return values


def _rows(counts: Counts, cells: Iterable[str]) -> int:
    return sum(counts[cell] for cell in cells)
