"""Scatter as square matrices: one for each class, or only their sum."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from gausskit.linalg.blocks import outer_products, squared_norms
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.rank import solver_noise
from gausskit.linalg.scatter.interface import Scatter, Storage
from gausskit.linalg.scatter.matrices import MatrixScatter, Run
from gausskit.linalg.spectrum import DenseSpectrum
from gausskit.types import Floats, Indices

_ALWAYS_SQUARE = 128
"""A matrix of this side is small however few the rows are, and lets dependent columns be found."""


class _SquareScatter(MatrixScatter):
    is_square = True

    @classmethod
    def outer(cls, vectors: Floats) -> Floats:
        return vectors[..., :, None] * vectors[..., None, :]

    @classmethod
    def outer_sum(cls, rows: Floats) -> Floats:
        return outer_products(rows)

    @classmethod
    def prefers_rows(cls, n_rows: float, n_features: int) -> bool:
        return n_features > max(n_rows, _ALWAYS_SQUARE)

    @classmethod
    def rows_needed(cls, rank: int) -> int:
        return rank

    def _writable_diagonals(self) -> Floats:
        return np.einsum("kii->ki", self.values)

    @cached_property
    def diagonals(self) -> Floats:
        return self.values.diagonal(axis1=1, axis2=2)

    @property
    def pooled_matrix(self) -> Floats:
        return self.total

    @property
    def square_matrices(self) -> Floats:
        return self.values

    def select(self, columns: Indices) -> Self:
        return self._with(self.values.take(columns, axis=1).take(columns, axis=2))

    def wishart_variances(self) -> Floats:
        return squared_norms(self.values.reshape(len(self.values), -1)) + self.diagonals.sum(axis=1) ** 2

    def plus_submatrices(self, added: Floats, free: Indices, dependent: Indices, slopes: Floats) -> Self:
        if len(free) == self.values.shape[1] and (np.diff(free) > 0).all():
            return self._with(self.values + added)
        free_rows = np.concatenate([added, added @ slopes], axis=2)
        columns = np.concatenate([free, dependent])
        values = self.values.copy()
        values[:, columns[:, None], columns] += np.concatenate([free_rows, slopes.T @ free_rows], axis=1)
        return self._with(values)

    def factor(self) -> DenseFactor:
        return DenseFactor.of(self.values)

    def spectrum(self, own_scales: bool) -> DenseSpectrum:
        scales = np.sqrt(self.diagonals) if own_scales else np.ones(self.diagonals.shape)
        values, vectors = np.linalg.eigh(self.values / scales[:, :, None] / scales[:, None, :])
        values[values < solver_noise(values)] = 0
        return DenseSpectrum(values, 2 * np.log(scales).sum(axis=1), vectors / scales[:, :, None])


class ClassScatter(_SquareScatter):
    """Every W_k, as (K, d, d). Any other storage can be had from it."""

    name = "classes"
    cheaper_model = "LDA needs one covariance for all classes"

    @classmethod
    def dimensions(cls, n_classes: int, n_features: int) -> tuple[int, ...]:
        return n_classes, n_features, n_features

    @classmethod
    def kept_of(cls, scatter: MatrixScatter) -> Self:
        return cls(scatter.n_classes, scatter.values)

    def reduced_to(self, storage: Storage) -> MatrixScatter:
        return self if storage is self.storage else storage.kept_of(self)


class PooledScatter(_SquareScatter):
    """W alone, as (1, d, d): every class has the one slot."""

    name = "pooled"

    @classmethod
    def dimensions(cls, n_classes: int, n_features: int) -> tuple[int, ...]:
        return 1, n_features, n_features

    @classmethod
    def slots(cls, codes: Indices) -> Indices:
        return np.zeros_like(codes)

    @classmethod
    def kept_of(cls, scatter: MatrixScatter) -> Self:
        return cls(scatter.n_classes, scatter.pooled_matrix[None])

    @classmethod
    def block_products(cls, block: Floats, runs: Sequence[Run]) -> Iterator[tuple[int, Floats]]:
        yield 0, cls.outer_sum(block)

    @classmethod
    def from_products(cls, products: Sequence[Floats], excess: Floats) -> Self:
        return cls(len(excess), (products[0] - excess.T @ excess)[None])

    def reordered(self, order: Indices) -> Self:
        return self

    def plus_diagonals(self, added: Floats) -> Self:
        return super().plus_diagonals(added.sum(axis=0))


def least_storage(scatters: Sequence[Scatter]) -> Storage:
    """The storage of a sum of these scatters, which can keep no more than any of them."""
    return next((each.storage for each in scatters if each.storage is not ClassScatter), ClassScatter)
