"""Bringing the contents of an older file up to the present format, a version at a time."""

from collections.abc import Callable
from typing import Any

from gausskit.persist.container import FORMAT_VERSION, Contents


def _from_version_1(file: Contents) -> Contents:
    """It has no `observed` arrays, so every column that is not empty counts as complete."""
    empty: dict[str, Any] = {key: [] for key in ("categories", "unfilled", "label_order", "reading_notes")}
    return file._replace(header=file.header | empty | {"identifier": None, "declared": None})


_TO_THE_NEXT: dict[int, Callable[[Contents], Contents]] = {1: _from_version_1}


def migrate(file: Contents, version: int) -> Contents:
    for older in range(version, FORMAT_VERSION):
        file = _TO_THE_NEXT[older](file)
    return file
