"""Scoring every row of any kind of input."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.source import chained
from gausskit.io.libraries import is_dask, is_in_memory
from gausskit.io.memory import as_rows
from gausskit.io.tensors import as_array


def map_rows(X: Any, schema: Schema, score: Callable[[Rows], NDArray[Any]]) -> Any:
    """The result has the leading axes of an array. For a Dask collection it is a lazy Dask array."""
    X = np.asanyarray(X) if isinstance(X, list | tuple) and X and np.ndim(X[0]) > 1 else as_array(X)
    if getattr(X, "ndim", 2) > 2:
        scores = map_rows(X.reshape(-1, X.shape[-1]), schema, score)
        return scores.reshape(*X.shape[:-1], *scores.shape[1:])
    if is_in_memory(X):
        return score(as_rows(X, schema))
    if is_dask(X):
        from gausskit.io.cluster import map_lazily

        return map_lazily(X, schema, score)
    from gausskit.io.sources import as_source

    parts = as_source(X, schema=schema).reduce(lambda batch: [score(batch.rows)], chained)
    return np.concatenate(parts)
