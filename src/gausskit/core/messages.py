"""What errors and warnings are made of."""

import math
import os
import re
import sys
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from gausskit.core.types import Names

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_MOST_LISTED = 10
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


class RegularizedWarning(UserWarning):
    """The maximum-likelihood model does not exist for this data; the message says what was done instead."""


def warn(notes: Iterable[str]) -> None:
    """Raise one `RegularizedWarning` for each note, pointing at the first caller outside gausskit."""
    for note in notes:
        frame, level = sys._getframe(), 1
        while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
            frame, level = frame.f_back, level + 1
        warnings.warn(note, RegularizedWarning, stacklevel=level)


def plain(value: Any) -> Any:
    """The Python value inside a NumPy scalar."""
    return value.item() if isinstance(value, np.generic) else value


def listing(noun: str, items: Iterable[Any]) -> str:
    """A phrase such as "column 'a'" or "classes 1, 2, ... (30 in all)"."""
    items = list(items)
    shown = ", ".join(repr(plain(item)) for item in items[:_MOST_LISTED])
    rest = f", ... ({len(items)} in all)" if len(items) > _MOST_LISTED else ""
    return f"{_plural(noun) if len(items) > 1 else noun} {shown}{rest}"


def name_columns(names: Names, positions: Iterable[Any]) -> str:
    """A `listing` of columns, by name where they have names."""
    return listing("column", positions if names is None else (names[j] for j in positions))


def counted(count: float, noun: str) -> str:
    """A phrase such as "1 row" or "1,200 classes"."""
    return f"{count:,.10g} {noun if count == 1 else _plural(noun)}"


def percent(share: float) -> str:
    """To one decimal, or to two digits if that would show a small share as none."""
    return (
        f"{share:.1%}"
        if share == 0 or share >= 0.001
        else f"{share:.{1 - math.floor(math.log10(100 * share))}%}"
    )


def printable(value: Any) -> str:
    """A user's label or name on one line, with any control characters spelled out."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(plain(value)))


def _plural(noun: str) -> str:
    return noun + ("es" if noun.endswith("s") else "s")
