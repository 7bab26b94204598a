"""The public face of the moments."""

from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import plain_names
from gausskit.data.schema import Schema
from gausskit.data.spelling import typed_labels
from gausskit.fitting.accumulate import accumulate
from gausskit.io.points import points_source
from gausskit.linalg.scatter import ClassScatter
from gausskit.messages import name_columns
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.types import Floats, Labels, Names


class Moments:
    """Each class's count n_k, mean m_k and scatter W_k = sum (x - m_k)(x - m_k)', and each column's range.

    They are accumulated in float64, and `a + b` equals the moments of both batches: classes align by
    label, and columns and levels by name. Make one with `Moments.of`.
    """

    def __init__(self, moments: ClassMoments) -> None:
        self._moments = moments

    @classmethod
    def of(cls, X: Any, y: Any = None, sample_weight: Any = None) -> Moments:
        """The moments of complete rows. Without `y`, they are all one class, labelled 0."""
        source = points_source(X, y, sample_weight)
        moments = source.reduce(_of_complete_rows, merge)
        return cls(moments.relabelled(typed_labels(moments.classes, source)))

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        parts = [self._moments, other._moments]
        schemas = [Schema.of(part.names, part.n_features) for part in parts]
        features = (schema.among(schemas).features for schema in schemas)
        return Moments(merge(list(map(ClassMoments.under, parts, features, strict=True))))

    def __radd__(self, other: int) -> Moments:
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
        return plain_names(self._moments.names)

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
        return self._moments.scatter.as_matrices().values.copy()

    @property
    def ranges(self) -> Floats:
        """The least and greatest value of each column, (2, d)."""
        return np.array([self._moments.low, self._moments.high])


def _of_complete_rows(batch: Batch) -> ClassMoments:
    moments, incomplete = accumulate(batch, ClassScatter)
    if len(incomplete):
        where = name_columns(batch.rows.names, np.flatnonzero(np.isnan(batch.rows.take(incomplete[:1]))))
        raise ValueError(
            f"Row {batch.rows.first_row + incomplete[0]} has no value in {where}, and moments with missing "
            "cells would not merge exactly. Gaussian.fit and the classifiers accept them."
        )
    return moments
