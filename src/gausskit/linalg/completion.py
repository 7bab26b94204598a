"""Filling the gaps of wide rows that nearly determine each other, as smooth spectra do.

A column's mean in such a gap is a spike, far above the noise, that would hide any faint band.
"""

from collections.abc import Sequence

import numpy as np

from gausskit.linalg.blocks import TINY, squared_norms
from gausskit.linalg.rank import RESOLUTION
from gausskit.types import Floats, Mask

_MOST_UNEXPLAINED = 0.25
"""Of a typical row's variance. With more, filled cells would lack too much of their spread."""

_FIRST_RIDGE = 0.1
"""Of a row's squared length. It halves at each step until it is the variance of a typical direction. Were it
that small at once, rows with a gap in the same column would bear out each other's spikes."""

_MOST_STEPS = 40
_SETTLED = 0.01
"""Of what the other rows leave unexplained in a cell: a smaller step, squared, is lost in that noise."""


def completed(points: Floats, directions: Sequence[Floats] = ()) -> Floats | None:
    """Each missing cell from a ridge regression of its row on all the others. None if that works badly.

    Any `directions` are differences between further rows, which are complete.
    """
    missing = np.isnan(points)
    centre = np.nansum(points, axis=0) / np.maximum(len(points) - missing.sum(axis=0), 1)
    rows = np.vstack([np.where(missing, 0, points - centre), *directions])
    scale = np.sqrt(squared_norms(rows.T) / len(rows))
    rows /= np.where(scale > 0, scale, 1)
    # A copy of a row would predict it perfectly, gaps and all.
    distinct = {row.tobytes(): i for i, row in enumerate(rows)}
    originals = np.array([distinct[row.tobytes()] for row in rows[: len(points)]])
    kept = np.sort(list(distinct.values()))
    rows = rows[kept]
    n_points = kept.searchsorted(len(points))
    if not _filled(rows, missing[kept[:n_points]]):
        return None
    return np.where(missing, centre + rows[kept.searchsorted(originals)] * scale, points)


def _filled(rows: Floats, missing: Mask) -> bool:
    """In place, for the first rows, whose `missing` cells hold 0."""
    incomplete = np.flatnonzero(missing.any(axis=1))
    gaps = missing[incomplete]
    sizes = squared_norms(rows[incomplete]) + TINY
    points = rows[: len(missing)]
    # Centred rows sum to 0, so each would follow from the others whatever its gaps held.
    points += 1
    for step in range(_MOST_STEPS):
        values, vectors = np.linalg.eigh(rows @ rows.T)
        noise = max(np.median(values), RESOLUTION * values[-1])
        ridge = max(_FIRST_RIDGE * rows.shape[1] / 2**step, noise)
        inverse = vectors[incomplete] / (np.maximum(values, 0) + ridge) @ vectors.T
        # Each row less its regression on the others, as leaving one out of a ridge regression gives it.
        errors = inverse / inverse[np.arange(len(incomplete)), incomplete, None] @ rows
        unexplained = squared_norms(errors * ~gaps)
        if step == 0 and np.median(unexplained / sizes) > _MOST_UNEXPLAINED:
            return False
        points[missing] -= errors[gaps]
        if ridge == noise and np.mean(errors[gaps] ** 2) < _SETTLED * np.median(unexplained) / rows.shape[1]:
            break
    points -= 1
    return True
