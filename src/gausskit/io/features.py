"""Arrays, sparse matrices and data frames as `Rows`, without copying them."""

import sys
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gausskit.core.blocks import BLOCK_CELLS
from gausskit.core.messages import listing, name_columns
from gausskit.core.rows import ArrayRows, ColumnRows, Rows, SparseRows
from gausskit.core.types import Floats, Names


class Schema(NamedTuple):
    """The columns that a fitted model expects, and what to call the model in errors."""

    names: Names
    n_features: int
    owner: str = "the model"

    def checked(self, rows: Rows) -> Rows:
        if rows.shape[1] != self.n_features:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {self.owner} is expecting {self.n_features} "
                "features as input."
            )
        return rows


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: a library that is not loaded cannot have made the value."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in classes))


def is_frame(X: Any) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(X, "polars", "DataFrame")


def as_rows(X: Any, schema: Schema | None = None) -> Rows:
    """Read X as numbers. Given a `schema`, a data frame's columns are picked by name."""
    rows: Rows
    if type(X) is np.ndarray:
        rows = _from_array(X)
    elif is_instance(X, "pandas", "DataFrame"):
        rows = _from_pandas(X, schema)
    elif is_instance(X, "polars", "DataFrame"):
        rows = _from_polars(X, schema)
    elif is_instance(X, "pyarrow", "Table", "RecordBatch"):
        import polars as pl

        rows = _from_polars(pl.DataFrame(X), schema)
    elif is_instance(X, "scipy.sparse", "spmatrix", "sparray"):
        _check_shape(X.shape, X.dtype)
        rows = SparseRows(X)
    elif isinstance(X, np.ma.MaskedArray):
        rows = _from_array(np.ma.filled(X.astype(np.float64), np.nan))
    else:
        array = np.asarray(X)
        # NumPy turns a whole list into text for the sake of one word, which would hide the culprit.
        rows = _from_array(np.asarray(X, object) if array.dtype.kind == "U" else array)
    return rows if schema is None else schema.checked(rows)


def _check_shape(shape: tuple[int, ...], dtype: Any = None) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, rows by features, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if dtype is not None and dtype.kind == "c":
        raise ValueError("Complex data not supported.")


def _from_array(array: NDArray[Any]) -> Rows:
    _check_shape(array.shape, array.dtype)
    if array.dtype.kind in "fiub":
        return ArrayRows(array)
    return ColumnRows([_numbers(column, name_columns(None, [j])) for j, column in enumerate(array.T)], None)


def _numbers(cells: NDArray[Any], where: str) -> Floats:
    """A column of Python objects as numbers, with None for a missing cell."""
    if cells.dtype.kind != "O":
        raise ValueError(f"Features must be numbers, but {where} holds {cells.dtype} values.")
    absent = (type(None), type(getattr(sys.modules.get("pandas"), "NA", None)))
    kinds = set(map(type, cells))
    if odd := tuple(kind for kind in kinds if not issubclass(kind, (Real, Decimal, np.bool_, *absent))):
        row, cell = next((row, cell) for row, cell in enumerate(cells) if isinstance(cell, odd))
        if isinstance(cell, dict | list | set):
            float(cell)  # type: ignore[arg-type]  # the TypeError that scikit-learn's callers expect
        raise ValueError(f"Features must be numbers, but {where} holds {cell!r} in row {row}.")
    if kinds.isdisjoint(absent):
        return cells.astype(np.float64)
    return np.array([np.nan if isinstance(cell, absent) else cell for cell in cells], np.float64)


def _positions(names: list[Any], schema: Schema | None) -> list[int] | None:
    """Where the schema's columns are among `names`, or None to take all as they stand."""
    wanted = names if schema is None or schema.names is None else list(schema.names)
    where = {name: j for j, name in enumerate(names)}
    if len(where) < len(names):
        counts = Counter(names)
        if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
            raise ValueError(f"X has more than one {listing('column', repeated)}.")
    if wanted == names:
        return None
    where = {str(name): j for name, j in where.items()} | where
    if absent := [name for name in wanted if name not in where and str(name) not in where]:
        raise ValueError(f"X lacks {listing('column', absent)}, which the model was fitted with.")
    return [where[name if name in where else str(name)] for name in wanted]


class _LazyColumn:
    """A column that NumPy cannot view, converted only where it is read."""

    def __init__(self, column: Any, convert: Callable[[Any], NDArray[Any]]) -> None:
        self.column, self.convert = column, convert

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        return self.convert(self.column[index])


def _names(found: list[Any], schema: Schema | None) -> Names:
    return tuple(found) if schema is None or schema.names is None else schema.names


def _from_pandas(frame: Any, schema: Schema | None) -> Rows:
    found = frame.columns.tolist()
    if (positions := _positions(found, schema)) is not None:
        frame = frame.iloc[:, positions]
    names = _names(found, schema)
    _check_shape(frame.shape)
    small = frame.size <= BLOCK_CELLS or len(frame) < frame.shape[1]
    if small or np.may_share_memory(frame.iloc[:2].to_numpy(), frame.iloc[:2, 0].to_numpy()):
        array = frame.to_numpy()
        if array.dtype.kind in "fiub":
            return ArrayRows(array, names)
    return ColumnRows([_pandas_column(name, column) for name, column in frame.items()], names)


def _pandas_column(name: Any, column: Any) -> Any:
    where = listing("column", [name])
    if column.dtype.kind in "mMc" or column.dtype == "category":
        raise ValueError(f"Features must be numbers, but {where} holds {column.dtype} values.")
    if column.dtype.kind not in "fiub":
        return _numbers(column.to_numpy(object), where)
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return _LazyColumn(
        column.array, lambda part: part.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    )


def _from_polars(frame: Any, schema: Schema | None) -> Rows:
    import polars as pl

    columns = frame.get_columns()
    if (positions := _positions(frame.columns, schema)) is not None:
        columns = [columns[j] for j in positions]
    _check_shape((frame.height, len(columns)))
    arrays: list[Any] = []
    for column in columns:
        dtype = column.dtype
        viewable = dtype.is_float() or (dtype.is_integer() and dtype != pl.Int128)
        if not (viewable or dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise ValueError(
                f"Features must be numbers, but {listing('column', [column.name])} holds {dtype} values."
            )
        if viewable and column.n_chunks() == 1 and not column.null_count():
            arrays.append(column.to_numpy())
        else:
            arrays.append(_LazyColumn(column, lambda part: part.cast(pl.Float64).to_numpy()))
    return ColumnRows(arrays, _names(frame.columns, schema))
