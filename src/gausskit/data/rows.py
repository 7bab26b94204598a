"""A table of numbers of any type and layout, read as float64 a block at a time and never copied whole."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gausskit.linalg.blocks import BLOCK_CELLS, MANY_ROWS
from gausskit.linalg.rank import LARGEST_VALUE
from gausskit.messages import name_columns
from gausskit.types import Floats, Indices, Names

_LARGEST_BLOCK = 8 * BLOCK_CELLS
"""Long rows make a block outgrow the cache, so that products stay efficient, but not beyond 8 MB."""

_LEAST_BLOCK_ROWS = 16
"""With fewer, each block would read the whole model for too little work."""

_ROWS_WORTH_A_COLUMN = 8192
"""Each column of a frame costs a Python call for each block, which takes this many rows to hide."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(ABC):
    """N rows of d numbers, where NaN is a missing cell. Nothing ever changes them."""

    names: Names = None
    first_row: int = 0
    """Where these rows start in the whole data set, when they are one part of it."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def take(self, index: Indices) -> Floats:
        """A new array of the chosen rows."""

    @abstractmethod
    def view(self, span: slice = slice(None)) -> Floats:
        """A run of rows, or all of them, not to be written to."""

    def named(self, names: Names) -> Self:
        return self if names == self.names else replace(self, names=names)

    def select(self, columns: Indices) -> Rows:
        """Some of the columns, without a copy."""
        return _ChosenColumns(self, columns, names=self._names_of(columns), first_row=self.first_row)

    def _names_of(self, columns: Indices) -> Names:
        return self.names and tuple(self.names[j] for j in columns)

    def starting_at(self, first_row: int) -> Self:
        return self if first_row == self.first_row else replace(self, first_row=first_row)

    def block_rows(self, cells_per_row: int) -> int:
        """How many rows to handle at a time, for work that touches this many cells for each."""
        efficient = min(MANY_ROWS, _LARGEST_BLOCK // cells_per_row)
        return max(BLOCK_CELLS // cells_per_row, efficient, _LEAST_BLOCK_ROWS)

    def refuse_infinity(self, block: Floats, index: Indices, columns: Indices | None = None) -> None:
        """Name the first infinite cell of `block`, which holds rows `index` and perhaps only some columns."""
        if (is_infinite := np.isinf(block)).any():
            row, column = np.argwhere(is_infinite)[0]
            where = name_columns(self.names, [column if columns is None else columns[column]])
            raise ValueError(
                f"Infinity in {where}, row {self.first_row + index[row]}. Use NaN for a missing value."
            )

    def refuse_unusable(self, block: Floats, index: Indices) -> None:
        """Refuse to fit infinite and overlarge values in `block`, which holds rows `index`."""
        if (huge := np.abs(block) >= LARGEST_VALUE).any():
            self.refuse_infinity(block, index)
            where = name_columns(self.names, np.flatnonzero(huge.any(axis=0)))
            raise ValueError(f"Values beyond {LARGEST_VALUE:g} in {where} are too large to square.")


@dataclass(frozen=True, eq=False)
class ArrayRows(Rows):
    """A NumPy array or memory map."""

    array: NDArray[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    def take(self, index: Indices) -> Floats:
        array = self.array
        # `take` is the quickest gather, but would first copy an array that is not contiguous.
        if array.flags.c_contiguous:
            chosen = array.take(index, axis=0, mode="clip")
        elif array.flags.f_contiguous:
            chosen = array.T.take(index, axis=1, mode="clip").T
        else:
            chosen = array[index]
        return chosen.astype(np.float64, copy=False)

    def view(self, span: slice = slice(None)) -> Floats:
        return self.array[span].astype(np.float64, copy=False)

    def select(self, columns: Indices) -> Rows:
        if len(columns) == 0 or (np.diff(columns) != 1).any():
            return super().select(columns)
        return replace(self, array=self.array[:, columns[0] : columns[-1] + 1], names=self._names_of(columns))


@dataclass(frozen=True, eq=False)
class ColumnRows(Rows):
    """One array for each column, as data frames hold them."""

    columns: Sequence[NDArray[Any]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0]), len(self.columns)

    def take(self, index: Indices) -> Floats:
        return np.array([column[index] for column in self.columns], np.float64).T

    def view(self, span: slice = slice(None)) -> Floats:
        return np.array([column[span] for column in self.columns], np.float64).T

    def select(self, columns: Indices) -> Rows:
        if len(columns) == 0:
            return super().select(columns)
        return replace(self, columns=[self.columns[j] for j in columns], names=self._names_of(columns))

    def block_rows(self, cells_per_row: int) -> int:
        efficient = min(_ROWS_WORTH_A_COLUMN, _LARGEST_BLOCK // cells_per_row)
        return max(BLOCK_CELLS // cells_per_row, efficient, 1)


@dataclass(frozen=True, eq=False)
class SparseRows(Rows):
    """A SciPy sparse matrix, in the compressed-row format."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def take(self, index: Indices | slice) -> Floats:
        return self.matrix[index].astype(np.float64).toarray()

    def view(self, span: slice = slice(None)) -> Floats:
        return self.take(span)


@dataclass(frozen=True, eq=False)
class _ChosenColumns(Rows):
    rows: Rows
    columns: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape[0], len(self.columns)

    def take(self, index: Indices) -> Floats:
        return self.rows.take(index)[:, self.columns]

    def view(self, span: slice = slice(None)) -> Floats:
        return self.rows.view(span)[:, self.columns]
