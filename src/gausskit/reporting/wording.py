"""How the report's sentences give names and figures."""

import math
from collections.abc import Iterable
from typing import Any

from gausskit.messages import percent, printable, word_list
from gausskit.stats.table import p_value

_MOST_NAMED = 4
"""Names in one sentence. The tables have the rest."""

_MOST_DECIMALS = 9
_LARGEST_PLAIN = 1e12
"""Beyond these, a number is easier to read with an exponent."""


def quoted(name: Any) -> str:
    return f"“{printable(name)}”"


def some(items: Iterable[Any], most: int = _MOST_NAMED) -> str:
    return word_list(items, quoted, most)


def with_interval(share: float, low: float, high: float, of_what: str = "") -> str:
    return f"{percent(share)}{of_what} (95% interval {percent(low)} to {percent(high)})"


def p_is(p: float) -> str:
    text = p_value(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def style_for(spread: float, digits: int) -> str:
    """The format that shows a `spread` to so many significant digits, and other figures as finely."""
    if not 10.0**-_MOST_DECIMALS * 10**digits <= spread < _LARGEST_PLAIN:
        return f".{digits + 2}g"
    return f"z,.{max(digits - 1 - math.floor(math.log10(spread)), 0)}f"
