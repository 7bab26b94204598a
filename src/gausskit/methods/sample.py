"""A bounded sample of rows that merges like moments, and is fair to data sorted by class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gausskit.core.blocks import sums_by
from gausskit.core.labels import narrow, unite
from gausskit.core.rows import ArrayRows, Batch
from gausskit.core.types import Floats, Indices, Labels, Names

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_KEY_RANGE = 2.0**64


@dataclass(frozen=True)
class Sample:
    """At most `capacity` rows, shared as evenly between the classes as their sizes allow.

    A row's key is the fractional part of its position times the golden ratio, and each class keeps its
    smallest keys. That spreads the sample through the data, and gives the same one for any batching.
    """

    capacity: int
    classes: Labels
    totals: Floats
    """The weight of each class over all the rows offered, kept or not."""
    offered: int
    values: Floats
    codes: Indices
    weights: Floats
    keys: Indices
    names: Names

    @classmethod
    def of(cls, batch: Batch, capacity: int, rows_before: int = 0, index: Indices | None = None) -> "Sample":
        """Sample the batch, or only its rows `index`."""
        index = np.arange(len(batch.codes)) if index is None else index
        if batch.weights is not None:
            index = index[batch.weights[index] > 0]
        sizes = np.bincount(batch.codes[index], minlength=len(batch.classes))
        codes = narrow(np.cumsum(sizes > 0) - 1, len(sizes)).take(batch.codes[index], mode="clip")
        weights = np.ones(len(index)) if batch.weights is None else batch.weights[index]
        keys = (index + (rows_before + batch.rows.first_row + 1)).astype(np.uint64) * _GOLDEN_RATIO
        chosen = _choose(codes, keys, capacity)
        return cls(
            capacity,
            batch.classes[sizes > 0],
            sums_by(codes, weights),
            len(index),
            batch.rows.take(index[chosen]),
            codes[chosen],
            weights[chosen],
            keys[chosen],
            batch.rows.names,
        )

    @property
    def whole(self) -> bool:
        return len(self.codes) == self.offered

    @property
    def positions(self) -> Indices:
        """Where each row was in the data, which its key encodes."""
        return (self.keys * np.uint64(pow(int(_GOLDEN_RATIO), -1, 2**64))).astype(np.int64) - 1

    def thinning(self, capacity: int) -> Indices:
        """At most `capacity` of these rows, even if that leaves some classes without one."""
        chosen = _choose(self.codes, self.keys, capacity)
        return chosen[:: -(-len(chosen) // capacity)]

    def select(self, rows: Indices) -> "Sample":
        return replace(
            self, **{name: getattr(self, name)[rows] for name in ("values", "codes", "weights", "keys")}
        )

    def standing_alone(self) -> "Sample":
        """These rows as if they were all the data, with the weight of those that they stand for."""
        return replace(self, weights=self.batch().frequencies, offered=len(self.codes))

    def batch(self) -> Batch:
        """The rows, reweighted to stand for all that were offered."""
        weights = self.weights
        if not self.whole:
            weights = weights * self.totals[self.codes] / np.bincount(self.codes, weights)[self.codes]
        return Batch(ArrayRows(self.values, self.names), self.classes, self.codes, weights)


def merge_samples(parts: Sequence[Sample]) -> Sample:
    """The sample of all the parts' rows together."""
    parts = [part for part in parts if part.offered] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    classes, positions = unite([part.classes for part in parts])
    codes = narrow(np.concatenate([where[part.codes] for part, where in zip(parts, positions)]), len(classes))
    keys = np.concatenate([part.keys for part in parts])
    chosen = _choose(codes, keys, parts[0].capacity)
    return Sample(
        parts[0].capacity,
        classes,
        sums_by(np.concatenate(positions), np.concatenate([part.totals for part in parts])),
        sum(part.offered for part in parts),
        np.concatenate([part.values for part in parts])[chosen],
        codes[chosen],
        np.concatenate([part.weights for part in parts])[chosen],
        keys[chosen],
        parts[0].names,
    )


def _choose(codes: Indices, keys: Indices, capacity: int) -> Indices:
    """The positions to keep, in order: the same number from each class, or all that it has."""
    if len(codes) <= capacity:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    ascending = np.sort(sizes)
    room = (capacity - np.cumsum(ascending) + ascending) // np.arange(len(sizes), 0, -1)
    quota = max(1, int(room[np.argmax(room < ascending)]))
    # Keys are spread evenly, so nearly all rows can be ruled out without sorting them.
    candidates = np.flatnonzero(keys < (_KEY_RANGE * (2 * quota + 50) / np.maximum(sizes, 1))[codes])
    order = candidates[np.lexsort((keys[candidates], codes[candidates]))]
    ranks = np.arange(len(order)) - codes[order].searchsorted(codes[order])
    return np.sort(order[ranks < quota])
