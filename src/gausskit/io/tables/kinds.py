"""Whether each column of a file holds numbers or text, which a text file does not say."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gausskit.data.texts import Kind
from gausskit.io.columns.survey import MOST_SPELLINGS
from gausskit.io.columns.words import FEW_VALUES, Counts, holds_dates, holds_numbers, is_missing_mark
from gausskit.io.tables.cells import as_text

_LEAST_COUNTED_ROWS = 3
"""Fewer rows count up by chance too often."""


class Stretch(NamedTuple):
    """Some consecutive cells of one column."""

    name: str
    cells: pl.Series
    values: np.ndarray  # NaN where a cell is missing, infinite where it is no number


class Kinds(NamedTuple):
    by_name: dict[str, Kind | None]
    """None for a column that has no value."""
    counting: list[str]
    """The columns that start 0, 1, 2 or 1, 2, 3, and go on so."""


def find_kinds(head: Iterable[Stretch], follow: Callable[[Sequence[str]], Iterator[Stretch]]) -> Kinds:
    """Most columns show what they are in the `head` of the file. `follow` reads the rest to its end."""
    kinds = Kinds({}, [])
    unsettled: dict[str, Counter[str]] = {}
    for name, cells, values in head:
        kinds.by_name[name] = kind_of(cells, values)
        if kinds.by_name[name] is Kind.NUMBERS:
            if _counts_from_start(values):
                kinds.counting.append(name)
        elif not np.isfinite(values).any() and len(_counts(cells)) <= 1:  # empty so far, or "not measured"
            unsettled[name] = Counter()
    for name, cells, values in follow(list(unsettled)):
        if name in unsettled and not np.isnan(values).all():
            unsettled[name].update(_counts(cells))
            kinds.by_name[name] = _kind_of_text(unsettled[name])
            if len(unsettled[name]) > FEW_VALUES:
                del unsettled[name]
        if not unsettled:
            break
    return kinds


def kind_of(cells: pl.Series, values: np.ndarray) -> Kind | None:
    if np.isinf(values).any():
        return _kind_of_text(_counts(cells))
    return Kind.NUMBERS if np.isfinite(values).any() else None


def _kind_of_text(counts: Counts) -> Kind:
    return Kind.NUMBERS if holds_numbers(counts) and not holds_dates(counts) else Kind.TEXT


def _counts(cells: pl.Series) -> Counts:
    """Of the commonest spellings that are no marks for a missing cell."""
    tallied = as_text(cells).alias("cell").drop_nulls().value_counts()
    commonest = tallied.sort("count", "cell", descending=True).head(MOST_SPELLINGS)
    return {cell: count for cell, count in commonest.iter_rows() if not is_missing_mark(cell)}


def _counts_from_start(values: np.ndarray) -> bool:
    if len(values) < _LEAST_COUNTED_ROWS or values[0] not in (0, 1):
        return False
    return bool((values == values[0] + np.arange(len(values))).all())
