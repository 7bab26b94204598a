"""Counting the values of each column, and the rows that have each pair of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import BLOCK_CELLS, add_up, slices
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import Observed, merge_observed
from gausskit.types import Floats, Indices, Labels, Mask

_COUNTED_CELLS = 8 * BLOCK_CELLS
"""Rows are counted this many cells at a time, which bounds the copies to 8 MB each."""


class Census(NamedTuple):
    observed: Observed
    pairs: Floats
    """The weight of the rows that have both of two columns: (slots, d, d)."""


@dataclass(frozen=True)
class Counter:
    """Takes a census over these `classes`. Pairs have a slot for each class, one for all, or none."""

    classes: Labels
    n_features: int
    n_slots: int

    def of_moments(self, moments: ClassMoments) -> Census:
        """Moments do not say which rows had which values, so columns are taken to overlap all they can."""
        if len(moments.classes) == 0:
            return self._nothing()
        observed = merge_observed(
            [(moments.as_observed(), self.classes.searchsorted(moments.classes))], len(self.classes)
        )
        counts = observed.counts.sum(axis=0, keepdims=True) if self.n_slots == 1 else observed.counts
        counts = counts[: self.n_slots]
        return Census(observed, np.minimum(counts[:, :, None], counts[:, None, :]))

    def of_incomplete_rows(self, batch: Batch) -> Census:
        n_classes = len(self.classes)
        observed, pairs = self._nothing()
        codes = self.classes.searchsorted(batch.classes)[batch.codes]
        order = codes.argsort(kind="stable")
        frequencies = batch.frequencies
        for span in slices(len(order), max(1, _COUNTED_CELLS // self.n_features)):
            values = batch.rows.take(order[span])
            wanted = np.isnan(values).any(axis=1) & (frequencies[order[span]] > 0)
            if not wanted.any():
                continue
            index = order[span][wanted]
            values = values[wanted]
            added = Observed.of(values, codes[index], frequencies[index], n_classes)
            observed = self._merged([observed, added])
            self._count_pairs(pairs, ~np.isnan(values), codes[index], frequencies[index])
        return Census(observed, pairs)

    def merge(self, parts: Sequence[Census]) -> Census:
        return Census(self._merged([part.observed for part in parts]), add_up([part.pairs for part in parts]))

    def _merged(self, parts: Sequence[Observed]) -> Observed:
        every_class = np.arange(len(self.classes))
        return merge_observed([(part, every_class) for part in parts], len(self.classes))

    def _count_pairs(self, pairs: Floats, seen: Mask, codes: Indices, weights: Floats) -> None:
        if self.n_slots == 0:
            return
        slots = np.minimum(codes, self.n_slots - 1)
        for slot in np.unique(slots):
            own = seen[slots == slot].astype(float)
            pairs[slot] += (own.T * weights[slots == slot]) @ own

    def _nothing(self) -> Census:
        pairs = np.zeros((self.n_slots, self.n_features, self.n_features))
        return Census(Observed.none(len(self.classes), self.n_features), pairs)
