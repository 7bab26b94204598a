"""A table of numbers of any type and layout, read as float64 a block at a time and never copied whole."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from gausskit.core.blocks import BLOCK_CELLS
from gausskit.core.labels import narrow, unite
from gausskit.core.messages import name_columns
from gausskit.core.types import Floats, Indices, Labels, Names

Summary = TypeVar("Summary")


class Rows(ABC):
    """N rows of d numbers, where NaN is a missing cell."""

    shape: tuple[int, int]
    names: Names = None
    first_row = 0
    """Where these rows start in the whole data set, when they are one part of it."""

    @abstractmethod
    def take(self, index: Indices) -> Floats:
        """A new array of the chosen rows."""

    @abstractmethod
    def view(self, span: slice) -> Floats:
        """A run of rows, not to be written to."""

    def block_rows(self, cells_per_row: int) -> int:
        """How many rows to handle at a time, for work that touches this many cells for each."""
        return max(BLOCK_CELLS // cells_per_row, min(256, 8 * BLOCK_CELLS // cells_per_row), 16)

    def refuse_infinity(self, block: Floats, index: Indices, columns: Indices | None = None) -> None:
        """Name the first infinite cell of `block`, which holds rows `index` and perhaps only some columns."""
        for row, column in np.argwhere(np.isinf(block))[:1]:
            where = name_columns(self.names, [column if columns is None else columns[column]])
            raise ValueError(
                f"Infinity in {where}, row {self.first_row + index[row]}. Use NaN for a missing value."
            )


class ArrayRows(Rows):
    """A NumPy array or memory map."""

    def __init__(self, array: NDArray[Any], names: Names = None) -> None:
        self.array, self.shape, self.names = array, array.shape, names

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

    def view(self, span: slice) -> Floats:
        return self.array[span].astype(np.float64, copy=False)


class ColumnRows(Rows):
    """One array for each column, as data frames hold them."""

    def __init__(self, columns: Sequence[NDArray[Any]], names: Names) -> None:
        self.columns, self.shape, self.names = columns, (len(columns[0]), len(columns)), names

    def take(self, index: Indices) -> Floats:
        return np.array([column[index] for column in self.columns], np.float64).T

    def view(self, span: slice) -> Floats:
        return np.array([column[span] for column in self.columns], np.float64).T

    def block_rows(self, cells_per_row: int) -> int:
        # Each column costs a Python call, so wide frames want longer blocks.
        return max(BLOCK_CELLS // cells_per_row, min(8192, 8 * BLOCK_CELLS // cells_per_row), 1)


class SparseRows(Rows):
    """A SciPy sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix.tocsr(), matrix.shape

    def take(self, index: Indices | slice) -> Floats:
        return self.matrix[index].astype(np.float64).toarray()

    def view(self, span: slice) -> Floats:
        return self.take(span)


class BlankedRows(Rows):
    """Other rows, with zeros in some columns."""

    def __init__(self, rows: Rows, columns: Indices) -> None:
        self.rows, self.columns = rows, columns
        self.shape, self.names, self.first_row = rows.shape, rows.names, rows.first_row

    def take(self, index: Indices) -> Floats:
        values = self.rows.take(index)
        values[:, self.columns] = 0
        return values

    def view(self, span: slice) -> Floats:
        return self.take(np.arange(*span.indices(self.shape[0])))


class Source(Protocol):
    """Labelled rows that can be read again and again: in memory, in files or on a cluster."""

    def reduce(
        self, summarise: Callable[["Batch"], Summary], merge: Callable[[Sequence[Summary]], Summary]
    ) -> Summary:
        """Summarise every batch, and merge the summaries in the order of the rows."""


@dataclass(frozen=True)
class Batch:
    """Rows in memory, where row i belongs to `classes[codes[i]]`. A class may have no rows."""

    rows: Rows
    classes: Labels
    codes: Indices
    weights: Floats | None = None

    def reduce(
        self, summarise: Callable[["Batch"], Summary], merge: Callable[[Sequence[Summary]], Summary]
    ) -> Summary:
        return summarise(self)

    @property
    def frequencies(self) -> Floats:
        """The weights, which are 1 if none were given."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def take(self, index: Indices) -> "Batch":
        """A copy of some of the rows."""
        rows = ArrayRows(self.rows.take(index), self.rows.names)
        return Batch(
            rows, self.classes, self.codes[index], None if self.weights is None else self.weights[index]
        )


class Adapted(NamedTuple):
    """A source whose every batch is changed on the way."""

    source: Source
    change: Callable[[Batch], Batch]

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Sequence[Summary]], Summary]
    ) -> Summary:
        return self.source.reduce(partial(_after, self.change, summarise), merge)


def _after(change: Callable[[Batch], Batch], summarise: Callable[[Batch], Summary], batch: Batch) -> Summary:
    return summarise(change(batch))


class Batches(NamedTuple):
    """Several batches in memory, as one source."""

    batches: Sequence[Batch]

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Sequence[Summary]], Summary]
    ) -> Summary:
        return merge([summarise(batch) for batch in self.batches])


def join(batches: Sequence[Batch]) -> Batch:
    """One batch of all the rows."""
    classes, positions = unite([batch.classes for batch in batches])
    codes = np.concatenate([where[batch.codes] for batch, where in zip(batches, positions)])
    values = np.concatenate([batch.rows.view(slice(None)) for batch in batches])
    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate([batch.frequencies for batch in batches])
    return Batch(ArrayRows(values, batches[0].rows.names), classes, narrow(codes, len(classes)), weights)
