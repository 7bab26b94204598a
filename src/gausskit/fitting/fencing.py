"""Where a column's values end and wild ones begin, found from a sample of the rows.

Each side of a column is judged apart, by how far its cells lie from the medians of their classes. Wild cells
are those beyond an empty stretch, which must be the longer the heavier the tail before it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import number_positions
from gausskit.features.fences import Fences
from gausskit.features.wild_cells import WildCells
from gausskit.linalg.blocks import BLOCK_CELLS, TINY, slices
from gausskit.linalg.medians import class_medians, class_middles, usual_distances
from gausskit.linalg.threads import parallel_map
from gausskit.types import Floats, Indices, Mask

_LEAST_LEAP = 8.0
"""How many times as far out a wild cell must be as any other. One lost decimal place is seldom less."""

_MOST_LEAP = 1000.0
"""This is enough after any tail: even a Cauchy column has such a leap only once in a thousand."""

_SURPRISE = 12.0
"""A tail that follows a power law gives a wild-looking leap with a chance of exp(-12)."""

_LEAST_TAIL = 5
"""Cells from which to judge a tail. With fewer off the median, it is taken to be as heavy as any."""

_RARE = 0.05
_COMMON = 0.1
_VAST_LEAP = 100
"""Far cells that are not all one code must be rare or, after a vast leap, not common. Else they are real."""

_FEW_VALUES = 20
_BEYOND_A_SERIES = 30
"""In a column of few values a common one may be the last of a series, such as doses of 1, 10 and 100."""

_TELLING = 1e-3
"""Far cells that crowd into one class, with less than this chance, are evidence of that class."""

_NEW_CLASS_REACH = 30
"""In median deviations: about as far as the fences lie from a Gaussian class."""

_DIGITS = 2
"""Of a fence, in standard deviations from the mean. More would tell of single cells in a model file."""


def fences_for(batch: Batch) -> Fences:
    """The rows must be distinct, as copies of one far cell would pass for several."""
    n_features = batch.rows.shape[1]
    numbers = number_positions(batch.rows.names, n_features)
    ends = np.tile([[-np.inf], [np.inf]], n_features)
    if len(numbers) and len(batch.codes):
        values = batch.rows.view()

        def settle(span: slice) -> None:
            with np.errstate(all="ignore"):
                ends[:, numbers[span]] = _ends(values[:, numbers[span]], batch.codes)

        parallel_map(settle, slices(len(numbers), max(BLOCK_CELLS // len(values), 1)))
    return Fences(ends[0], ends[1], batch.rows.names, WildCells.none(n_features))


def with_room_for(fences: Fences, newcomers: Batch) -> Fences:
    """Moved out for any of these classes that lies far off. The model has had no rows of them."""
    if len(newcomers.codes) == 0:
        return fences
    values = newcomers.rows.view()
    medians = class_medians(values, newcomers.codes)
    deviations = _deviations(values - medians[newcomers.codes], newcomers.codes)
    reach = np.fmax(_NEW_CLASS_REACH * deviations, (fences.high - fences.low) / 4)
    low = np.fmin(fences.low, np.fmin.reduce(medians - reach))
    high = np.fmax(fences.high, np.fmax.reduce(medians + reach))
    return replace(fences, low=low, high=high)


def _ends(values: Floats, codes: Indices) -> Floats:
    medians = class_medians(values, codes)
    residuals = values - medians[codes]
    # A column that is mostly one value, or a class that is far wider than the others, must not seem to leap.
    usual = np.fmax(usual_distances(residuals), np.fmax.reduce(_deviations(residuals, codes)))
    residuals[np.isnan(residuals)] = 0
    ordered = np.sort(residuals.T, axis=1)
    n_off_centre = np.count_nonzero(ordered, axis=1)
    below = _Side(-ordered, usual, n_off_centre).extent(-residuals, values, codes)
    above = _Side(ordered[:, ::-1], usual, n_off_centre).extent(residuals, values, codes)
    # Nothing is wild that lies no farther out than tame cells do on the other side.
    low = np.fmin.reduce(medians) - np.maximum(below.fence, above.tame)
    high = np.fmax.reduce(medians) + np.maximum(above.fence, below.tame)
    ends = np.array([low, high])
    return _coarse(ends, values)


class _Extent(NamedTuple):
    """How far out the last tame cell of each column lies, and its fence."""

    tame: Floats
    fence: Floats


class _Side:
    """The (d, rows) distances out on one side of each column, the farthest first."""

    def __init__(self, distances: Floats, usual: Floats, n_off_centre: Indices) -> None:
        self.n_rows = distances.shape[1]
        self.n_tail = max(round((self.n_rows / 2) ** 0.5), _LEAST_TAIL)
        self.distances = np.maximum(distances[:, : self.n_rows // 2 + self.n_tail + 1], usual[:, None])
        self.n_off_centre = n_off_centre

    def extent(self, residuals: Floats, values: Floats, codes: Indices) -> _Extent:
        distances = self.distances
        farthest = distances[:, 0].copy()
        reach = distances[:, 0] * self._room(self._heaviness(slice(None), 0))
        # The nearest leap comes last, and so prevails.
        for j, last in np.argwhere(distances[:, :-1] > _LEAST_LEAP * distances[:, 1:]).tolist():
            wild, tame = distances[j, last : last + 2]
            heaviness = self._heaviness(j, last + 1)
            is_leap = wild > tame * _leap(heaviness, last + 1)
            if is_leap and _are_slips(values[:, j], residuals[:, j] >= wild, wild / tame, codes):
                reach[j] = min(tame * self._room(heaviness), wild / 2)
                farthest[j] = tame
        return _Extent(farthest, np.where(reach > 0, reach, np.inf))

    def _room(self, heaviness: Floats) -> Floats:
        """How many times as far out as the last tame cell a new one may lie.

        A tail of few cells often seems heavier than it is. Even a Cauchy one passes N times its last cell in
        only one new row of N^2.
        """
        most = np.where(np.isfinite(heaviness), max(self.n_rows, _LEAST_LEAP), np.inf)
        return np.minimum(_leap(heaviness, 1), most)

    def _heaviness(self, columns: int | slice, n_beyond: int) -> Floats:
        """Hill's (1975) estimate of the tail's exponent, from the cells that come after so many."""
        logs = np.log(self.distances[columns, n_beyond : n_beyond + self.n_tail + 1])
        estimate = (logs - logs[..., -1:]).sum(axis=-1) / max(logs.shape[-1] - 1, 1)
        return np.where(self.n_off_centre[columns] - n_beyond > 2 * _LEAST_TAIL, estimate, np.inf)


def _leap(heaviness: Floats, n_beyond: int) -> Floats:
    """The least ratio that such a tail would not leave before its last so many cells."""
    return np.clip(np.exp(_SURPRISE * heaviness / n_beyond), _LEAST_LEAP, _MOST_LEAP)


def _are_slips(column: Floats, is_far: Mask, leap: float, codes: Indices) -> bool:
    """Whether the cells beyond a leap are mistakes or a code, and not a part of the population."""
    share = float(is_far.mean())
    if np.ptp(column[is_far]) > 0:
        return share <= (_COMMON if leap >= _VAST_LEAP else _RARE) and not _tell_the_class(is_far, codes)
    if share <= _RARE or len(np.unique(column)) > _FEW_VALUES:
        return True
    return leap >= (_MOST_LEAP if _tell_the_class(is_far, codes) else _BEYOND_A_SERIES)


def _tell_the_class(is_far: Mask, codes: Indices) -> bool:
    n_far = np.count_nonzero(is_far)
    shares = np.bincount(codes) / len(codes)
    far_shares = np.bincount(codes[is_far], minlength=len(shares)) / n_far
    # Chernoff's bound on the chance that a class gets so many of them.
    divergences = sum(
        p * np.log((p + TINY) / (q + TINY)) for p, q in ((far_shares, shares), (1 - far_shares, 1 - shares))
    )
    surprise = n_far * np.max(divergences, where=far_shares > shares, initial=0)
    return bool(surprise > np.log(len(shares) / _TELLING))


def _deviations(residuals: Floats, codes: Indices) -> Floats:
    """The median size of each class's residuals, as (K, d)."""
    return class_middles(np.abs(residuals), codes)[0]


def _coarse(ends: Floats, values: Floats) -> Floats:
    is_tame = (values >= ends[0]) & (values <= ends[1])
    means = values.sum(axis=0, where=is_tame) / is_tame.sum(axis=0)
    deviations = np.sqrt(np.square(values - means).sum(axis=0, where=is_tame) / is_tame.sum(axis=0))
    signs = np.array([[-1], [1]])
    offsets = signs * (ends - means) / deviations
    steps = 10 ** (np.floor(np.log10(offsets)) + 1 - _DIGITS)
    rounded = means + signs * np.ceil(offsets / steps) * steps * deviations
    return np.where(np.isfinite(rounded), rounded, signs * np.inf)
