"""What the readers of all file formats have in common."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.layout import Layout

BATCH_BYTES = 4 << 20
"""Text read at a time: enough for polars to use every core, and little enough to keep memory flat."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said of the files. Whatever is None is found from each file."""

    encoding: str = "utf-8"
    sheet: str | None = None
    separator: str | None = None
    header: bool | None = None
    number_format: NumberFormat | None = None
    skip: int = 0  # lines, or a sheet's rows, above the table
    transpose: bool = False
    missing: Sequence[str] = ()  # codes that stand for a missing cell in a feature
    sought: Sequence[Any] = ()  # columns that were named, by which a workbook's sheet is chosen


@dataclass(frozen=True)
class Cells:
    columns: dict[int, pl.Series]  # by position in the file, of any type
    places: Sequence[int]  # the line or row number of each row, for messages
    done: float  # the share of the file read so far
    skipped: int = 0  # rows that had every cell, but all of them empty


class Reader(Protocol):
    """One file. Its errors are ValueErrors, worded to follow the file's name."""

    layout: Layout
    number_format: NumberFormat
    unit: str  # what `Cells.places` counts

    def batches(self, columns: Sequence[int], numeric: Collection[int], size: int) -> Iterator[Cells]:
        """Yield `columns` from about `size` bytes at a time; only `numeric` ones may lose their spelling."""

    def quoting(self, column: int, places: Sequence[int]) -> set[bool]:
        """Whether a column's cells at these places, in rising order, are in quotes. Only text has any."""
        return set()
