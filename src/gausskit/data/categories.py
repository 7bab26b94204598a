"""Categories, their levels, and the indicators that stand for them among the features.

An indicator's name knows its category, so whatever has named columns knows which of them belong together.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gausskit.caching import Caching
from gausskit.types import Indices, Mask, Names

MOST_LEVELS = 1000
"""Each level is a row and a column of every covariance. With more, a column is nearly always a name."""

_WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_DIGITS = re.compile(r"([0-9]{1,18})")


def level_key(spelling: str) -> str:
    """What the spellings of one level share."""
    return unicodedata.normalize("NFC", tidied(spelling)).casefold()


@dataclass(frozen=True)
class Category(Caching):
    """A column, and the levels that have had rows."""

    name: Any
    levels: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    """The order that the user declared, if any, which also places the levels that are yet to come."""

    @cached_property
    def _places(self) -> dict[str, int]:
        return {level_key(level): place for place, level in enumerate(self.levels)}

    def __contains__(self, spelling: str) -> bool:
        return level_key(spelling) in self._places

    def places(self, spellings: Iterable[str]) -> Indices:
        """Where each spelling is among the levels, or -1."""
        return np.array([self._places.get(level_key(each), -1) for each in spellings], np.int16)

    def including(self, spellings: Iterable[str], order: tuple[str, ...] = ()) -> Category:
        """The category with these levels too. Each keeps the first spelling that it was given."""
        added: dict[str, str] = {}
        for spelling in spellings:
            if spelling not in self:
                added.setdefault(level_key(spelling), tidied(spelling))
        if not added:
            return self
        if len(self.levels) + len(added) > MOST_LEVELS:
            raise too_many_levels(self.name)
        order = self.order or order
        ranks = {level_key(level): rank for rank, level in enumerate(order)}
        levels = sorted([*self.levels, *added.values()], key=natural_order)
        levels.sort(key=lambda level: ranks.get(level_key(level), len(order)))
        return Category(self.name, tuple(levels), order)

    @property
    def indicators(self) -> tuple[Indicator, ...]:
        return tuple(Indicator(self, level) for level in self.levels)


def too_many_levels(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} has over {MOST_LEVELS:,} levels, the most that a category can have. "
        "Leave it out, or join its rare levels."
    )


def tidied(spelling: str) -> str:
    """pandas writes the code 1 as 1.0 once its column has a gap."""
    text = spelling.strip()
    return text[:-2] if text.endswith(".0") and _WHOLE_WITH_POINT.fullmatch(text) else text


def natural_order(level: str) -> tuple[Any, ...]:
    """Numbers by their size, and then words, with 'dose 5' before 'dose 10'."""
    key = level_key(level)
    pieces = [int(piece) if index % 2 else piece for index, piece in enumerate(_DIGITS.split(key))]
    return float(key) if _PLAIN_NUMBER.fullmatch(key) else math.inf, pieces, key


class Indicator(str):
    """The name, such as site=marsh, of the feature that is 1 in the rows of one level, and otherwise 0."""

    category: Category
    level: str

    def __new__(cls, category: Category, level: str) -> Self:
        name = super().__new__(cls, f"{category.name}={level}")
        name.category = category
        name.level = level
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return Indicator, (self.category, self.level)


def column_of(feature: Any) -> Any:
    """The name of the user's column that a feature comes from."""
    return feature.category.name if isinstance(feature, Indicator) else feature


def plain_names(names: Names) -> Names:
    """The names as mere text, which is how users get them."""
    return names and tuple(str(name) if isinstance(name, Indicator) else name for name in names)


def whole_categories(names: tuple[Any, ...]) -> tuple[Any, ...]:
    """The names, where those of a category are mere text unless all of them are there, in their order."""
    broken = set()
    for column, positions in indicator_groups(names).items():
        if names[positions[0] : positions[-1] + 1] != names[positions[0]].category.indicators:
            broken.add(column)
    return tuple(str(name) if column_of(name) in broken else name for name in names)


def indicator_groups(names: Names) -> dict[Any, Indices]:
    """The positions of each category's indicators, by the name of its column."""
    if names is None or Indicator not in set(map(type, names)):
        return {}
    groups: dict[Any, list[int]] = {}
    for position, name in enumerate(names):
        if isinstance(name, Indicator):
            groups.setdefault(name.category.name, []).append(position)
    return {column: np.array(positions) for column, positions in groups.items()}


def is_indicator(names: Names, n_features: int) -> Mask:
    found = np.zeros(n_features, bool)
    for positions in indicator_groups(names).values():
        found[positions] = True
    return found


def number_positions(names: Names, n_features: int) -> Indices:
    """The features that are measurements, and not levels."""
    return np.flatnonzero(~is_indicator(names, n_features))


class Variables(NamedTuple):
    """The user's columns behind some features, in order."""

    names: list[Any]
    firsts: Indices
    """The position of each one's first feature, which for a number is its only one."""
    categories: dict[int, Indices]
    """The positions of all the features of each category, by its place among the names."""

    @classmethod
    def of(cls, features: Sequence[Any]) -> Variables:
        groups = indicator_groups(tuple(features))
        is_first = np.ones(len(features), bool)
        for positions in groups.values():
            is_first[positions[1:]] = False
        firsts = np.flatnonzero(is_first)
        names = [column_of(features[j]) for j in firsts.tolist()] if groups else list(features)
        return cls(names, firsts, {int(firsts.searchsorted(own[0])): own for own in groups.values()})


class Lineage(NamedTuple):
    """How some features follow from those that earlier rows had."""

    sources: Indices
    """The position of the same feature or, for a new level, of another in its category."""
    is_same: Mask
    is_new_level: Mask
    """It is 0 wherever its category had a value. A feature that is neither was missing in every row."""

    @classmethod
    def of(cls, earlier: Sequence[Any], later: Sequence[Any]) -> Lineage:
        same = {_identity(name): position for position, name in enumerate(earlier)}
        kin = {column: positions[0] for column, positions in indicator_groups(tuple(earlier)).items()}
        found = np.array([same.get(_identity(name), -1) for name in later])
        siblings = np.array([kin.get(column_of(name), -1) for name in later])
        return cls(np.where(found >= 0, found, siblings.clip(0)), found >= 0, (found < 0) & (siblings >= 0))

    @property
    def places(self) -> Indices:
        """Where each of the earlier features now is."""
        same = np.flatnonzero(self.is_same)
        return same[self.sources[same].argsort()]

    @property
    def is_known(self) -> Mask:
        return self.is_same | self.is_new_level


def _identity(name: Any) -> Any:
    return (Indicator, name.category.name, level_key(name.level)) if isinstance(name, Indicator) else name
