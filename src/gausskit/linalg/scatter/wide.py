"""Scatter as rows, for data with more columns than rows, where no d x d matrix may be formed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, add_up, outer_products, slices, squared_norms
from gausskit.linalg.factor import LowRankFactor
from gausskit.linalg.rank import RESOLUTION
from gausskit.linalg.scatter.interface import Frame, Scatter, Storage
from gausskit.linalg.scatter.matrices import MatrixScatter
from gausskit.types import Floats, Indices

_SCALED_CELLS = 4 * BLOCK_CELLS
"""Rows are scaled this many cells at a time, which spares a copy of them all."""

_LEAST_SCALED_COLUMNS = 1024
"""Fewer would make each product cost less than adding it to the total."""


@dataclass(frozen=True)
class WideScatter(Scatter):
    """`values` is a stack of rows, and W_k is the sum of the outer products of those that k owns."""

    owners: Indices
    matrix_storage: Storage

    is_wide = True

    @property
    def storage(self) -> Storage:
        return self.matrix_storage

    @property
    def greatest_rank(self) -> int:
        return len(self.values)

    @cached_property
    def diagonals(self) -> Floats:
        """(K, d), even when pooled."""
        result = np.zeros((self.n_classes, self.values.shape[1]))
        for k in range(self.n_classes):
            result[k] = squared_norms(self.values[self.owners == k].T)
        return result

    @cached_property
    def pooled_matrix(self) -> Floats:
        return self.values.T @ self.values

    def pooled_rows(self, columns: Sequence[int] | Indices) -> Floats:
        return self.values[:, columns].T @ self.values

    def as_matrices(self) -> MatrixScatter:
        return self.storage.sum_of([], self.n_classes, self.values, self.owners)

    def reduced_to(self, storage: Storage) -> Scatter:
        reduced = replace(self, matrix_storage=storage)
        return reduced if storage.is_square else reduced.as_matrices()

    def select(self, columns: Indices) -> Self:
        return replace(self, values=self.values.take(columns, axis=1))

    def reordered(self, order: Indices) -> Self:
        return replace(self, owners=order.argsort()[self.owners])

    def plus_diagonals(self, added: Floats) -> Self:
        owners, columns = added.nonzero()
        rows = np.zeros((len(owners), added.shape[1]))
        rows[np.arange(len(owners)), columns] = np.sqrt(added[owners, columns])
        return replace(self, values=np.vstack([self.values, rows]), owners=np.r_[self.owners, owners])

    def stretched(self, factors: Floats) -> Self:
        return replace(self, values=self.values * factors)

    def divided_by(self, divisor: float) -> Self:
        return replace(self, values=self.values / np.sqrt(divisor))

    def principal_axes(self, scale: Floats) -> tuple[Floats, Floats]:
        _, lengths, axes = np.linalg.svd(self.values / scale, full_matrices=False)
        return lengths, axes

    def on_principal_axes(self) -> Self:
        """The scatter with each class's rows rotated onto its principal axes.

        They give the same W_k and follow from it alone, so they tell no more of the data than it does.
        """
        lengths = np.sqrt(self.diagonals.sum(axis=0))
        scale = np.where(lengths > 0, lengths, 1)
        rotated = np.empty_like(self.values)
        for k in np.unique(self.owners):
            rows = self.values[self.owners == k]
            _, vectors = np.linalg.eigh(_gram(rows, scale))
            rotated[self.owners == k] = vectors.T @ rows
        return replace(self, values=rotated)

    def frame(self, scale: Floats) -> ProjectedFrame:
        rows = self.values
        values, vectors = np.linalg.eigh(_gram(rows, scale))
        # Each entry sums over every column, so the largest eigenvalue sets the scale of the rounding.
        real = values > RESOLUTION * values[-1]
        lengths = np.sqrt(values[real])
        vectors = vectors[:, real]
        basis = rows.T @ (vectors / lengths)
        basis /= scale[:, None]
        return ProjectedFrame(scale, replace(self, values=vectors * lengths).as_matrices(), basis)


@dataclass(frozen=True)
class ProjectedFrame(Frame):
    """x / scale, projected onto an orthonormal (d, rank) basis of the rows."""

    basis: Floats

    def coordinates(self, z: Floats) -> Floats:
        return add_up([z[:, part] / self.scale[part] @ self.basis[part] for part in _column_blocks(z)])

    def split(self, z: Floats) -> tuple[Floats, Floats]:
        inside = self.coordinates(z)
        return inside, z / self.scale - inside @ self.basis.T

    def factor(self, inside: MatrixScatter, ridge: float) -> LowRankFactor:
        """The covariances that are `inside` in these coordinates, plus a ridge in every direction."""
        within = inside.square_matrices + ridge * np.eye(self.basis.shape[1])
        return LowRankFactor(self.scale, self.basis, within, ridge)


def add_scatters(parts: Sequence[tuple[Scatter, Indices]], extra: WideScatter, n_rows: float) -> Scatter:
    """The sum of `extra` and `parts`, each with the positions of its classes. It stays rows while it can.

    The sum has the storage of `extra`, and stands for `n_rows` rows of data.
    """
    storage = extra.storage
    wide = [(part, positions) for part, positions in parts if isinstance(part, WideScatter)]
    n_stacked = sum(len(part.values) for part, _ in wide) + len(extra.values)
    if len(wide) < len(parts) or not storage.prefers_rows(min(n_rows, n_stacked), extra.values.shape[1]):
        return storage.sum_of(parts, extra.n_classes, extra.values, extra.owners)
    rows = np.concatenate([*(part.values for part, _ in wide), extra.values])
    owners = np.concatenate([*(positions[part.owners] for part, positions in wide), extra.owners])
    return WideScatter(extra.n_classes, rows, owners, storage)


def _gram(rows: Floats, scale: Floats) -> Any:
    return sum(outer_products((rows[:, part] / scale[part]).T) for part in _column_blocks(rows))


def _column_blocks(rows: Floats) -> list[slice]:
    return slices(rows.shape[1], max(_LEAST_SCALED_COLUMNS, _SCALED_CELLS // max(len(rows), 1)))
