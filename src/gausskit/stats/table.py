"""Results as tables, which print in a terminal or a notebook and convert to data frames."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gausskit.messages import plain, printable

_SMALLEST_P = 1e-300
"""Tail areas lose their digits as they near underflow, so smaller ones print as a bound."""

_LARGEST_WHOLE = 1e12
_LARGEST_ALIGNED = 1e9
_SMALLEST_ALIGNED = 1e-4
_LEAST_ALIGNED_RATIO = 1e-5
"""Beyond these sizes, and this ratio of smallest to largest, fixed decimals would be mostly zeros."""

_DIGITS_OF_LARGEST = 5
_DIGITS_OF_SMALLEST = 3
"""Significant digits in an aligned column: as many as a paper would print."""

_MIXED_KINDS = ("statistic", "value")
"""Columns whose rows are different quantities."""


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """Named columns of equal length. `table["F"]` is one of them, as an array; the first names the rows."""

    title: str
    columns: Mapping[str, Any]
    notes: Sequence[str] = ()

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.asarray(self.columns[name])

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def head(self, count: int, by: Any = None) -> Self:
        """The first `count` rows or, given a value for each row, those with the largest."""
        order = np.arange(len(self)) if by is None else np.argsort(-np.asarray(by), kind="stable")
        columns = {name: [values[i] for i in order[:count]] for name, values in self.columns.items()}
        cut = f"Showing the {'first' if by is None else 'top'} {count:,} of {len(self):,} rows."
        return replace(self, columns=columns, notes=[*self.notes, cut] if count < len(self) else self.notes)

    def to_pandas(self) -> Any:
        """A pandas data frame, indexed by the first column."""
        import pandas as pd

        return pd.DataFrame(dict(self.columns)).set_index(next(iter(self.columns)))

    def to_polars(self) -> Any:
        """A polars data frame."""
        import polars as pl

        return pl.DataFrame({name: self[name].tolist() for name in self.columns})

    def __repr__(self) -> str:
        padded = []
        for cells, numeric in self.cells():
            width = max(map(_width, cells))
            gaps = [" " * (width - _width(cell)) for cell in cells]
            padded.append(
                [gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
            )
        head, *body = ("  ".join(row) for row in zip(*padded, strict=True))
        lines = [self.title, head, "-" * _width(head), *body, *self.notes]
        return "\n".join(printable(line).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        columns, numeric = zip(*self.cells(), strict=True)
        sides = ["right" if right else "left" for right in numeric]

        def row(tag: str, cells: Iterable[str]) -> str:
            marked = (
                f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>'
                for c, s in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(marked)}</tr>"

        head, *body = zip(*columns, strict=True)
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes)
        return (
            f"<table><caption>{escape(self.title)}</caption><thead>{row('th', head)}</thead>"
            f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>{notes}"
        )

    def cells(self) -> list[tuple[list[str], bool]]:
        """Each column as text under its name, and whether it holds numbers."""
        result = []
        for position, (name, values) in enumerate(self.columns.items()):
            numeric = position > 0 and self._holds_numbers(values)
            if numeric:
                values = self._written(name, values)
            result.append(([printable(cell) for cell in (name, *values)], numeric))
        return result

    def _holds_numbers(self, values: Any) -> bool:
        return np.asarray(values).dtype.kind in "fiu"

    def _written(self, name: str, values: Iterable[Any]) -> list[str]:
        return list(map(p_value, values)) if name == "p" else _numbers(values, name not in _MIXED_KINDS)


class Matrix(Table):
    """A table whose columns have the user's names, which say nothing of how to print them."""

    def _written(self, name: str, values: Iterable[Any]) -> list[str]:
        return _numbers(values, aligned=True)


class Figures(Table):
    """A table whose figures are text already, as with an interval beside each."""

    def _holds_numbers(self, values: Any) -> bool:
        return True

    def _written(self, name: str, values: Iterable[Any]) -> list[str]:
        return list(values)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Styled(Table):
    """A table whose numbers are all of one kind, and share a format."""

    style: str = "z.4f"

    def _written(self, name: str, values: Iterable[Any]) -> list[str]:
        return [format(value, self.style).removesuffix(".") for value in values]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TestResult(Table):
    """A table of tests, with the `statistic` and `pvalue` of the main one."""

    __test__ = False  # not for pytest to collect

    statistic: float
    pvalue: float


def p_value(p: float) -> str:
    return "" if math.isnan(p) else f"<{_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3g}"


def _numbers(values: Iterable[Any], aligned: bool) -> list[str]:
    """A column of numbers. Decimal points are `aligned` only if the sizes are near enough to allow it."""
    numbers = [float(plain(value)) for value in values]
    sizes = [abs(number) for number in numbers if number and math.isfinite(number)] or [1.0]
    smallest = min(sizes)
    largest = max(sizes)
    near_enough = (
        smallest >= max(_SMALLEST_ALIGNED, _LEAST_ALIGNED_RATIO * largest) and largest < _LARGEST_ALIGNED
    )
    style = ",.7g"
    if largest < _LARGEST_WHOLE and all(size.is_integer() for size in sizes):
        style = ",.0f"
    elif aligned and near_enough:
        decimals = max(_decimals(largest, _DIGITS_OF_LARGEST), _decimals(smallest, _DIGITS_OF_SMALLEST), 1)
        style = f",.{decimals}f"
    return ["" if math.isnan(number) else format(number, style) for number in numbers]


def _decimals(size: float, digits: int) -> int:
    """The decimal places that show a number of this size to so many significant digits."""
    return digits - 1 - math.floor(math.log10(size))


def _width(text: str) -> int:
    """How many cells of a terminal the text takes."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))
