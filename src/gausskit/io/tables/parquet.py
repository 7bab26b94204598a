"""Parquet files, read a slice of rows at a time."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.layout import Layout, distinct_names
from gausskit.io.tables.source import Batch, Options


class Parquet:
    unit = "row"

    def __init__(self, path: str, options: Options) -> None:
        with _readable():
            self._scan = pl.scan_parquet(os.path.abspath(path), glob=False, hive_partitioning=False)
            names, notes = distinct_names(self._scan.collect_schema().names())
            self._height: int = self._scan.select(pl.len()).collect().item()
        self.layout = Layout(names, has_header=True, start=0, notes=tuple(notes))
        self.number_format = options.number_format or NumberFormat()

    def batches(self, columns: Sequence[int], numeric: Collection[int], size: int) -> Iterator[Batch]:
        # Each slice pays for the row groups it touches, so slices are far larger than blocks of text.
        step = max(1, size // max(2, len(columns)))
        selected = self._scan.select(pl.nth(columns))
        for start in range(0, self._height, step):
            with _readable():
                frame = selected.slice(start, step).collect()
            frame.columns = [str(column) for column in columns]
            stop = start + frame.height
            yield Batch(dict(zip(columns, frame)), range(start + 1, stop + 1), stop / self._height)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"it is not a whole, readable Parquet file ({reason}); save it again.") from None
