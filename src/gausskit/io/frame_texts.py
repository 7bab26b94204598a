"""The columns of data frames that are not numbers, as codes."""

from numbers import Real
from typing import Any

import numpy as np

from gausskit.data.texts import Coded, Kind
from gausskit.io.columns.survey import HEAD_ROWS, MOST_SPELLINGS

_PANDAS_DATES = ("date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period")
_PANDAS_MIXTURES = ("mixed", "mixed-integer")
"""As `infer_dtype` names them."""


def pandas_coded(column: Any, is_category: bool) -> Coded | None:
    """None if the column, not known to be a category, may yet hold numbers."""
    kind = _pandas_kind(column)
    if not is_category:
        if kind is Kind.NUMBERS:
            return None
        head = column.iloc[:HEAD_ROWS]
        if kind is Kind.DATES or (len(column) > HEAD_ROWS and head.nunique() > MOST_SPELLINGS):
            column = head
    if kind is Kind.CATEGORICAL:
        spellings = _spellings(column.dtype.categories)
        return Coded(column.array.codes, spellings, kind, tuple(spellings) if column.dtype.ordered else ())
    codes, distinct = column.factorize()
    return Coded(codes.astype(np.min_scalar_type(-len(distinct) - 1)), _spellings(distinct), kind)


def _pandas_kind(column: Any) -> Kind:
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        return Kind.CATEGORICAL
    if isinstance(column.dtype, pd.ArrowDtype) and str(column.dtype).startswith("dictionary"):
        return Kind.TEXT
    content = pd.api.types.infer_dtype(column, skipna=True)
    if content in _PANDAS_MIXTURES:
        types = set(map(type, column.dropna()))
        is_text = any(issubclass(each, str) for each in types)
        return Kind.TEXT if is_text and all(issubclass(each, str | Real) for each in types) else Kind.NUMBERS
    if content in _PANDAS_DATES:
        return Kind.DATES
    return Kind.TEXT if content in ("string", "bytes") else Kind.NUMBERS


def _spellings(distinct: Any) -> list[str]:
    values = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct.tolist()
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]


def polars_coded(column: Any, is_category: bool) -> Coded | None:
    """None if the column, not known to be a category, may yet hold numbers."""
    import polars as pl

    kind = polars_kind(column.dtype)
    if not is_category:
        if kind is Kind.NUMBERS:
            return None
        head = column.head(HEAD_ROWS)
        if kind is Kind.DATES:
            column = head.to_physical()
        elif len(column) > HEAD_ROWS and head.n_unique() > MOST_SPELLINGS:
            column = head
    if isinstance(column.dtype, pl.Enum):
        order = tuple(column.dtype.categories.to_list())
        return Coded(_codes(column), order, kind, order)
    text = (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
    distinct = text.unique().drop_nulls()
    return Coded(_codes(text.cast(pl.Enum(distinct))), distinct.to_list(), kind)


def polars_kind(dtype: Any) -> Kind:
    import polars as pl

    if isinstance(dtype, pl.Categorical | pl.Enum):
        return Kind.CATEGORICAL
    if dtype.is_temporal():
        return Kind.DATES
    return Kind.TEXT if dtype == pl.String else Kind.NUMBERS


def _codes(enum: Any) -> Any:
    import polars as pl

    is_short = len(enum.dtype.categories) <= np.iinfo(np.int16).max
    return enum.to_physical().cast(pl.Int16 if is_short else pl.Int64).fill_null(-1).to_numpy()


def array_coded(cells: Any) -> Coded:
    """A column of an array that stands, by its position, for a category."""
    spellings = ["" if cell is None or (cell == cell) is not True else str(cell) for cell in cells.tolist()]
    distinct, codes = np.unique(np.array(spellings, object), return_inverse=True)
    return Coded(codes, distinct.tolist())
