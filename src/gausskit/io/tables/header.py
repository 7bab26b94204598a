"""Whether a row of text cells names the columns of those below it."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from gausskit.io.tables.cells import INVALID, NumberFormat

Row = list[str]

# Loose on purpose: it tells names from numbers before the decimal mark is known.
_NUMBER_LIKE = re.compile(r"(?i)[+\-\u2212]?([.,]?\d[\d.,]*(e[+-]?\d+)?|inf(inity)?)|true|false")

_JUDGED_ROWS = 200
_JUDGED_COLUMNS = 30
"""At each side, where labels and identifiers stand. More would only repeat the evidence."""

_LEAST_MONOTONIC_STEPS = 6
"""Seven numbers come in order by chance once in 2,520 times."""

_EVEN_SPACING = 1e-6
"""Steps between names such as 0.1, 0.2 and 0.3 differ only by rounding."""

_LEAST_COMPARED_CELLS = 5
"""Fewer cells do not show what a column's values are like."""

_FEW_WHOLE_NUMBERS = 0.1
"""A whole number is out of place above a column in which a smaller share are whole."""


def is_number_like(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not is_number_like(cell) and NumberFormat().value(cell) == INVALID


def lacks_index_name(header: Row, body: Sequence[Row]) -> bool:
    """Whether each row starts with a name or label that the header leaves out, as R's write.table does."""
    if any(len(row) != len(header) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    row_names = {row[0] for row in body}
    if len(row_names) < len(body):  # a repeated number may be half of a decimal comma
        return not any(map(is_number_like, row_names))
    return not any(is_number_like(name) and not name.isdigit() for name in row_names)


def is_header(first: Row, body: Sequence[Row]) -> bool | None:
    """Whether `first` names the columns of `body`; None if it might as well be data with a stray word."""
    if not body:
        return not any(map(is_number_like, first))
    if lacks_index_name(first, body):
        first = ["", *first]
    columns = list(zip_longest(first, *body[:_JUDGED_ROWS], fillvalue=""))
    del columns[_JUDGED_COLUMNS:-_JUDGED_COLUMNS]

    words = 0  # words that stand above numbers
    numbers: list[tuple[str, Row]] = []  # numbers, each with the numbers below it
    known_labels = 0  # words that are also among the text below them
    new_labels = 0
    for top, *below in columns:
        texts = list(filter(is_word, below))
        values = list(filter(is_number_like, below))
        if len(texts) > len(values):
            known_labels += top in texts
            new_labels += bool(top) and top not in texts and len(set(texts)) <= len(texts) / 2
        elif is_number_like(top):
            numbers.append((top, values))
        elif values:
            words += is_word(top)

    if words > len(numbers):
        return True
    if known_labels and (numbers or known_labels >= new_labels):  # answers y and n may be under the name y
        return False
    if not numbers:
        return any(map(is_word, first)) or any(map(str.isalpha, first))
    signs = bool(words or not first[0]) + bool(new_labels) + _signs_of_numeric_names(numbers)
    if signs > 1:
        return True
    return None if words else False


def _signs_of_numeric_names(columns: Sequence[tuple[str, Row]]) -> int:
    """Names such as wavelengths or years come in order, and are unlike the values below them."""
    tops = [_value(top) for top, _ in columns]
    if len(set(tops)) < len(tops):
        return -1
    steps = [after - before for before, after in pairwise(tops)]
    evenly_spaced = len(steps) > 1 and math.isclose(min(steps), max(steps), rel_tol=_EVEN_SPACING)
    monotonic = len(steps) >= _LEAST_MONOTONIC_STEPS and (min(steps) > 0 or max(steps) < 0)
    in_order = evenly_spaced or monotonic or tops == [0, 1]
    mostly_unlike = sum(_is_unlike(top, cells) for top, cells in columns) > len(columns) / 2
    return in_order + mostly_unlike


def _is_unlike(top: str, cells: Row) -> bool:
    if len(cells) < _LEAST_COMPARED_CELLS:
        return False
    values = [_value(cell) for cell in cells]
    span = max(values) - min(values)
    only_whole = top.isdigit() and sum(map(str.isdigit, cells)) / len(cells) < _FEW_WHOLE_NUMBERS
    return only_whole or not min(values) - span <= _value(top) <= max(values) + span


def _value(cell: str) -> float:
    return NumberFormat().value(cell) or 0.0
