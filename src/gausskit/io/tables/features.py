"""Which columns are features, when the user has not said."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
import polars as pl

from gausskit.io.tables.cells import as_text
from gausskit.io.tables.names import quoted_list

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


class Stretch(NamedTuple):
    """Some consecutive cells of one column."""

    name: str
    cells: pl.Series
    values: np.ndarray  # NaN where a cell is missing, infinite where it is no number
    starts_file: bool


Survey = Callable[[Sequence[str]], Iterator[Stretch]]


class _Kind(Enum):
    """What a column holds. The values end the sentence of a note."""

    NUMBERS = ""
    TEXT = "text, not numbers"
    NOTHING = "no values"
    ROW_NUMBERS = "row numbers"
    IDENTIFIERS = "identifiers"


def choose_features(
    head: Iterable[Stretch], survey: Survey, *, has_header: bool
) -> tuple[list[str], list[str]]:
    """Return the columns that hold measurements, and notes on the others.

    Most columns show what they are in the `head` of the file. `survey` follows the rest to its end.
    """
    kinds: dict[str, _Kind] = {}
    unsettled, counting = [], []
    for name, cells, values, _ in head:
        kinds[name] = _kind(cells, values)
        if kinds[name] is not _Kind.NUMBERS:
            if as_text(cells).filter(np.isinf(values)).n_unique() <= 1:  # empty so far, or "not measured"
                unsettled.append(name)
        elif _IDENTIFIER.fullmatch(name) and _could_identify(values):
            kinds[name] = _Kind.IDENTIFIERS
        elif (values == values.round()).all():
            from_start = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
            if _SAVED_INDEX.fullmatch(name) or (_INDEX.fullmatch(name) and len(set(values)) == len(values)):
                kinds[name] = _Kind.ROW_NUMBERS
            elif _COUNTER.fullmatch(name) if has_header else (name == "1" and from_start):
                kinds[name] = _Kind.ROW_NUMBERS
                unsettled.append(name)
            elif from_start:
                counting.append(name)
    _settle(kinds, unsettled, survey)

    notes = []
    for kind in (_Kind.ROW_NUMBERS, _Kind.IDENTIFIERS, _Kind.TEXT, _Kind.NOTHING):
        if names := [name for name in kinds if kinds[name] is kind]:
            notes.append(f"Left out {quoted_list(names)}: {kind.value} (--columns overrides this).")
    if counting:
        notes.append(
            f"Kept {quoted_list(counting)}, which counts up like a row number (--columns overrides this)."
        )
    return [name for name in kinds if kinds[name] is _Kind.NUMBERS], notes


def _could_identify(values: np.ndarray) -> bool:
    """Whole numbers, and too many different ones to be a flag such as has_id."""
    distinct = np.unique(values[~np.isnan(values)])
    return len(distinct) >= min(3, len(values)) and bool((distinct == distinct.round()).all())


def _kind(cells: pl.Series, values: np.ndarray) -> _Kind:
    """A column holds numbers if at least half of the cells that are not missing do."""
    numbers, words = int(np.isfinite(values).sum()), int(np.isinf(values).sum())
    if words > len(values) // 10:  # among many words, 007 is a code
        codes = int(as_text(cells).str.contains(r"^0[0-9]+$").sum())
        numbers, words = numbers - codes, words + codes
    if words > numbers:
        quantities = int(as_text(cells).filter(np.isinf(values)).str.contains(_QUANTITY).sum())
        return _Kind.TEXT if words - quantities > numbers + quantities else _Kind.NUMBERS
    return _Kind.NUMBERS if numbers else _Kind.NOTHING


def _settle(kinds: dict[str, _Kind], names: Sequence[str], survey: Survey) -> None:
    """Read on, to see whether numbers turn up in empty columns and whether counters keep counting."""
    last: dict[str, float] = {}
    for name, cells, values, starts_file in survey(names):
        if kinds[name] is _Kind.ROW_NUMBERS:
            with np.errstate(invalid="ignore"):
                rises = np.diff(values, prepend=-1 if starts_file else last[name]) > 0
            if not (rises & (values == values.round())).all():
                kinds[name] = _Kind.NUMBERS
            last[name] = values[-1]
        elif kinds[name] is _Kind.NOTHING or (kinds[name] is _Kind.TEXT and np.isfinite(values).any()):
            kinds[name] = _kind(cells, values)
        if kinds[name] is _Kind.NUMBERS and all(kinds[other] is _Kind.NUMBERS for other in names):
            return
