"""Data frames as `Rows` of numbers, which are not copied, and `Texts`.

Columns are read through their own library, as a wrapper would cost more than a block's arithmetic.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.names import find_names
from gausskit.data.rows import ArrayRows, ColumnRows, Rows
from gausskit.data.texts import Coded, Texts
from gausskit.io.arrays import NUMBER_KINDS, array_rows, check_shape, column_of_numbers, not_numbers
from gausskit.io.columns.selection import Selection
from gausskit.io.frame_texts import array_coded, pandas_coded, polars_coded
from gausskit.linalg.blocks import BLOCK_CELLS
from gausskit.messages import listing

_PROBED_ROWS = 2
"""Enough to see whether pandas hands out its own memory, and too few for a copy to matter."""


def pandas_table(frame: Any, selection: Selection) -> tuple[Rows, Texts | None]:
    found = tuple(frame.columns.tolist())
    names = selection.names or found
    if (positions := _positions(names, found)) is not None:
        frame = frame.iloc[:, positions]
    check_shape(frame.shape)
    coded = {}
    if selection.coded or selection.by_type:
        for j, (name, dtype) in enumerate(zip(names, frame.dtypes.tolist(), strict=True)):
            is_category = name in selection.coded
            if is_category or (dtype.kind not in NUMBER_KINDS and name in selection.by_type):
                coded[name] = pandas_coded(frame.iloc[:, j], is_category)

    def numbers(columns: list[int] | None) -> Rows:
        chosen = frame if columns is None else frame.iloc[:, columns]
        if _is_cheap_as_one_array(chosen) and (array := chosen.to_numpy()).dtype.kind in NUMBER_KINDS:
            return ArrayRows(array, names=_named(names, columns))
        return ColumnRows([_pandas_column(each) for _, each in chosen.items()], names=_named(names, columns))

    return _table(names, len(frame), coded, numbers)


def polars_table(frame: Any, selection: Selection) -> tuple[Rows, Texts | None]:
    found = tuple(frame.columns)
    names = selection.names or found
    series = frame.get_columns()
    if (positions := _positions(names, found)) is not None:
        series = [series[j] for j in positions]
    check_shape((frame.height, len(series)))
    coded = {
        name: polars_coded(column, name in selection.coded)
        for name, column in zip(names, series, strict=True)
        if name in selection.coded or (name in selection.by_type and not column.dtype.is_numeric())
    }

    def numbers(columns: list[int] | None) -> Rows:
        chosen = series if columns is None else [series[j] for j in columns]
        return ColumnRows(list(map(_polars_column, chosen)), names=_named(names, columns))

    return _table(names, frame.height, coded, numbers)


def array_table(X: Any, selection: Selection) -> tuple[Rows, Texts | None]:
    """An array has no names, so it holds a model's categories only if it has all its columns in order."""
    names = selection.names or ()
    if not selection.coded or np.shape(X)[1:] != (len(names),):
        return array_rows(X), None
    cells: Any = np.ma.asarray(X, object).filled(np.nan)
    coded = {name: array_coded(cells[:, names.index(name)]) for name in selection.coded}

    def numbers(columns: list[int] | None) -> Rows:
        found = [column_of_numbers(cells[:, j], listing("column", [names[j]])) for j in columns or ()]
        return ColumnRows(found, names=_named(names, columns))

    return _table(names, len(cells), coded, numbers)


def from_arrow(table: Any) -> Any:
    """As a polars frame. Left to itself, polars would drop the order of a dictionary, or one of numbers."""
    import polars as pl
    import pyarrow as pa

    frame = pl.DataFrame(table)
    for field in table.schema:
        if pa.types.is_dictionary(field.type):
            chunks = getattr(table[field.name], "chunks", [table[field.name]])
            levels = pl.Series(pa.chunked_array([each.dictionary for each in chunks], field.type.value_type))
            kind = pl.Enum(levels.cast(pl.String).unique(maintain_order=True).drop_nulls())
            column = frame[field.name].cast(pl.String).cast(kind if field.type.ordered else pl.Categorical)
            frame = frame.with_columns(column)
    return frame


def _table(
    names: tuple[Any, ...],
    n_rows: int,
    tried: Mapping[Any, Coded | None],
    numbers: Callable[[list[int] | None], Rows],
) -> tuple[Rows, Texts | None]:
    """`numbers` reads the columns at some positions, or all."""
    coded = {name: column for name, column in tried.items() if column is not None}
    if not coded:
        return numbers(None), None
    others = [j for j, name in enumerate(names) if name not in coded]
    return numbers(others) if others else ArrayRows(np.empty((n_rows, 0)), names=()), Texts(names, coded)


def _named(names: tuple[Any, ...], columns: list[int] | None) -> tuple[Any, ...]:
    return names if columns is None else tuple(names[j] for j in columns)


def _positions(wanted: tuple[Any, ...], found: tuple[Any, ...]) -> list[int] | None:
    """Where the wanted columns are, or None if they are all, in order. The name 3 and "3" find each other."""
    if len(set(found)) < len(found):
        counts = Counter(found)
        if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
            raise ValueError(f"X has more than one {listing('column', repeated)}.")
    return None if wanted == found else find_names(wanted, found, _lacking, loosely=str)


def _lacking(absent: list[Any]) -> str:
    return f"X lacks {listing('column', absent)}, which the model was fitted with."


def _is_cheap_as_one_array(frame: Any) -> bool:
    """Whether the frame is one array already, or so small or wide that a call for each column costs more."""
    if frame.size <= BLOCK_CELLS or len(frame) < frame.shape[1]:
        return True
    return np.may_share_memory(frame.iloc[:_PROBED_ROWS].to_numpy(), frame.iloc[:_PROBED_ROWS, 0].to_numpy())


def _pandas_column(column: Any) -> Any:
    if column.dtype.kind not in NUMBER_KINDS:
        return _other_column(column)
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return _LazyColumn(
        column.array, lambda part: part.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    )


def _polars_column(column: Any) -> Any:
    import polars as pl

    dtype = column.dtype
    if not (dtype.is_numeric() or dtype == pl.Boolean):
        return _other_column(column)
    in_numpy = dtype.is_float() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128))
    if in_numpy and column.n_chunks() == 1 and not column.null_count():
        return column.to_numpy()
    return _LazyColumn(column, lambda part: part.cast(pl.Float64).to_numpy())


def _other_column(column: Any) -> NDArray[Any]:
    """A column whose type is not a number's. Its cells may still be numbers, or all missing."""
    import narwhals.stable.v2 as nw

    where = listing("column", [column.name])
    readable = (nw.Object, nw.String, nw.Categorical, nw.Enum, nw.Unknown)
    if nw.from_native(column, series_only=True).dtype not in readable:
        raise not_numbers(where, f"{column.dtype} values")
    return column_of_numbers(column.to_numpy(), where)


class _LazyColumn:
    """A column that NumPy cannot view, converted only where it is read."""

    def __init__(self, column: Any, convert: Callable[[Any], NDArray[Any]]) -> None:
        self.column = column
        self.convert = convert

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        return self.convert(self.column[index])
