"""The moments of the values that each column really had, before EM filled its gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from gausskit.caching import Caching
from gausskit.data.categories import Lineage
from gausskit.linalg.blocks import TINY
from gausskit.types import Floats, Indices

_SHARE_DECIMALS = 12
SHARE_ROUNDING = 1e-12
"""Columns with the same gaps must tie, in whatever order their weights were summed."""


@dataclass(frozen=True)
class Observed(Caching):
    """For each class and column, as (K, d): the weight of its values, their mean, and their centred squares.

    Where a class has no value, all three are 0.
    """

    counts: Floats
    means: Floats
    squares: Floats
    totals: Floats
    """The weight of each class's rows, with a value or without."""
    sizes: Floats
    """The same in rows, where a weight below 1 is still a row."""

    @classmethod
    def none(cls, n_classes: int, n_features: int) -> Observed:
        shape = n_classes, n_features
        return cls(
            np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(n_classes), np.zeros(n_classes)
        )

    @classmethod
    def of(cls, values: Floats, codes: Indices, weights: Floats, n_classes: int) -> Observed:
        """Row i is of class `codes[i]`. There must be a row, and each must have some weight."""
        parts = [
            (cls.of_one_class(values[codes == code], weights[codes == code]), np.array([code]))
            for code in np.unique(codes)
        ]
        return merge_observed(parts, n_classes)

    @classmethod
    def of_one_class(cls, values: Floats, weights: Floats) -> Observed:
        seen = ~np.isnan(values)
        counts = weights @ seen
        # Starting from an actual value keeps the mean of a constant column exact.
        least = np.nan_to_num(np.fmin.reduce(values))
        means = least + weights @ np.where(seen, values - least, 0) / np.maximum(counts, TINY)
        squares = weights @ np.where(seen, values - means, 0) ** 2
        totals = weights.sum(keepdims=True)
        return cls(
            counts[None], means[None], squares[None], totals, np.maximum(weights, 1).sum(keepdims=True)
        )

    @cached_property
    def shares(self) -> Floats:
        """The share of all rows that have each column."""
        return (self.counts.sum(axis=0) / self.totals.sum()).round(_SHARE_DECIMALS)

    @cached_property
    def class_shares(self) -> Floats:
        return self.counts / self.totals[:, None]

    @cached_property
    def grand_means(self) -> Floats:
        """The mean of each column's values, whatever their class."""
        pivots = np.take_along_axis(self.means, self.counts.argmax(axis=0)[None], axis=0)[0]
        weights = self.counts / np.maximum(self.counts.sum(axis=0), TINY)
        return pivots + (weights * (self.means - pivots)).sum(axis=0)

    @cached_property
    def stand_ins(self) -> Floats:
        """Each class's means and, where it has no value, everyone's."""
        return np.where(self.counts > 0, self.means, self.grand_means)

    @cached_property
    def between_squares(self) -> Floats:
        """Each column's sum of squares between the classes."""
        return (self.counts * (self.stand_ins - self.grand_means) ** 2).sum(axis=0)

    @cached_property
    def within_squares(self) -> Floats:
        return self.squares.sum(axis=0)

    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select(self, columns: Indices) -> Observed:
        return replace(
            self,
            counts=self.counts[:, columns],
            means=self.means[:, columns],
            squares=self.squares[:, columns],
        )

    def following(self, lineage: Lineage) -> Observed:
        sources = self.select(lineage.sources)
        return replace(
            self,
            counts=sources.counts * lineage.is_known,
            means=sources.means * lineage.is_same,
            squares=sources.squares * lineage.is_same,
        )

    def reordered(self, order: Indices) -> Observed:
        return Observed(*(values[order] for values in self.arrays().values()))


def merge_observed(parts: Sequence[tuple[Observed, Indices]], n_classes: int) -> Observed:
    """The parts together, each given with the positions of its classes."""
    merged = Observed.none(n_classes, parts[0][0].counts.shape[1])
    for part, where in parts:
        before = merged.counts[where]
        share = part.counts / np.maximum(before + part.counts, TINY)
        step = part.means - merged.means[where]
        merged.squares[where] += part.squares + before * share * step**2
        merged.means[where] += share * step
        merged.counts[where] += part.counts
        merged.totals[where] += part.totals
        merged.sizes[where] += part.sizes
    return merged
