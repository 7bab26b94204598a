"""Filling the gaps of wide rows that nearly determine each other, as smooth spectra do.

A column's mean in such a gap is a spike, far above the noise, that would hide any faint band.
"""

import numpy as np

from gausskit.linalg.blocks import TINY, squared_norms
from gausskit.linalg.rank import RESOLUTION
from gausskit.types import Floats, Indices

_MOST_UNEXPLAINED = 0.25
"""Of a typical row's variance. With more, filled cells would lack too much of their spread."""

_MOST_STEPS = 30
_SETTLED = 0.01
"""Of what the other rows leave unexplained in a cell: a smaller step, squared, is lost in that noise."""


def completed(residuals: Floats) -> Floats | None:
    """Each missing cell from a ridge regression of its row on all the others. None if that works badly."""
    missing = np.isnan(residuals)
    rows = np.where(missing, 0, residuals)
    lengths = np.sqrt(squared_norms(rows.T))
    rows /= np.where(lengths > 0, lengths, 1)
    incomplete = np.flatnonzero(missing.any(axis=1))
    gaps = missing[incomplete]
    for step in range(_MOST_STEPS):
        errors = _left_out_errors(rows, incomplete)
        unexplained = squared_norms(errors * ~gaps)
        if (
            step == 0
            and np.median(unexplained / (squared_norms(rows[incomplete]) + TINY)) > _MOST_UNEXPLAINED
        ):
            return None
        rows[missing] -= errors[gaps]
        if np.mean(errors[gaps] ** 2) < _SETTLED * np.median(unexplained) / rows.shape[1]:
            break
    return rows * lengths


def _left_out_errors(rows: Floats, chosen: Indices) -> Floats:
    """Each chosen row, less its regression on the others. The ridge is a typical direction's variance."""
    values, vectors = np.linalg.eigh(rows @ rows.T)
    ridge = max(np.median(values), RESOLUTION * values[-1], TINY)
    inverse = vectors[chosen] / (np.maximum(values, 0) + ridge) @ vectors.T
    return inverse / inverse[np.arange(len(chosen)), chosen, None] @ rows
