"""Filling gaps with their conditional means, and summing the doubt that is left in them."""

import numpy as np

from gausskit.linalg.factor import Factor
from gausskit.linalg.gaps import find_gaps
from gausskit.linalg.scatter import PooledScatter, Storage
from gausskit.types import Floats, Mask


def fill_gaps(
    factor: Factor, z: Floats, missing: Mask, weights: Floats, storage: Storage = PooledScatter, slot: int = 0
) -> Floats:
    """Fill z in place, as `Factor.fill` does. Returns the rows' conditional covariances, summed and flat."""
    size = z.shape[1]
    gaps = list(find_gaps(missing))
    _, conditionals = factor.fill(z, gaps, slot)
    total = np.zeros(storage.dimensions(1, size)).ravel()
    for (rows, columns), conditional in zip(gaps, conditionals, strict=True):
        weighted = conditional.T * weights[rows].sum(axis=1)
        total += np.bincount(storage.flat_cells(columns, size).ravel(), weighted.T.ravel(), len(total))
    return total
