"""A result that could not be computed, which keeps the reason instead."""

from collections.abc import Callable
from typing import NamedTuple


class Unavailable(NamedTuple):
    reason: str


def attempt[Value](compute: Callable[[], Value]) -> Value | Unavailable:
    try:
        return compute()
    except ValueError as error:
        return Unavailable(str(error))
