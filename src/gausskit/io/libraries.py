"""Recognising other libraries' values without importing those libraries."""

import os
import sys
from typing import Any

import numpy as np


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` that imports nothing: a library that is not loaded cannot have made the value."""
    library = sys.modules.get(module)
    # A class is absent while another thread is still importing its library.
    return library is not None and isinstance(value, tuple(getattr(library, name, ()) for name in classes))


def is_frame(X: Any) -> bool:
    return is_instance(X, "pandas", "DataFrame") or is_instance(X, "polars", "DataFrame")


def is_arrow(X: Any) -> bool:
    return is_instance(X, "pyarrow", "Table", "RecordBatch")


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def is_path(X: Any) -> bool:
    """Whether X is a path, or a list of them."""
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | os.PathLike)


def is_in_memory(X: Any) -> bool:
    return type(X) is np.ndarray or not (is_dask(X) or is_path(X) or is_instance(X, "polars", "LazyFrame"))


def column_names(X: Any) -> list[Any] | None:
    """Those of a table of any library, in memory or lazy. None for an array."""
    if is_arrow(X):
        return X.schema.names
    if is_instance(X, "polars", "DataFrame", "LazyFrame"):
        return X.collect_schema().names()
    return list(X.columns) if hasattr(X, "columns") else None
