"""What users hand to a single Gaussian, where a flat array may be one point or many."""

from typing import Any

import numpy as np

from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.io.libraries import is_in_memory, is_instance
from gausskit.io.sources import as_source
from gausskit.io.tensors import as_array

_FEW_CELLS = 2**14
"""Up to here, the way in that every kind of input shares takes about as long as the work itself."""


def is_small_array(X: Any) -> bool:
    """Whether X is a few rows of float64, which need no reading."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size <= _FEW_CELLS and X.dtype == np.float64


def as_table(X: Any, n_features: int = 1) -> tuple[Any, bool]:
    """X with two dimensions, and whether it was one point. A flat X is many points only if d is 1."""
    X = as_array(X)
    if not is_in_memory(X):
        return X, False
    if is_instance(X, "pandas", "Series") and n_features > 1:
        return (X.to_frame().T if X.index.inferred_type == "string" else X.to_numpy()[None]), True
    if is_instance(X, "pandas", "Series") or is_instance(X, "polars", "Series"):
        if n_features == 1 and X.name:
            return X.to_frame(), False
    elif np.ndim(X) > 1:
        return X, False
    array = np.asanyarray(X)
    if n_features > 1:
        return array.reshape(1, -1), True
    return array.reshape(-1, 1), array.ndim == 0


def points_source(X: Any, y: Any = None, weights: Any = None, schema: Schema | None = None) -> Source:
    """`as_source`, where X may also be flat."""
    table, _ = as_table(X, 1 if schema is None else schema.n_columns)
    return as_source(table, y, weights, schema)
