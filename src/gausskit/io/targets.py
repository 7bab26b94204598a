"""Labels and weights of any type, checked."""

from typing import Any

import numpy as np

from gausskit.data.labels import encode, refuse_missing, sort_classes
from gausskit.io.libraries import is_instance
from gausskit.types import Floats, Indices, Labels

_HEAVIEST = 1e25
"""Weighted sums of the largest squares stay finite."""


def is_column_name(given: Any, X: Any) -> bool:
    """Whether y, or the weights, name a column of X. Under names of several levels, a tuple may."""
    if isinstance(given, tuple):
        levels = getattr(getattr(X, "columns", None), "nlevels", 1)
        return 1 < levels == len(given) and given in X.columns
    return isinstance(given, str)


def target_name(y: Any) -> str | None:
    """The name of the label column, if y is one or is a named series."""
    name = y.name if hasattr(y, "to_frame") else y
    return name if isinstance(name, str) and name else None


def as_labels(y: Any) -> tuple[Labels, Indices]:
    """The sorted classes, and each row's position among them."""
    if is_instance(y, "pandas", "Series", "Index", "Categorical") and not _is_plain_numpy(y.dtype):
        codes, distinct = y.factorize()
        refuse_missing(codes < 0)
        return sort_classes(distinct.tolist(), codes)
    if is_instance(y, "polars", "Series"):
        return _polars_labels(y)
    if isinstance(y, np.ma.MaskedArray):
        refuse_missing(np.ma.getmaskarray(y))
    if isinstance(y, list | tuple) and type(np.ma.masked) in set(map(type, y)):
        refuse_missing(np.array([label is np.ma.masked for label in y]))
    labels = np.asarray(y)
    if labels.dtype.kind in "Uf" and isinstance(y, list | tuple):
        labels = np.asarray(y, object)  # or NumPy would turn mixed types into one without a word
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(
            f"y should be a 1d array with one label for each row, but its shape is {labels.shape}."
        )
    return encode(labels.ravel())


def declared_order(y: Any) -> tuple[str, ...]:
    """The labels as text, in the order of an ordered categorical or a polars Enum. Other types have none."""
    dtype = getattr(y, "dtype", None)
    if getattr(dtype, "ordered", False) or is_instance(dtype, "polars", "Enum"):
        return tuple(map(str, dtype.categories))  # type: ignore[union-attr]
    return ()


def _is_plain_numpy(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def _polars_labels(y: Any) -> tuple[Labels, Indices]:
    import polars as pl

    if y.null_count():
        refuse_missing(y.is_null().to_numpy())
    if y.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return encode(y.to_numpy())
    text = y.cast(pl.String)
    distinct = text.unique()
    return sort_classes(distinct.to_list(), text.cast(pl.Enum(distinct)).to_physical().to_numpy())


def as_weights(given: Any, n_rows: int, name: str = "sample_weight", first_row: int = 0) -> Floats:
    try:
        if np.ma.isMaskedArray(given):
            given = np.ma.filled(given.astype(np.float64), np.nan)
        weights = np.asarray(given, np.float64)
    except TypeError, ValueError:
        raise ValueError(f"{name} must hold numbers.") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but X has {n_rows} rows.")
    if n_rows and not 0 <= weights.min() <= weights.max() < _HEAVIEST:
        row = np.argmin((weights >= 0) & (weights < _HEAVIEST))
        raise ValueError(
            f"A weight must not be negative, missing or over {_HEAVIEST:g}, but {name} is {weights[row]} in "
            f"row {first_row + row}."
        )
    return weights
