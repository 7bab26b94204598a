"""Data frames as `Rows`, without copying them.

Columns of numbers are read through their own library, as a wrapper would cost more than a block's
arithmetic. What any other column holds is decided once for all libraries, through narwhals.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.names import find_names
from gausskit.data.rows import ArrayRows, ColumnRows, Rows
from gausskit.io.arrays import NUMBER_KINDS, check_shape, column_of_numbers, not_numbers
from gausskit.linalg.blocks import BLOCK_CELLS
from gausskit.messages import listing
from gausskit.types import Names

_PROBED_ROWS = 2
"""Enough to see whether pandas hands out its own memory, and too few for a copy to matter."""


def pandas_rows(frame: Any, wanted: Names) -> Rows:
    """The `wanted` columns, or all."""
    found = tuple(frame.columns.tolist())
    if (positions := _positions(wanted or found, found)) is not None:
        frame = frame.iloc[:, positions]
    check_shape(frame.shape)
    if _is_cheap_as_one_array(frame) and (array := frame.to_numpy()).dtype.kind in NUMBER_KINDS:
        return ArrayRows(array, names=wanted or found)
    return ColumnRows([_pandas_column(column) for _, column in frame.items()], names=wanted or found)


def polars_rows(frame: Any, wanted: Names) -> Rows:
    """The `wanted` columns, or all."""
    found = tuple(frame.columns)
    series = frame.get_columns()
    if (positions := _positions(wanted or found, found)) is not None:
        series = [series[j] for j in positions]
    check_shape((frame.height, len(series)))
    return ColumnRows([_polars_column(column) for column in series], names=wanted or found)


def holding_numbers(X: Any, names: Sequence[str]) -> tuple[str, ...]:
    """Those of these columns in which X, if it is a data frame in memory, has any number."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return ()
    columns = (frame[name] for name in names if name in frame.columns)
    return tuple(each.name for each in columns if each.dtype.is_numeric() and each.is_finite().any())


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
    if nw.from_native(column, series_only=True).dtype not in (nw.Object, nw.String, nw.Unknown):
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
