"""What errors and warnings are made of."""

import os
import sys
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from gausskit.core.types import Names

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_MOST_LISTED = 10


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
    if len(items) > 1:
        noun += "es" if noun.endswith("s") else "s"
    return f"{noun} {shown}" + (f", ... ({len(items)} in all)" if len(items) > _MOST_LISTED else "")


def name_columns(names: Names, positions: Iterable[Any]) -> str:
    """A `listing` of columns, by name where they have names."""
    return listing("column", positions if names is None else (names[j] for j in positions))
