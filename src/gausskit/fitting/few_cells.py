"""The moments of one small class, where the calls of the usual pass would cost more than its arithmetic."""

import numpy as np

from gausskit.linalg.blocks import column_sums
from gausskit.linalg.rank import LARGEST_VALUE
from gausskit.linalg.scatter import PooledScatter
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats


def moments_of_few_cells(values: Floats) -> ClassMoments | None:
    """Of unweighted rows. None if they are wide, or have anything that needs care or a message."""
    n_rows, n_features = values.shape
    if not 0 < n_features < n_rows:
        return None
    columns = values.T.copy()
    low = np.minimum.reduce(columns, axis=1)
    high = np.maximum.reduce(columns, axis=1)
    for least, greatest in zip(low.tolist(), high.tolist(), strict=True):
        if not (-LARGEST_VALUE < least and least + 1 / LARGEST_VALUE < greatest < LARGEST_VALUE):
            return None
    # A first centre inside the range keeps the sums small, however far from zero the rows lie.
    columns -= low[:, None]
    offsets = column_sums(columns.T) / n_rows
    columns -= offsets[:, None]
    counts = np.array([float(n_rows)])
    scatter = PooledScatter(1, np.dot(columns, columns.T)[None])
    return ClassMoments(np.zeros(1, int), counts, counts, (low + offsets)[None], scatter, low, high)
