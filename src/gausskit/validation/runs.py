"""Runs of neighbouring rows, which stand in for groups that were not given."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import indicator_groups
from gausskit.data.sample import Sample
from gausskit.linalg.blocks import squared_norms
from gausskit.types import Floats, Indices, Mask
from gausskit.validation.likeness import standard_residuals

_N_RUNS = 5
"""In each class. Longer runs cut fewer subjects in two, and these still leave four fifths of the rows."""

_LEAST_LIKENESS = 0.15
_LEAST_STANDARD_ERRORS = 5
"""Neighbours are far more alike than chance if their correlation passes both."""

_MOST_FACTOR_LEVELS = 10
"""A category with no more is taken for a factor of the design. One with more may name the subjects."""

_LARGE_JUMP = 0.4
"""A squared step of this share of the largest near it is taken for a change of subject."""


@dataclass(frozen=True)
class Runs:
    """Run i + 1 of class k starts at position `starts[k, i]` of the data."""

    starts: Indices

    @classmethod
    def among(cls, sample: Sample) -> Runs | None:
        """None unless neighbouring rows of a class are far more alike than chance."""
        order = np.lexsort((sample.positions, sample.codes))
        codes = sample.codes[order]
        are_neighbours = codes[1:] == codes[:-1]
        residuals = _unexplained(sample.kept.take(order), are_neighbours)
        if not _are_alike(residuals, are_neighbours):
            return None
        jumps = np.append(0, squared_norms(np.diff(residuals, axis=0)))
        positions = sample.positions[order]
        starts = [positions[codes == k][_cuts(jumps[codes == k])] for k in range(len(sample.classes))]
        return cls(np.array(starts))

    def at(self, positions: Indices, class_codes: Indices) -> Indices:
        return (positions[:, None] >= self.starts[class_codes]).sum(axis=1)


def _unexplained(batch: Batch, are_neighbours: Mask) -> Floats:
    """Residuals, less their regression on the small categories and on what the table is sorted by.

    Sorting makes neighbours alike in the key, and in whatever goes with it, but harms nothing.
    """
    n_levels = np.zeros(batch.rows.shape[1], np.intp)
    for positions in indicator_groups(batch.rows.names).values():
        n_levels[positions] = len(positions)
    columns, residuals = standard_residuals(batch)
    may_be_key = n_levels[columns] <= _MOST_FACTOR_LEVELS
    is_factor = may_be_key & (n_levels[columns] > 0)
    steps = np.diff(residuals, axis=0)
    is_key = np.zeros(len(columns), bool)
    are_tied = are_neighbours
    while are_tied.any() and (found := _are_sorted(steps, are_tied, is_factor) & may_be_key & ~is_key).any():
        is_key |= found
        are_tied = are_tied & ~steps[:, found].any(axis=1)  # the next key orders the rows that these tie
    keys = residuals[:, is_key | is_factor]
    others = residuals[:, ~(is_key | is_factor)]
    return others - keys @ np.linalg.lstsq(keys, others)[0] if keys.size and others.size else others


def _are_sorted(steps: Floats, are_tied: Mask, is_factor: Mask) -> Mask:
    """Among tied rows, a sorted number goes one way, and a sorted level's indicator rises and falls once."""
    starts = np.flatnonzero(np.diff(np.cumsum(~are_tied)[are_tied], prepend=-1))
    steps = steps[are_tied]
    is_sorted = (steps.min(axis=0) >= 0) | (steps.max(axis=0) <= 0)
    n_changes = np.add.reduceat(steps[:, is_factor] != 0, starts, dtype=np.intp)
    is_sorted[is_factor] = n_changes.max(axis=0) <= 2
    return is_sorted & steps.any(axis=0)


def _are_alike(residuals: Floats, are_neighbours: Mask) -> bool:
    """Von Neumann's ratio over all the columns, beside its spread when the rows are shuffled."""
    n_pairs = np.count_nonzero(are_neighbours)
    covariance = residuals.T @ residuals / len(residuals)
    if n_pairs == 0 or not (variance := covariance.trace()) > 0:
        return False
    products = np.einsum("ij,ij->i", residuals[1:], residuals[:-1])[are_neighbours]
    # Cells that are rarely other than 0 give a few large products, so their own spread counts too.
    spread = max(np.sum(covariance**2), products.var())
    least = max(_LEAST_LIKENESS * variance, _LEAST_STANDARD_ERRORS * np.sqrt(spread / n_pairs))
    return bool(products.mean() > least)


def _cuts(jumps: Floats) -> Indices:
    """Where each later run starts: at the large jump that is nearest to its even share."""
    borders = ((np.arange(_N_RUNS) + 1 / 2) * len(jumps) / _N_RUNS).astype(np.intp)
    cuts = []
    for low, high in pairwise(borders):
        window = np.arange(low, max(high, low + 1))
        large = window[jumps[window] >= _LARGE_JUMP * jumps[window].max()]
        cuts.append(large[np.abs(large - (low + high) / 2).argmin()])
    return np.array(cuts)
