"""A result that could not be computed, which keeps the reason instead."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")


class Unavailable(NamedTuple):
    reason: str


def attempt(compute: Callable[[], Value]) -> Value | Unavailable:
    try:
        return compute()
    except ValueError as error:
        return Unavailable(str(error))
