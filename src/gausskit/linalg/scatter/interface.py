"""What every scatter can do, however it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from gausskit.caching import Caching
from gausskit.types import Floats, Indices

if TYPE_CHECKING:
    from gausskit.linalg.scatter.matrices import MatrixScatter

type Storage = type[MatrixScatter]
"""What is kept: every W_k, only their sum W, or only their diagonals. A model asks for the least it needs."""


@dataclass(frozen=True)
class Scatter(Caching, ABC):
    """The scatter of K classes in d features. What `values` holds is up to each subclass."""

    n_classes: int
    values: Floats

    is_square: ClassVar[bool] = False
    """Whether W is at hand as a matrix, in which dependent columns can be found."""
    is_wide: ClassVar[bool] = False
    """Whether there are fewer rows than columns, so that W is singular whatever they hold."""

    @property
    @abstractmethod
    def storage(self) -> Storage:
        """The class of `as_matrices()`."""

    @property
    @abstractmethod
    def greatest_rank(self) -> int:
        """A bound on the rank of W that follows from the size of `values` alone."""

    @property
    @abstractmethod
    def diagonals(self) -> Floats:
        """The diagonal of each matrix that is kept: (K, d), or (1, d) when pooled."""

    @property
    @abstractmethod
    def pooled_matrix(self) -> Floats:
        """W, as (d, d)."""

    def pooled_rows(self, columns: Sequence[int] | Indices) -> Floats:
        """Some rows of W."""
        return self.pooled_matrix[columns]

    @abstractmethod
    def as_matrices(self) -> MatrixScatter:
        """The same scatter, never as rows."""

    @abstractmethod
    def reduced_to(self, storage: Storage) -> Scatter:
        """Only what `storage` keeps, or an error if that is more than this scatter has."""

    @abstractmethod
    def select(self, columns: Indices) -> Self:
        """The scatter of some of the columns."""

    @abstractmethod
    def reordered(self, order: Indices) -> Self:
        """The scatter whose class k is this one's `order[k]`."""

    @abstractmethod
    def plus_diagonals(self, added: Floats) -> Self:
        """The scatter with row k of `added` on the diagonal of W_k."""

    @abstractmethod
    def stretched(self, factors: Floats) -> Self:
        """The scatter with each column's residuals multiplied by a factor."""

    @abstractmethod
    def divided_by(self, divisor: float) -> Self:
        """W_k / divisor."""

    @abstractmethod
    def frame(self, scale: Floats) -> Frame:
        """The scatter of x / scale, in coordinates where matrices can hold it."""

    def principal_axes(self, scale: Floats) -> tuple[Floats, Floats]:
        """The roots of the eigenvalues of W for x / scale, and the eigenvectors as rows."""
        values, vectors = np.linalg.eigh(self.pooled_matrix / np.outer(scale, scale))
        return np.sqrt(np.maximum(values, 0)), vectors.T

    def regression(self, known: Indices, unknown: Sequence[int] | Indices) -> Floats:
        """The within-class slopes (known, unknown) of some columns on others."""
        rows = self.pooled_rows(known)
        return np.linalg.solve(rows[:, known], rows[:, unknown]).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Frame:
    """The coordinates x / scale, and a scatter in them."""

    scale: Floats
    scatter: MatrixScatter

    def coordinates(self, z: Floats) -> Floats:
        return z / self.scale

    def split(self, z: Floats) -> tuple[Floats, Floats]:
        """The coordinates of each row, and the part of it that they leave out."""
        return self.coordinates(z), z[:, :0]
