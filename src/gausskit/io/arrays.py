"""Arrays, lists and sparse matrices as `Rows`, without copying them."""

import sys
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import ArrayRows, ColumnRows, Rows, SparseRows
from gausskit.io.libraries import is_instance
from gausskit.messages import name_columns

NUMBER_KINDS = ("f", "i", "u", "b")
"""The kinds of NumPy type that convert to float64."""


def array_rows(X: Any) -> Rows:
    if type(X) is np.ndarray:
        return _from_array(X)
    if is_instance(X, "scipy.sparse", "spmatrix", "sparray"):
        check_shape(X.shape, X.dtype)
        return SparseRows(X.tocsr())
    if np.ma.isMaskedArray(X) or (isinstance(X, list | tuple) and any(map(np.ma.isMaskedArray, X))):
        return _from_array(np.ma.asarray(X, np.float64).filled(np.nan))
    array = np.asarray(X)
    # NumPy turns a whole list into text for the sake of one word, which would hide the culprit.
    return _from_array(np.asarray(X, object) if array.dtype.kind == "U" else array)


def check_shape(shape: tuple[int, ...], dtype: Any = None) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, rows by features, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if dtype is not None and dtype.kind == "c":
        raise ValueError("Complex data not supported.")


def column_of_numbers(cells: NDArray[Any], where: str) -> NDArray[Any]:
    """A column of any type as numbers. Among Python objects, None is a missing cell."""
    if cells.dtype.kind in NUMBER_KINDS:
        return cells
    if cells.dtype.kind != "O":
        raise not_numbers(where, f"{cells.dtype} values")
    absent = (type(None), type(getattr(sys.modules.get("pandas"), "NA", None)))
    kinds = set(map(type, cells))
    if odd := tuple(kind for kind in kinds if not issubclass(kind, (Real, Decimal, np.bool_, *absent))):
        row, cell = next((row, cell) for row, cell in enumerate(cells) if isinstance(cell, odd))
        if isinstance(cell, dict | list | set):
            float(cell)  # type: ignore[arg-type]  # the TypeError that scikit-learn's callers expect
        raise not_numbers(where, f"{cell!r} in row {row}")
    if kinds.isdisjoint(absent):
        return cells.astype(np.float64)
    return np.array([np.nan if isinstance(cell, absent) else cell for cell in cells], np.float64)


def not_numbers(where: str, content: str) -> ValueError:
    return ValueError(f"Features must be numbers, but {where} holds {content}.")


def _from_array(array: NDArray[Any]) -> Rows:
    check_shape(array.shape, array.dtype)
    if array.dtype.kind in NUMBER_KINDS:
        return ArrayRows(array)
    return ColumnRows([column_of_numbers(cells, name_columns(None, [j])) for j, cells in enumerate(array.T)])
