"""Parquet files, read a slice of rows at a time."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from gausskit.io.saved_index import index_columns
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.layout import Layout, distinct_names
from gausskit.io.tables.reader import Cells, Reader, ReadOptions

_COLUMNS_AT_ONCE = 4
_MOST_READS = 10
"""polars holds the whole row group of each column that it reads at once, so it gets a few at a time; but
each read has a fixed cost, so a wide file gets more."""

_LEAST_COUNTED_COLUMNS = 2
"""A slice of one column is no longer than one of two, since each row also costs memory downstream."""


class Parquet(Reader):
    unit = "row"

    def __init__(self, path: str, options: ReadOptions) -> None:
        with _readable():
            self._scan = pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)
            stored = self._scan.collect_schema().names()
            with open(path, "rb") as file:
                index = index_columns(stored, pl.read_parquet_metadata(file).get("pandas"))
            self._height: int = self._scan.select(pl.len()).collect().item()
        names, notes = distinct_names(stored)
        saved_index = tuple(names[stored.index(name)] for name in index)
        self.layout = Layout(names, has_header=True, start=0, notes=tuple(notes), saved_index=saved_index)
        self.number_format = options.number_format or NumberFormat()

    def batches(self, columns: Sequence[int], numeric: Collection[int], size: int) -> Iterator[Cells]:
        # Each slice pays for the row groups it touches, so slices are far larger than blocks of text.
        step = max(1, size // max(_LEAST_COUNTED_COLUMNS, len(columns)))
        count = max(_COLUMNS_AT_ONCE, len(columns) // _MOST_READS)
        scans = [self._scan.select(pl.nth(columns[at : at + count])) for at in range(0, len(columns), count)]
        for start in range(0, self._height, step):
            with _readable():
                series = [column for scan in scans for column in scan.slice(start, step).collect()]
            stop = min(start + step, self._height)
            # Without names, since polars takes "*" and "^a$" for patterns.
            cells = {position: column.alias("") for position, column in zip(columns, series, strict=True)}
            yield Cells(cells, range(start + 1, stop + 1), stop / self._height)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"it is not a whole, readable Parquet file ({reason}); save it again.") from None
