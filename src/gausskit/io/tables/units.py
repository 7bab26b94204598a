"""Rows under the header that give each column's unit or type, and are no data."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from gausskit.io.columns.words import QUANTITY
from gausskit.io.tables.header import Row, is_number_like, is_word

_MOST_ROWS = 3
"""A description, a unit and a type."""

_JUDGED_ROWS = 200
_JUDGED_COLUMNS = 60
"""More would only repeat the evidence."""

_TYPE = re.compile(
    r"""(?ix) [<\[(]? ( u?int(eger)?\d* | float\d* | [fi]\d\d | double | dbl | real | num(eric|ber)?
    | continuous | discrete | nominal | ordinal | ord | categor(y|ical) | factor | fct | str(ing)? | text
    | char(acter)? | chr | object | bool(ean)? | logical | lgl | date(time)? | class | meta ) [>\])]?"""
)
_BESIDE_A_NUMBER = re.compile(r"[^/\d]*\s\d+([.,]\d+)?")
"""Such as 'about 3', but not m2 or 'mg / 100 g'."""


def count_unit_rows(body: Sequence[Row]) -> int:
    """How many of the rows under the header are such."""
    count = 0
    while count < min(_MOST_ROWS, len(body) - 1) and _describes(body[count], body[count + 1 : _JUDGED_ROWS]):
        count += 1
    return count


def _describes(row: Row, below: Sequence[Row]) -> bool:
    """It has no number, nothing that its columns have, and types or else words above numbers."""
    if any(map(is_number_like, row)):
        return False
    columns = list(zip_longest(row, *below, fillvalue=""))
    del columns[_JUDGED_COLUMNS // 2 : -_JUDGED_COLUMNS // 2]
    worded = [(top, cells) for top, *cells in columns if is_word(top)]
    if not worded or any(top in cells for top, cells in worded):
        return False
    above_numbers = [top for top, cells in worded if _are_numbers(cells)]
    has_unit = any(not (QUANTITY.fullmatch(top) or _BESIDE_A_NUMBER.fullmatch(top)) for top in above_numbers)
    return has_unit or all(_TYPE.fullmatch(top) for top, _ in worded)


def _are_numbers(cells: Row) -> bool:
    return sum(map(is_number_like, cells)) > sum(map(is_word, cells))
