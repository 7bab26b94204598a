"""What errors, warnings and sentences are made of."""

import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from gausskit.types import Names

_PACKAGE = os.path.dirname(__file__) + os.sep
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
"""Characters that move a terminal's cursor, break its line, or reverse the text that follows."""

_MOST_LISTED = 10
"""Enough to show what the items have in common, and few enough to read."""

_LONGEST_EXCERPT = 60
"""Characters. A misread file can have a whole line, or more, in one cell."""

_LEAST_PLAIN_SHARE = 0.001
"""The smallest share that one decimal of a percentage can show."""

_LEAST_SHOWN_SHARE = 1e-5
"""A smaller share is under one of the rows that an error is judged on."""


class RegularizedWarning(UserWarning):
    """Some of the data was left out, or could not be fitted as it stands; the message says what was done."""


def warn(notes: Iterable[str]) -> None:
    """Raise one `RegularizedWarning` for each note, pointing at the first caller outside gausskit."""
    for note in notes:
        frame = sys._getframe()
        level = 1
        while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
            level += 1
        warnings.warn(note, RegularizedWarning, stacklevel=level)


def distinct(*notes: Iterable[str]) -> tuple[str, ...]:
    """All these notes in order, each once."""
    return tuple(dict.fromkeys(chain(*notes)))


def plain(value: Any) -> Any:
    """The Python value inside a NumPy scalar."""
    return value.item() if isinstance(value, np.generic) else value


def excerpt(text: str) -> str:
    """Text from a file, quoted on one line and cut short if long."""
    return repr(text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + "...")


def word_list(
    items: Iterable[Any],
    quote: Callable[[Any], str] = excerpt,
    most: int = _MOST_LISTED,
    conjunction: str = "and",
) -> str:
    """A list for a sentence: 'a', 'b' and 3 more."""
    items = list(items)
    if len(items) <= most + 1:  # "1 more" is no shorter than the item itself
        words = [quote(item) for item in items]
    else:
        words = [*map(quote, items[:most]), f"{len(items) - most:,} more"]
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def listing(noun: str, items: Iterable[Any]) -> str:
    """A phrase such as "column 'a'" or "classes 1, 2 and 3"."""
    items = [plain(item) for item in items]
    return f"{_plural(noun) if len(items) > 1 else noun} {word_list(items, repr)}"


def name_columns(names: Names, positions: Iterable[Any]) -> str:
    """A `listing` of columns, by name where they have names."""
    return listing("column", positions if names is None else (names[j] for j in positions))


def counted(count: float, noun: str) -> str:
    """A phrase such as "1 row" or "1,200 classes"."""
    return f"{count:,.10g} {noun if count == 1 else _plural(noun)}"


def percent(share: float) -> str:
    """To one decimal, or to two digits if that would show a small share as none."""
    if not _LEAST_SHOWN_SHARE <= share < _LEAST_PLAIN_SHARE:
        return f"{share:.1%}"
    decimals = 1 - math.floor(math.log10(100 * share))
    return f"{share:.{decimals}%}"


def printable(value: Any) -> str:
    """A user's label or name on one line, with any control and direction characters spelled out."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(plain(value)))


def _plural(noun: str) -> str:
    if noun.endswith("y"):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith("s") else "s")
