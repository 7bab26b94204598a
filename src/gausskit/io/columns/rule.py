"""The one rule for a column's role."""

import re
from enum import Enum
from functools import cache
from typing import Any

from gausskit.data.categories import MOST_LEVELS
from gausskit.data.texts import Kind
from gausskit.io.columns.survey import Profile, Steps
from gausskit.io.columns.words import holds_dates


class Role(Enum):
    """What a column is to a model. All but the first two say why it is left out."""

    NUMBER = "numbers"
    CATEGORY = "a category"
    EXCLUDED = "as asked"
    SAVED_INDEX = "the index that pandas saved"
    ROW_NUMBER = "row numbers"
    IDENTIFIER = "identifiers"
    RECODING = "the target under other names"
    TEXT = "mostly distinct text"
    CROWDED = f"over {MOST_LEVELS:,} levels"
    DATES = "dates or times"
    PARTIAL = "not in every file"
    EMPTY = "no values"


_NUMBER_WORD = r"(no|nr|num|number|#)\.?"
_PERSON = r"subject|subj|patient|participant"
_CASE = r"speaker|donor|individual|animal|mouse|rat"
_PIECE = r"sample|specimen"

_SAVED_INDEX = r"unnamed 1|Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1"
_INDEX = r"(?i:index|idx)"
_IDENTIFIER = (
    rf"(?i:(.*[\W_])?(id|rowid)|id[\W_].*|row[\W_]?names?|{_PERSON}"
    rf"|({_PERSON}|{_CASE}|{_PIECE}|case|record)[\W_]?(id|code|{_NUMBER_WORD}))"
    r"|.*[a-z](Id|ID)|.*[序编編][号號]"
)
_NUMBERED_CASE = rf"(?i:{_CASE})"
_NUMBERED_PIECE = rf"(?i:{_PIECE})"
"""These name a category where they hold words (cat, urine), and an identifier where they hold S1, S2."""
_COUNTER = (
    rf"(?i:(.*[\W_])?{_NUMBER_WORD}|(row|sample|record)[\W_]?(index|idx|n[a-z]*)|[n№][°º]?"
    rf"|s\.?no?\.?|row|obs|observation|case|record|serial|{_PIECE})"
)
_CODE = r"(?i:.*(code|coded|enc|label|class|target|num|numeric|idx|index))"
"""Under any other name, a number that is fixed by the class, such as a dose, decides it, with a warning."""
_SUSPECT = "|".join((_IDENTIFIER, _COUNTER, _SAVED_INDEX, _INDEX, _NUMBERED_CASE, _CODE))

_LEAST_IDENTIFIERS = 3
"""Two different values may be a flag, such as has_id."""

_LEAST_STEPS = 2
_LEAST_CLASS_STEPS = 6
"""Fewer rows count up by chance too often, and more so when each class may start again."""

_LEAST_MATCHING_ROWS = 10
"""Beyond one for each class. A yes/no column matches the labels of so many by chance once in 1,000 times."""

_MOST_DISTINCT = {Kind.TEXT: (0.5, 4), Kind.CATEGORICAL: (0.9, 20)}
"""The different values that a category may have: this share of its cells or, however short the table, this
number. A categorical type is believed unless nearly all differ, as when R has made a factor of names."""


@cache
def _suspect_names() -> re.Pattern[str]:
    return re.compile(_SUSPECT)


def is_suspect_name(name: Any) -> bool:
    """Whether whole numbers under this name might number the rows, or the classes."""
    return isinstance(name, str) and bool(_suspect_names().fullmatch(name))


def may_identify(name: Any, by_name_alone: bool = False) -> bool:
    """Whether a column of this name may be an identifier. Some names show it only beside their values."""
    pattern = _IDENTIFIER if by_name_alone else f"{_IDENTIFIER}|{_NUMBERED_CASE}|{_NUMBERED_PIECE}"
    return isinstance(name, str) and bool(re.fullmatch(pattern, name))


def role_of(name: Any, profile: Profile, may_count: bool = False) -> Role:
    """`may_count` marks a column that has no name to show that it is a counter."""
    name = name if isinstance(name, str) else ""
    if profile.kind is Kind.NUMBERS:
        return _role_of_numbers(name, profile, may_count)
    if profile.kind is Kind.DATES or (profile.kind is Kind.TEXT and holds_dates(profile.counts)):
        return Role.DATES
    if not profile.counts:
        return Role.EMPTY
    if _identifies(name, profile):
        return Role.IDENTIFIER
    if _recodes_target(profile):
        return Role.RECODING
    if profile.overflows:
        return Role.TEXT if profile.kind is Kind.TEXT else Role.CROWDED
    share, least = _MOST_DISTINCT[profile.kind]
    return Role.TEXT if profile.n_distinct > max(share * profile.n_values, least) else Role.CATEGORY


def is_settled(role: Role, profile: Profile) -> bool:
    """Whether no later row could change the role, or the levels."""
    return role in (Role.IDENTIFIER, Role.DATES) or (profile.overflows and profile.kind is not Kind.NUMBERS)


def _role_of_numbers(name: str, profile: Profile, may_count: bool) -> Role:
    if profile.is_whole and profile.counts:
        if _identifies(name, profile):
            return Role.IDENTIFIER
        is_index = re.fullmatch(_INDEX, name) and profile.n_distinct == profile.n_values
        is_counter = (may_count or re.fullmatch(_COUNTER, name)) and _counts_up(profile)
        if re.fullmatch(_SAVED_INDEX, name) or is_index or is_counter:
            return Role.ROW_NUMBER
        if re.fullmatch(_CODE, name) and _recodes_target(profile):
            return Role.RECODING
    return Role.NUMBER


def _identifies(name: str, profile: Profile) -> bool:
    if profile.n_distinct < _LEAST_IDENTIFIERS:
        return False
    is_piece = re.fullmatch(_NUMBERED_PIECE, name) and profile.kind is not Kind.NUMBERS
    if is_piece or re.fullmatch(_NUMBERED_CASE, name):
        return all(any(map(str.isdigit, spelling)) for spelling in profile.counts)
    return bool(re.fullmatch(_IDENTIFIER, name))


def _counts_up(profile: Profile) -> bool:
    """It always rises, or mostly by one, wherever it may start again."""

    def shown_by(steps: Steps, least: int) -> bool:
        return steps.total >= least and (steps.rising == steps.total or steps.by_one > steps.total / 2)

    return shown_by(profile.steps, _LEAST_STEPS) or shown_by(profile.class_steps, _LEAST_CLASS_STEPS)


def _recodes_target(profile: Profile) -> bool:
    if not profile.pairs:
        return False
    values, labels = map(set, zip(*profile.pairs, strict=True))
    is_one_to_one = len(values) == len(labels) == len(profile.pairs)
    return is_one_to_one and len(labels) > 1 and profile.n_values >= len(labels) + _LEAST_MATCHING_ROWS
