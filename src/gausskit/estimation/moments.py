"""The public face of the moments."""

from typing import Any

import numpy as np

from gausskit.core.accumulate import accumulate
from gausskit.core.messages import name_columns
from gausskit.core.moments import ClassMoments, merge
from gausskit.core.rows import Batch
from gausskit.core.types import Floats, Labels, Names
from gausskit.estimation.inputs import as_table
from gausskit.io.sources import as_source
from gausskit.io.spelling import with_typed_labels


class Moments:
    """Each class's count n_k, mean m_k and scatter W_k = sum (x - m_k)(x - m_k)', and each column's range.

    They are accumulated in float64, and `a + b` equals the moments of both batches: classes align by
    label and columns by name. Make one with `Moments.of`.
    """

    def __init__(self, moments: ClassMoments) -> None:
        self._moments = moments

    @classmethod
    def of(cls, X: Any, y: Any = None, sample_weight: Any = None) -> "Moments":
        """The moments of complete rows. Without `y`, they are all one class, labelled 0."""
        source = as_source(as_table(X)[0], y, sample_weight)
        return cls(with_typed_labels(source.reduce(_of_complete_rows, merge), source))

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        return Moments(merge([self._moments, other._moments]))

    def __radd__(self, other: int) -> "Moments":
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        n_classes, n_columns = self.means.shape
        return f"Moments({self.counts.sum():g} rows, {n_columns} columns, {n_classes} classes)"

    @property
    def classes(self) -> Labels:
        """The labels in sorted order, (K,)."""
        return self._moments.classes.copy()

    @property
    def names(self) -> Names:
        """The names of the columns, or None."""
        return self._moments.names

    @property
    def counts(self) -> Floats:
        """n_k, the sum of each class's weights, (K,)."""
        return self._moments.counts.copy()

    @property
    def means(self) -> Floats:
        """m_k, (K, d)."""
        return self._moments.means.copy()

    @property
    def scatter(self) -> Floats:
        """W_k, (K, d, d)."""
        return self._moments.scatter.stored_as("classes").values.copy()

    @property
    def ranges(self) -> Floats:
        """The least and greatest value of each column, (2, d)."""
        return np.array([self._moments.low, self._moments.high])


def _of_complete_rows(batch: Batch) -> ClassMoments:
    moments, incomplete = accumulate(batch, "classes")
    if len(incomplete):
        where = name_columns(batch.rows.names, np.flatnonzero(np.isnan(batch.rows.take(incomplete[:1]))))
        raise ValueError(
            f"Row {batch.rows.first_row + incomplete[0]} has no value in {where}, and moments with missing "
            "cells would not merge exactly. Gaussian.fit and the classifiers accept them."
        )
    return moments
