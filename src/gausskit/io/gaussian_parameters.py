"""Checking the mean and covariance that a user gives for a Gaussian."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gausskit.io.libraries import is_instance
from gausskit.io.tensors import as_array
from gausskit.types import Floats, Names

_DOUBLE_TOLERANCE = 1e-9
_SINGLE_TOLERANCE = 1e-5
"""On the correlation scale: above the rounding of each type, and below any typing slip."""


def checked_parameters(mean: Any, cov: Any, names: Sequence[Any] | None) -> tuple[Floats, Floats, Names]:
    """Private copies of a mean and a covariance, refusing one that is asymmetric or indefinite."""
    mean = as_array(mean)
    cov = as_array(cov)
    if is_instance(mean, "pandas", "Series"):
        cov = cov.loc[mean.index, mean.index] if is_instance(cov, "pandas", "DataFrame") else cov
        names = mean.index.tolist() if names is None else names
    tolerance = _SINGLE_TOLERANCE if np.asarray(cov).dtype == np.float32 else _DOUBLE_TOLERANCE
    mean = np.array(mean, np.float64, ndmin=1)
    cov = np.array(cov, np.float64, ndmin=2)
    size = len(mean)
    if mean.ndim != 1 or cov.shape != (size, size) or size == 0:
        raise ValueError(f"mean and cov must have shapes (d,) and (d, d), not {mean.shape} and {cov.shape}.")
    if names is not None and not len(names) == len(set(names)) == size:
        raise ValueError(f"names must give each of the {size} columns a name of its own.")
    if not (np.isfinite(mean).all() and np.isfinite(cov).all()):
        raise ValueError("mean and cov must be finite.")
    _require_covariance(cov, tolerance)
    return mean, (cov + cov.T) / 2, None if names is None else tuple(names)


def _require_covariance(cov: Floats, tolerance: float) -> None:
    """Judged on the correlation scale, so that units cannot hide a fault."""
    scale = np.sqrt(np.maximum(cov.diagonal(), 0))
    bounds = np.outer(scale, scale)
    correlations = cov / np.where(bounds > 0, bounds, 1)
    if (np.abs(cov - cov.T) > tolerance * bounds).any():
        raise ValueError("cov must be symmetric.")
    too_correlated = (np.abs(cov) > (1 + tolerance) * bounds).any()
    if too_correlated or np.linalg.eigvalsh(correlations)[0] < -tolerance * len(cov):
        raise ValueError("cov must be positive semi-definite, but gives some direction a negative variance.")
