"""Bringing the contents of an older file up to the present format, a version at a time."""

from collections.abc import Callable
from typing import Any

from gausskit.persist.container import FORMAT_VERSION, Contents
from gausskit.validation.intervals import wilson_interval


def _from_version_1(file: Contents) -> Contents:
    """It has no `observed` arrays, so every column that is not empty counts as complete."""
    empty: dict[str, Any] = {key: [] for key in ("categories", "unfilled", "label_order", "reading_notes")}
    tuning = file.header["tuning"] and _estimate_on_rows(file.header["tuning"])
    return file._replace(
        header=file.header | empty | {"identifier": None, "declared": None, "tuning": tuning}
    )


def _estimate_on_rows(estimate: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held out rows, and kept only the standard error of what it found."""
    error = estimate["error"]
    n_trials = error * (1 - error) / estimate["standard_error"] ** 2 or estimate["n_rows"]
    basis = {"unit": "row", "n_cases": estimate["n_rows"], "column": None, "is_assumed": False, "caveats": []}
    interval = list(map(float, wilson_interval(error, n_trials)))
    return estimate | {"interval": interval, "basis": basis, "runs_error": None}


_TO_THE_NEXT: dict[int, Callable[[Contents], Contents]] = {1: _from_version_1}


def migrate(file: Contents, version: int) -> Contents:
    for older in range(version, FORMAT_VERSION):
        file = _TO_THE_NEXT[older](file)
    return file
