"""The half of the rows whose covariance has the least determinant, sought from deterministic starts.

The steps are Rousseeuw and Van Driessen's (1999). The starts follow Hubert, Rousseeuw and Verdonck (2012).
"""

import numpy as np

from gausskit.linalg.blocks import TINY, squared_norms
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.medians import middles
from gausskit.types import Floats, Mask

_MOST_STEPS = 10
"""Later ones trade a few rows at the border, which reweighting would take in or leave out anyway."""


def tightest_half(scores: Floats, floors: Floats) -> Mask:
    """Of complete rows that are centred on their medians and scaled. Each variance gains its floor."""
    n_rows, n_columns = scores.shape
    half = (n_rows + n_columns + 1) // 2
    halves = _nearest(_starting_distances(scores), half)
    for _ in range(_MOST_STEPS):
        centres, factor = _fits(scores, halves, floors)
        distances = squared_norms((scores - centres[:, None]) @ factor.whiteners.mT)
        before, halves = halves, np.where(np.isnan(distances), halves, _nearest(distances, half))
        if np.array_equal(before, halves):
            break
    # A tight cluster of outliers, with some good rows, may have the least determinant of all. Its centre
    # gives it away, by lying farther from the medians than most rows do (Olive and Hawkins 2010).
    is_astray = squared_norms(centres) > np.median(squared_norms(scores))
    return before[np.lexsort((factor.log_det, is_astray))[0]]


def _starting_distances(scores: Floats) -> Floats:
    """(starts, rows), along the axes of three covariances that far rows cannot sway, and the columns."""
    lengths = squared_norms(scores)
    directions = scores / np.sqrt(lengths + TINY)[:, None]
    bounded = np.tanh(scores)
    inner = scores * _nearest(lengths, len(scores) // 2 + 1)[:, None]
    _, axes = np.linalg.eigh([each.T @ each for each in (directions, bounded, inner)])
    along = axes.mT @ scores.T
    along -= middles(along).mean(axis=0)[..., None]
    along /= middles(np.abs(along))[1, ..., None] + TINY**0.25
    return np.vstack([lengths, np.einsum("sji,sji->si", along, along)])


def _nearest(distances: Floats, count: int) -> Mask:
    """So many along the last axis, and any that tie with the last of them."""
    return distances <= np.partition(distances, count - 1, axis=-1)[..., count - 1, None]


def _fits(scores: Floats, halves: Mask, floors: Floats) -> tuple[Floats, DenseFactor]:
    shares = halves / halves.sum(axis=1, keepdims=True)
    centres = shares @ scores
    covariances = (scores.T * shares[:, None]) @ scores - centres[:, :, None] * centres[:, None]
    return centres, DenseFactor.of(covariances + np.diag(floors))
