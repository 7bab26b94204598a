"""The centred scatter W_k = sum (x - m_k)(x - m_k)', in the smallest shape that a model needs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, squared_norms
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats, Indices

Form: TypeAlias = Literal["classes", "pooled", "diagonal"]
"""What is kept: every W_k, only their sum W, or only their diagonals."""

_ALWAYS_SQUARE = 128
_COPIES_IN_A_FIT = 5


def is_wide(form: Form, n_rows: float, n_features: int) -> bool:
    """Whether centred rows hold the scatter better than square matrices do."""
    return form != "diagonal" and n_features > max(n_rows, _ALWAYS_SQUARE)


def stored_shape(form: Form, n_classes: int, n_features: int) -> tuple[int, ...]:
    """The shape of `Scatter.values` unless the data is wide, or an error if a fit could not hold it."""
    square = (1 if form == "pooled" else n_classes, n_features, n_features)
    shape = (n_classes, n_features) if form == "diagonal" else square
    needed = 8 * _COPIES_IN_A_FIT * max(shape[0] * n_features ** (len(shape) - 1), n_classes * n_features)
    if needed > 2**30 and needed > (available := _physical_memory()):
        remedy = "LDA needs one covariance for all classes" if form == "classes" else "naive Bayes needs less"
        raise ValueError(
            f"A fit with {n_classes:,} classes and {n_features:,} features needs {needed / 1e9:,.0f} GB, and "
            f"this machine has {available / 1e9:.0f} GB. Check that the target names classes; {remedy}."
        )
    return shape


def _physical_memory() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 64e9


@dataclass(frozen=True)
class Scatter:
    """The scatter of K classes in d features.

    `values` is (K, d, d), (1, d, d) or (K, d), according to `form`. For wide data it is instead a
    stack of rows, and W_k is the sum of the outer products of those whose `owners` entry is k.
    """

    form: Form
    n_classes: int
    values: Floats
    owners: Indices | None = None

    @property
    def wide(self) -> bool:
        return self.owners is not None

    @cached_property
    def diagonals(self) -> Floats:
        """The diagonal of each matrix that is kept: (K, d), or (1, d) when pooled."""
        if self.wide:
            return self.stored_as("diagonal").values
        return self.values if self.form == "diagonal" else self.values.diagonal(axis1=1, axis2=2)

    @cached_property
    def pooled(self) -> Floats:
        """W as a (d, d) matrix, or its diagonal in the diagonal form."""
        if self.wide:
            return self.values.T @ self.values
        return self.values[0] if len(self.values) == 1 else self.values.sum(axis=0)

    def stored_as(self, form: Form) -> "Scatter":
        """The same scatter in a form that keeps no more than this one, and never as rows."""
        if self.wide:
            return total([], form, self.n_classes, self.values, self.owners)
        if form == self.form:
            return self
        if self.form != "classes":
            raise ValueError(
                f"The rows seen so far were kept as {self.form} scatter, which cannot give the {form} "
                "scatter that this model needs. Fit again from the start."
            )
        return Scatter(form, self.n_classes, self.pooled[None] if form == "pooled" else self.diagonals.copy())

    def plus_diagonals(self, added: Floats) -> "Scatter":
        """The scatter with row k of `added` on the diagonal of W_k."""
        if self.owners is not None:
            owners, columns = added.nonzero()
            rows = np.zeros((len(owners), added.shape[1]))
            rows[np.arange(len(owners)), columns] = np.sqrt(added[owners, columns])
            return replace(self, values=np.vstack([self.values, rows]), owners=np.r_[self.owners, owners])
        values = self.values.copy()
        diagonals = values if self.form == "diagonal" else np.einsum("kii->ki", values)
        diagonals += added.sum(axis=0) if self.form == "pooled" else added
        return replace(self, values=values)

    def stretched(self, factors: Floats | float) -> "Scatter":
        """The scatter with each column's residuals multiplied by a factor."""
        return replace(self, values=self.values * (factors if self.wide else np.outer(factors, factors)))

    def regression(self, known: Indices, unknown: Sequence[int] | Indices) -> Floats:
        """The within-class slopes (known, unknown) of some columns on others."""
        rows = self.pooled[known]
        return np.linalg.solve(rows[:, known], rows[:, unknown]).astype(np.float64, copy=False)

    def select(self, columns: Indices) -> "Scatter":
        values = self.values.take(columns, axis=1)
        return replace(self, values=values.take(columns, axis=2) if values.ndim == 3 else values)


def total(
    parts: Sequence[tuple[Scatter, Indices]], form: Form, n_classes: int, rows: Floats, owners: Indices | None
) -> Scatter:
    """The sum of `parts`, each with the positions of its classes, and of the outer products of `rows`."""
    values = np.zeros(stored_shape(form, n_classes, rows.shape[1]))
    terms: list[list[Floats]] = [[] for _ in values]
    for part, positions in parts:
        for position, matrix in zip([0] if form == "pooled" else positions, part.stored_as(form).values):
            terms[position].append(matrix)

    def add_up(k: int) -> None:
        for term in terms[k]:
            values[k] += term
        if len(own := rows if form == "pooled" else rows[owners == k]):
            values[k] += squared_norms(own.T) if form == "diagonal" else own.T @ own

    parallel_map(add_up, range(len(values)), worthwhile=values[:1].size > BLOCK_CELLS // 4)
    return Scatter(form, n_classes, values)
