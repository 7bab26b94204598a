"""Checking what users hand to a single Gaussian: its parameters, its points and its training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gausskit.core.accumulate import refuse_tiny
from gausskit.core.messages import listing, name_columns, warn
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Recipe
from gausskit.core.types import Floats, Indices, Names
from gausskit.io.features import Schema, is_instance
from gausskit.io.sources import as_source, is_in_memory
from gausskit.methods.fitting import estimate_moments


def checked_parameters(mean: Any, cov: Any, names: Sequence[Any] | None) -> tuple[Floats, Floats, Names]:
    """Private copies of a mean and a covariance, refusing one that is asymmetric or indefinite."""
    if is_instance(mean, "pandas", "Series"):
        cov = cov.loc[mean.index, mean.index] if is_instance(cov, "pandas", "DataFrame") else cov
        names = mean.index.tolist() if names is None else names
    rounding = 1e-5 if np.asarray(cov).dtype == np.float32 else 1e-9
    mean, cov = np.array(mean, np.float64, ndmin=1), np.array(cov, np.float64, ndmin=2)
    size = len(mean)
    if mean.ndim != 1 or cov.shape != (size, size) or size == 0:
        raise ValueError(f"mean and cov must have shapes (d,) and (d, d), not {mean.shape} and {cov.shape}.")
    if names is not None and not len(names) == len(set(names)) == size:
        raise ValueError(f"names must give each of the {size} columns a name of its own.")
    if not (np.isfinite(mean).all() and np.isfinite(cov).all()):
        raise ValueError("mean and cov must be finite.")
    # On the correlation scale, so that units cannot hide a fault.
    scale = np.sqrt(np.maximum(cov.diagonal(), 0))
    bounds = np.outer(scale, scale)
    correlations = cov / np.where(bounds > 0, bounds, 1)
    if (np.abs(cov - cov.T) > rounding * bounds).any():
        raise ValueError("cov must be symmetric.")
    too_correlated = (np.abs(cov) > (1 + rounding) * bounds).any()
    if too_correlated or np.linalg.eigvalsh(correlations)[0] < -rounding * size:
        raise ValueError("cov must be positive semi-definite, but gives some direction a negative variance.")
    return mean, (cov + cov.T) / 2, None if names is None else tuple(names)


def as_table(X: Any, n_features: int = 1) -> tuple[Any, bool]:
    """X with two dimensions, and whether it was one point. A flat X is many points only if d is 1."""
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


def find_columns(keys: Any, names: Names, size: int) -> Indices:
    """The positions of some columns. Keys are names if all of them are, and otherwise positions."""
    keys = [keys] if np.ndim(keys) == 0 else list(keys)
    by_position = all(isinstance(key, int | np.integer) and -size <= key < size for key in keys)
    named = set(keys) <= set(names or ())
    positions = np.array(keys, np.intp) % size if by_position and not named else find_named(keys, names)
    if not 0 < len(keys) == len(set(positions)):
        raise ValueError(f"Give each column once, and at least one, not {keys}.")
    return positions


def find_named(keys: Sequence[Any], names: Names) -> Indices:
    where = {name: j for j, name in enumerate(names or ())}
    if absent := [key for key in keys if key not in where]:
        raise ValueError(f"Cannot find {listing('column', absent)}.")
    return np.array([where[key] for key in keys])


def moments_of(X: Any, weights: Any, schema: Schema | None = None) -> ClassMoments:
    """The moments of all rows as one class, by EM if cells are missing."""
    moments, notes = estimate_moments(as_source(as_table(X)[0], None, weights, schema), Recipe())
    require_values(moments)
    warn(notes)
    return moments


def require_values(moments: ClassMoments) -> None:
    """Refuse moments that leave some column's mean or variance unknown."""
    if len(moments.counts) == 0:
        raise ValueError("There are no rows to fit: the data is empty, or every sample weight is zero.")
    if (empty := moments.low > moments.high).any():
        raise ValueError(f"There is no value in {name_columns(moments.names, np.flatnonzero(empty))}.")
    refuse_tiny(moments)
