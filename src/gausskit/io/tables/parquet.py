"""A Parquet file, or a folder of them that may be partitioned, read a slice of rows at a time."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from gausskit.data.categories import natural_order
from gausskit.data.texts import Kind
from gausskit.io.frame_texts import polars_kind
from gausskit.io.saved_index import index_columns
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.layout import Layout, distinct_names
from gausskit.io.tables.reader import Cells, Reader, ReadOptions

PARQUET_SIGNATURE = b"PAR1\x15"

_DECLARED = (Kind.CATEGORICAL, Kind.DATES)
"""Text is judged by its cells, which may be numbers."""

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
            files = _files_in(Path(path)) if os.path.isdir(path) else [Path(path)]
            self._scan = _scan(files, Path(path))
            types = self._scan.collect_schema()
            with open(files[0], "rb") as file:
                pandas_metadata = pl.read_parquet_metadata(file).get("pandas")
            self._height: int = self._scan.select(pl.len()).collect().item()
        names, notes = distinct_names(types.names())
        name_of = dict(zip(types, names, strict=True))
        kinds = {name: polars_kind(dtype) for name, dtype in types.items()}
        kinds |= dict.fromkeys(_categorical_in_pandas(pandas_metadata) & set(types), Kind.CATEGORICAL)
        self.layout = Layout(
            names,
            has_header=True,
            start=0,
            notes=tuple(notes),
            saved_index=tuple(name_of[name] for name in index_columns(types.names(), pandas_metadata)),
            kinds={name_of[name]: kind for name, kind in kinds.items() if kind in _DECLARED},
            orders={
                name_of[name]: tuple(own.categories)
                for name, own in types.items()
                if isinstance(own, pl.Enum)
            },
            has_nulls=True,
        )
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


def _files_in(folder: Path) -> list[Path]:
    """In the order of their numbers, and without the bookkeeping files that writers leave."""
    if (folder / "_delta_log").exists():
        raise ValueError(
            "it is a Delta table, whose files may hold deleted rows; export it as Parquet first."
        )
    found = (path for path in folder.rglob("*") if path.is_file())
    shown = [path for path in found if not any(map(_is_hidden, path.relative_to(folder).parts))]
    if not (files := list(filter(_is_parquet, shown))):
        raise ValueError("it is a folder with no Parquet file in it; name the files to read.")
    return sorted(files, key=lambda path: natural_order(str(path)))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _is_parquet(path: Path) -> bool:
    with open(path, "rb") as file:
        return path.suffix == ".parquet" or file.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE


def _scan(files: list[Path], folder: Path) -> pl.LazyFrame:
    """A subfolder such as site=marsh gives its rows a column, which is read as text to keep 007 as it is."""
    scan = pl.scan_parquet(files, glob=False, hive_partitioning=False)
    stored = scan.collect_schema().names()
    if not (keys := [key for key in _partition_keys(files[0].relative_to(folder)) if key not in stored]):
        return scan
    every_key = dict.fromkeys(_partition_keys(files[0]), pl.String)
    scan = pl.scan_parquet(files, glob=False, hive_partitioning=True, hive_schema=every_key)
    return scan.drop(key for key in every_key if key not in (*keys, *stored))


def _partition_keys(path: Path) -> list[str]:
    return [part.partition("=")[0] for part in path.parent.parts if "=" in part]


def _categorical_in_pandas(metadata: str | None) -> set[str]:
    """Parquet itself keeps a categorical of numbers as plain numbers."""
    columns = json.loads(metadata or "{}").get("columns", ())
    return {column["field_name"] for column in columns if column.get("pandas_type") == "categorical"}


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"it is not a whole, readable Parquet file ({reason}); save it again.") from None
