"""The role of each column of a file, when the user has not said."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gausskit.data.schema import Role, Schema
from gausskit.io.advice import Message, Remedy
from gausskit.io.tables.cells import as_text
from gausskit.messages import word_list

_SAVED_INDEX = re.compile(r"unnamed 1|Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1")
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|rowid)|id[\W_].*|(sample|subject|patient)id|row[\W_]?names?)|.*[a-z](Id|ID)|.*[序编編][号號]"
)
_INDEX = re.compile(r"(?i)index|idx")
_COUNTER = re.compile(
    r"(?i)(.*[\W_])?(no|nr|num|number|#)\.?|(row|sample|record)[\W_]?(index|idx|n[a-z]*)|[n№][°º]?"
    r"|s\.?no?\.?|row|obs|observation|case|record|serial|sample|specimen|subject|patient|participant"
)
# Numbers that need mending (<0.5, $3, 12%, 5.1 cm): an error serves better than a column left out.
_QUANTITY = r"""(?ix)^(
    [<>≤≥~$€£¥]\s?-?[\d.,]+ | -?[\d.,]+\s?[%€°-] | \([\d.,]+\) | -?inf(inity)?
    | -?\d+[.,]\d+\s?\D{0,6} | -?\d+\s\D{1,3} | -?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?
)$"""

_LEAST_IDENTIFIERS = 3
"""Two different values may be a flag, such as has_id."""

_LEAST_COUNTED_ROWS = 3
"""Fewer rows count up by chance too often."""

_ROWS_PER_STRAY_WORD = 10
"""Words that come more often than this are no slips, and among them 007 is a code and not a number."""


class Stretch(NamedTuple):
    """Some consecutive cells of one column."""

    name: str
    cells: pl.Series
    values: np.ndarray  # NaN where a cell is missing, infinite where it is no number
    starts_file: bool


Survey = Callable[[Sequence[str]], Iterator[Stretch]]


def find_roles(head: Iterable[Stretch], survey: Survey, *, has_header: bool) -> tuple[Schema, list[Message]]:
    """The role of each column, and notes on those that are not plainly measurements.

    Most columns show what they are in the `head` of the file. `survey` follows the rest to its end.
    """
    roles: dict[str, Role] = {}
    unsettled = []
    counting = []
    for name, cells, values, _ in head:
        roles[name] = role_of(cells, values)
        if roles[name] is not Role.NUMBER:
            if as_text(cells).filter(np.isinf(values)).n_unique() <= 1:  # empty so far, or "not measured"
                unsettled.append(name)
        elif _IDENTIFIER.fullmatch(name) and _could_identify(values):
            roles[name] = Role.IDENTIFIER
        elif (values == values.round()).all():
            from_start = _counts_from_start(values)
            if _SAVED_INDEX.fullmatch(name) or (_INDEX.fullmatch(name) and len(set(values)) == len(values)):
                roles[name] = Role.ROW_NUMBER
            elif _COUNTER.fullmatch(name) if has_header else (name == "1" and from_start):
                roles[name] = Role.ROW_NUMBER
                unsettled.append(name)
            elif from_start:
                counting.append(name)
    _settle(roles, unsettled, survey)

    schema = Schema(tuple(roles), tuple(roles.values()))
    facts = [role.note(names) for role in Role if role is not Role.NUMBER and (names := schema.having(role))]
    if counting:
        facts.append(f"Kept {word_list(counting)}, which counts up like a row number")
    return schema, [Message(fact, Remedy.COLUMNS) for fact in facts]


def _counts_from_start(values: np.ndarray) -> bool:
    return len(values) >= _LEAST_COUNTED_ROWS and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _could_identify(values: np.ndarray) -> bool:
    """Whole numbers, and too many different ones to be a flag."""
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) >= min(_LEAST_IDENTIFIERS, len(values)) and bool(
        (distinct == distinct.round()).all()
    )


def role_of(cells: pl.Series, values: np.ndarray) -> Role:
    """A column holds numbers if at least half of the cells that are not missing do."""
    numbers = int(np.isfinite(values).sum())
    words = int(np.isinf(values).sum())
    if words > len(values) // _ROWS_PER_STRAY_WORD:
        codes = int(as_text(cells).str.contains(r"^0[0-9]+$").sum())
        numbers -= codes
        words += codes
    if words > numbers:
        quantities = int(as_text(cells).filter(np.isinf(values)).str.contains(_QUANTITY).sum())
        return Role.TEXT if words - quantities > numbers + quantities else Role.NUMBER
    return Role.NUMBER if numbers else Role.EMPTY


def _settle(roles: dict[str, Role], names: Sequence[str], survey: Survey) -> None:
    """Read on, to see whether numbers turn up in empty columns and whether counters keep counting."""
    last: dict[str, float] = {}
    for name, cells, values, starts_file in survey(names):
        if roles[name] is Role.ROW_NUMBER:
            with np.errstate(invalid="ignore"):
                rises = np.diff(values, prepend=-1 if starts_file else last[name]) > 0
            if not (rises & (values == values.round())).all():
                roles[name] = Role.NUMBER
            last[name] = values[-1]
        elif roles[name] is Role.EMPTY or (roles[name] is Role.TEXT and np.isfinite(values).any()):
            roles[name] = role_of(cells, values)
        if roles[name] is Role.NUMBER and all(roles[other] is Role.NUMBER for other in names):
            return
