"""Counting the values of each column, and the rows that have each pair of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import BLOCK_CELLS, add_up, slices
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import Observed, merge_observed
from gausskit.types import Floats, Labels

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
        nothing = self._nothing()
        parts = [(nothing.observed, np.arange(len(self.classes)))]
        pairs = nothing.pairs
        codes = self.classes.searchsorted(batch.classes)[batch.codes]
        order = codes.argsort(kind="stable")
        frequencies = batch.frequencies
        for span in slices(len(order), max(1, _COUNTED_CELLS // self.n_features)):
            index = order[span]
            values = batch.rows.take(index)
            wanted = np.isnan(values).any(axis=1) & (frequencies[index] > 0)
            for code in np.unique(codes[index[wanted]]).tolist():
                own = wanted & (codes[index] == code)
                weights = frequencies[index[own]]
                parts.append((Observed.of_one_class(values[own], weights), np.array([code])))
                if self.n_slots:
                    seen = ~np.isnan(values[own])
                    pairs[min(code, self.n_slots - 1)] += (seen.T * weights) @ seen.astype(float)
        return Census(merge_observed(parts, len(self.classes)), pairs)

    def merge(self, parts: Sequence[Census]) -> Census:
        every_class = np.arange(len(self.classes))
        observed = merge_observed([(part.observed, every_class) for part in parts], len(self.classes))
        return Census(observed, add_up([part.pairs for part in parts]))

    def _nothing(self) -> Census:
        pairs = np.zeros((self.n_slots, self.n_features, self.n_features))
        return Census(Observed.none(len(self.classes), self.n_features), pairs)
