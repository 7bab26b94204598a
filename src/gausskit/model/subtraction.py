"""Taking some rows back out of the moments that hold them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gausskit.linalg.blocks import TINY, column_sums, sums_by
from gausskit.linalg.scatter import Run
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats, Indices

_CANCELLED = 1e-11
"""What is left of a sum, if under this share of it, is rounding: the rows taken out were all of it."""


@dataclass(frozen=True)
class Portion:
    """Sums over some of the rows behind `ClassMoments`, taken about its class means, so that they add."""

    counts: Floats
    support: Floats
    totals: Floats
    products: Floats
    """In the layout of the scatter."""

    @classmethod
    def of(cls, moments: ClassMoments, values: Floats, codes: Indices, weights: Floats) -> Portion:
        """From complete rows, in the order of their classes."""
        n_classes = len(moments.counts)
        residuals = values - moments.means[codes]
        totals = np.zeros_like(moments.means)
        runs = []
        for k, (start, stop) in enumerate(pairwise(codes.searchsorted(np.arange(n_classes + 1)).tolist())):
            if start < stop:
                runs.append(Run(k, residuals[start:stop]))
                totals[k] = column_sums(residuals[start:stop], weights[start:stop])
        residuals *= np.sqrt(weights)[:, None]
        products = np.zeros_like(moments.scatter.values)
        for slot, product in moments.scatter.storage.block_products(residuals, runs):
            products[slot] = product
        counts = sums_by(codes, weights, n_classes)
        return cls(counts, sums_by(codes, np.maximum(weights, 1), n_classes), totals, products)

    def __add__(self, other: Portion) -> Portion:
        return Portion(*(ours + theirs for ours, theirs in zip(self._sums, other._sums, strict=True)))

    @property
    def _sums(self) -> tuple[Floats, ...]:
        return self.counts, self.support, self.totals, self.products


def without(moments: ClassMoments, portion: Portion) -> ClassMoments:
    """The moments of the other rows, and of the classes that have any. The ranges stay as they were."""
    counts = moments.counts - portion.counts
    counts[counts <= _CANCELLED * moments.counts] = 0
    shifts = portion.totals * ((counts > 0) / np.maximum(counts, TINY))[:, None]
    products = moments.scatter.values - portion.products
    scatter = moments.scatter.storage.from_products(list(products), shifts * np.sqrt(counts)[:, None])
    has_spread = scatter.diagonals > _CANCELLED * moments.scatter.diagonals
    if not has_spread.all():
        scatter = scatter.stretched(has_spread.astype(float))
    means = moments.means - shifts
    # A level that a class has lost must have a share of exactly 0 there.
    means[np.abs(means) <= _CANCELLED * np.abs(shifts)] = 0
    # Rows with gaps count for less in the support, so it falls in proportion.
    support = moments.support * np.maximum(1 - portion.support / moments.sizes, 0)
    left = np.flatnonzero(counts)
    if len(left) < len(counts):
        scatter = replace(scatter.reordered(left), n_classes=len(left))
    low = moments.low
    high = moments.high
    return ClassMoments(
        moments.classes[left], counts[left], support[left], means[left], scatter, low, high, moments.names
    )
