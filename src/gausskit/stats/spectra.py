"""Telling columns that sample a curve, such as wavelengths, from separate measurements."""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.validation.likeness import class_means

_LEAST_COLUMNS = 30
"""The coefficients of fewer can be read in a table."""

_LEAST_LIKENESS = 0.7
_LEAST_FALL = 2
"""Neighbours must be so correlated, and distant columns so many times farther from a correlation of 1."""


def is_spectrum(batch: Batch) -> bool:
    n_columns = batch.rows.shape[1]
    if n_columns < _LEAST_COLUMNS or batch.categories:
        return False
    values = batch.rows.view()
    residuals = np.nan_to_num(values - class_means(values, batch.codes)[batch.codes], copy=False)
    lengths = np.linalg.norm(residuals, axis=0)
    residuals /= np.where(lengths > 0, lengths, 1)

    def likeness(lag: int) -> float:
        return float(np.median((residuals[:, lag:] * residuals[:, :-lag]).sum(axis=0)))

    near = likeness(1)
    return near > _LEAST_LIKENESS and 1 - likeness(n_columns // 3) > _LEAST_FALL * (1 - near)
