"""A bounded sample of rows that merges like moments, and is fair to data sorted by class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.batch import Batch, join
from gausskit.data.labels import narrow, unite
from gausskit.linalg.blocks import sums_by
from gausskit.types import Floats, Indices, Labels, Names

SAMPLE_CELLS = 2**22
"""A sample stays within this many cells (32 MB), unless that would leave it too few rows to be of use."""

_KEY_RANGE = 2**64
_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9)
"""Odd numbers whose bits mix well, from the SplitMix generator (Steele, Lea and Flood 2014)."""

_SPARE_CANDIDATES = 50
"""Twice a class's quota of keys, and this many more, are sorted: chance will not leave it short."""


def sample_capacity(n_columns: int, least: int, most: int) -> int:
    """The rows that fit in `SAMPLE_CELLS`, held between these bounds."""
    return min(most, max(least, SAMPLE_CELLS // n_columns))


@dataclass(frozen=True)
class Sample:
    """At most `capacity` rows, shared as evenly between the classes as their sizes allow.

    A row's key is its position, scrambled, and each class keeps its smallest keys. That gives the same
    sample for any batching. Rows spaced evenly would never be neighbours, and would hide adjacent copies.
    """

    capacity: int
    kept: Batch
    """The rows, each with its own weight."""
    positions: Indices
    """Where each row was in the data."""
    totals: Floats
    """The weight of each class over all the rows offered, kept or not."""
    offered: int

    @classmethod
    def of(cls, batch: Batch, capacity: int, rows_before: int = 0, index: Indices | None = None) -> Sample:
        """Sample the batch, or only its rows `index`."""
        index = np.arange(len(batch.codes)) if index is None else index
        if batch.weights is not None:
            index = index[batch.weights[index] > 0]
        present = np.bincount(batch.codes[index], minlength=len(batch.classes)) > 0
        codes = narrow(np.cumsum(present) - 1, len(present)).take(batch.codes[index], mode="clip")
        weights = np.ones(len(index)) if batch.weights is None else batch.weights[index]
        positions = index + (rows_before + batch.rows.first_row)
        chosen = _choose(codes, positions, capacity)
        kept = replace(
            batch.take(index[chosen]),
            classes=batch.classes[present],
            codes=codes[chosen],
            weights=weights[chosen],
        )
        return cls(capacity, kept, positions[chosen], sums_by(codes, weights), len(index))

    @property
    def classes(self) -> Labels:
        return self.kept.classes

    @property
    def codes(self) -> Indices:
        return self.kept.codes

    @property
    def values(self) -> Floats:
        return self.kept.rows.view()

    @property
    def weights(self) -> Floats:
        return self.kept.frequencies

    @property
    def whole(self) -> bool:
        return len(self.codes) == self.offered

    def thinning(self, capacity: int) -> Indices:
        """At most `capacity` of these rows, even if that leaves some classes without one."""
        chosen = _choose(self.codes, self.positions, capacity)
        return chosen[:: math.ceil(len(chosen) / capacity)]

    def cut_to(self, capacity: int) -> Sample:
        """The sample that this lesser capacity would have given."""
        if len(self.codes) <= capacity:
            return self
        return replace(self.select(_choose(self.codes, self.positions, capacity)), capacity=capacity)

    def select(self, rows: Indices) -> Sample:
        return replace(self, kept=self.kept.take(rows), positions=self.positions[rows])

    def relabelled(self, labels: Labels) -> Sample:
        """The same sample under new, distinct labels."""
        return replace(self, kept=self.kept.relabelled(labels), totals=self.totals[labels.argsort()])

    def with_values(self, values: Floats) -> Sample:
        return replace(self, kept=self.kept.with_values(values))

    def under(self, names: Names) -> Sample:
        return replace(self, kept=self.kept.under(names))

    def standing_alone(self) -> Sample:
        """These rows as if they were all the data, with the weight of those that they stand for."""
        return replace(self, kept=self.batch(), offered=len(self.codes))

    def batch(self) -> Batch:
        """The rows, reweighted to stand for all that were offered."""
        if self.whole:
            return self.kept
        kept_totals = np.bincount(self.codes, self.weights)
        return replace(self.kept, weights=self.weights * self.totals[self.codes] / kept_totals[self.codes])


def merge_samples(parts: Sequence[Sample]) -> Sample:
    """The sample of all the parts' rows together."""
    parts = [part for part in parts if part.offered] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    capacity = parts[0].capacity
    kept = join([part.kept for part in parts])
    positions = np.concatenate([part.positions for part in parts])
    _, places = unite([part.classes for part in parts])
    totals = sums_by(np.concatenate(places), np.concatenate([part.totals for part in parts]))
    everything = Sample(capacity, kept, positions, totals, sum(part.offered for part in parts))
    return everything.select(_choose(kept.codes, positions, capacity))


def scrambled(numbers: Indices) -> Indices:
    """A different unsigned integer for each different number, as if drawn at random."""
    keys = numbers.astype(np.uint64)
    keys += 1
    for multiplier in _MULTIPLIERS:
        keys ^= keys >> 32
        keys *= multiplier
    return keys


def _choose(codes: Indices, positions: Indices, capacity: int) -> Indices:
    """The rows to keep, in order: the same number from each class, or all that it has."""
    if len(codes) <= capacity:
        return np.arange(len(codes))
    keys = scrambled(positions)
    sizes = np.bincount(codes)
    ascending = np.sort(sizes)
    room = (capacity - np.cumsum(ascending) + ascending) // np.arange(len(sizes), 0, -1)
    quota = max(1, int(room[np.argmax(room < ascending)]))
    # Keys are spread evenly, so nearly all rows can be ruled out without sorting them.
    ceilings = float(_KEY_RANGE) * (2 * quota + _SPARE_CANDIDATES) / np.maximum(sizes, 1)
    candidates = np.flatnonzero(keys < ceilings[codes])
    order = candidates[keys[candidates].argsort()]
    order = order[codes[order].argsort(kind="stable")]  # several times as quick as one sort by both
    ordered = codes[order]
    ranks = np.arange(len(order)) - ordered.searchsorted(np.arange(len(sizes), dtype=codes.dtype))[ordered]
    return np.sort(order[ranks < quota])
