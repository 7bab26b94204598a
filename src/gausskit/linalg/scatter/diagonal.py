"""Scatter without correlations."""

from functools import cached_property
from typing import Self

import numpy as np

from gausskit.linalg.blocks import TINY, column_sums, squared_norms
from gausskit.linalg.factor import DiagonalFactor
from gausskit.linalg.scatter.matrices import MatrixScatter
from gausskit.linalg.spectrum import DiagonalSpectrum
from gausskit.types import Floats, Indices


class DiagonalScatter(MatrixScatter):
    """The diagonal of every W_k, as (K, d). All other entries count as zero."""

    name = "diagonal"

    @classmethod
    def dimensions(cls, n_classes: int, n_features: int) -> tuple[int, ...]:
        return n_classes, n_features

    @classmethod
    def outer(cls, vectors: Floats) -> Floats:
        return np.square(vectors)

    @classmethod
    def outer_sum(cls, rows: Floats) -> Floats:
        return column_sums(np.square(rows, out=rows))

    @classmethod
    def prefers_rows(cls, n_rows: float, n_features: int) -> bool:
        return False

    @classmethod
    def rows_needed(cls, rank: int) -> int:
        return 1

    @classmethod
    def kept_of(cls, scatter: MatrixScatter) -> Self:
        return cls(scatter.n_classes, scatter.diagonals.copy())

    def _writable_diagonals(self) -> Floats:
        return self.values

    @cached_property
    def diagonals(self) -> Floats:
        return self.values

    @cached_property
    def pooled_matrix(self) -> Floats:
        return np.diag(self.total)

    @property
    def square_matrices(self) -> Floats:
        return self.values[:, :, None] * np.eye(self.values.shape[1])

    def select(self, columns: Indices) -> Self:
        return self._with(self.values.take(columns, axis=1))

    def wishart_variances(self) -> Floats:
        return 2 * squared_norms(self.values)

    def plus_submatrices(self, added: Floats, free: Indices, dependent: Indices, slopes: Floats) -> Self:
        values = self.values.copy()
        values[:, free] += added
        values[:, dependent] += added @ slopes**2
        return self._with(values)

    def factor(self) -> DiagonalFactor:
        return DiagonalFactor(np.maximum(self.values, TINY))

    def spectrum(self, own_scales: bool) -> DiagonalSpectrum:
        return DiagonalSpectrum(self.values, np.zeros(len(self.values)))  # exact on any scale
