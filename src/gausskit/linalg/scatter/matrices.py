"""What the scatters that are stored as matrices have in common."""

import math
import os
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS
from gausskit.linalg.factor import Factor
from gausskit.linalg.scatter.interface import Frame, Scatter, Storage
from gausskit.linalg.spectrum import Spectrum
from gausskit.linalg.threads import parallel_map
from gausskit.types import Floats, Indices

_GIGABYTE = 1e9

_BYTES_IN_A_FIT = 5 * np.dtype(np.float64).itemsize
"""For each cell of the scatter. A fit holds it, its parts, the covariances and their factors: five copies."""

_ALWAYS_FITS = 2**30
"""Bytes that any machine is taken to have, so that small fits need not ask."""

_ASSUMED_MEMORY = 64 * _GIGABYTE
"""Where the system does not say. It is generous, since a wrong refusal is worse than none."""

_WORTH_A_THREAD = BLOCK_CELLS // 4
"""Cells in a matrix. Smaller ones are added up before a thread could start."""


class Run(NamedTuple):
    """Consecutive rows of a block that are all of one class."""

    code: int
    rows: Floats


class MatrixScatter(Scatter):
    """A stack of symmetric matrices, each in a slot. Blends of scatters, such as covariances, are too.

    Subclasses say how a matrix is laid out in `values`, and which slot a class has.
    """

    name: ClassVar[str]
    """What messages and the model file call this storage."""
    cheaper_model: ClassVar[str] = "naive Bayes needs less"

    # The layout

    @classmethod
    @abstractmethod
    def dimensions(cls, n_classes: int, n_features: int) -> tuple[int, ...]:
        """The shape of `values`."""

    @classmethod
    def slots(cls, codes: Indices) -> Indices:
        """The slot of each of these classes."""
        return codes

    @classmethod
    @abstractmethod
    def outer(cls, vectors: Floats) -> Floats:
        """v v' in this layout, for each v along the last axis."""

    @classmethod
    @abstractmethod
    def outer_sum(cls, rows: Floats) -> Floats:
        """The sum of `outer` over some rows, which it may overwrite."""

    @classmethod
    @abstractmethod
    def prefers_rows(cls, n_rows: float, n_features: int) -> bool:
        """Whether a `WideScatter` would hold so many rows better."""

    @classmethod
    @abstractmethod
    def rows_needed(cls, rank: int) -> int:
        """How many rows, beyond the first, a matrix needs in order to have this rank."""

    @abstractmethod
    def _writable_diagonals(self) -> Floats:
        """A view of `values`, for a scatter that is still being made."""

    # Making one

    @classmethod
    @abstractmethod
    def kept_of(cls, scatter: MatrixScatter) -> Self:
        """What this storage keeps of a scatter that has every W_k."""

    @classmethod
    def block_products(cls, block: Floats, runs: Sequence[Run]) -> Iterator[tuple[int, Floats]]:
        """What a block, cut into runs, adds to each slot. It may overwrite the block."""
        return ((run.code, cls.outer_sum(run.rows)) for run in runs)

    @classmethod
    def from_products(cls, products: Sequence[Floats], excess: Floats) -> Self:
        """The scatter whose slots hold `products`, less the outer product of each class's `excess`."""
        values = cls.outer(excess)
        for product, value in zip(products, values, strict=True):
            np.subtract(product, value, out=value)
        return cls(len(excess), values)

    @classmethod
    def sum_of(
        cls, parts: Sequence[tuple[Scatter, Indices]], n_classes: int, rows: Floats, owners: Indices
    ) -> Self:
        """The sum of `parts`, each with the positions of its classes, and of the outer products of `rows`."""
        cls.require_memory(n_classes, rows.shape[1])
        values = np.zeros(cls.dimensions(n_classes, rows.shape[1]))
        terms: list[list[Floats]] = [[] for _ in values]
        for part, positions in parts:
            slots = cls.slots(positions)
            for index, matrix in enumerate(part.reduced_to(cls).as_matrices().values):
                terms[slots[index]].append(matrix)
        row_slots = cls.slots(owners)

        def add_up(slot: int) -> None:
            for term in terms[slot]:
                values[slot] += term
            if len(own := rows[row_slots == slot]):
                values[slot] += cls.outer_sum(own)

        parallel_map(add_up, range(len(values)), worthwhile=values[:1].size > _WORTH_A_THREAD)
        return cls(n_classes, values)

    @classmethod
    def require_memory(cls, n_classes: int, n_features: int) -> None:
        """Refuse a fit that this machine could not hold."""
        cells = max(math.prod(cls.dimensions(n_classes, n_features)), n_classes * n_features)
        needed = _BYTES_IN_A_FIT * cells
        if needed > _ALWAYS_FITS and needed > (available := _physical_memory()):
            raise ValueError(
                f"A fit with {n_classes:,} classes and {n_features:,} features needs "
                f"{needed / _GIGABYTE:,.0f} GB, and this machine has {available / _GIGABYTE:.0f} GB. "
                f"Check that the target names classes; {cls.cheaper_model}."
            )

    # The verbs of every scatter

    @property
    def storage(self) -> Storage:
        return type(self)

    @property
    def greatest_rank(self) -> int:
        return self.values.shape[1]

    def as_matrices(self) -> MatrixScatter:
        return self

    def reduced_to(self, storage: Storage) -> MatrixScatter:
        if storage is not self.storage:
            raise ValueError(
                f"The rows seen so far were kept as {self.name} scatter, which cannot give the "
                f"{storage.name} scatter that this model needs. Fit again from the start."
            )
        return self

    def reordered(self, order: Indices) -> Self:
        return self._with(self.values[order])

    def plus_diagonals(self, added: Floats) -> Self:
        result = self._with(self.values.copy())
        result._writable_diagonals()[...] += added
        return result

    def stretched(self, factors: Floats) -> Self:
        return self._with(self.values * self.outer(factors))

    def divided_by(self, divisor: float) -> Self:
        return self._with(self.values / divisor)

    def frame(self, scale: Floats) -> Frame:
        return Frame(scale, self._with(self.values / self.outer(scale)))

    def _with(self, values: Floats) -> Self:
        return type(self)(self.n_classes, values)

    # Those of matrices alone

    @cached_property
    def total(self) -> Floats:
        """W, in this layout."""
        return self.values[0] if len(self.values) == 1 else self.values.sum(axis=0)

    def blended(self, own: Floats, pooled: Floats, diagonal: Floats | None = None) -> Self:
        """own_k W_k + pooled_k W + diag(diagonal) for each k. Given one pair of weights, W_k is W."""
        if len(own) == 1:
            values = (self.total * (own[0] + pooled[0]))[None]
        else:
            values = self.times(own).values
            for k in pooled.nonzero()[0]:
                values[k] += pooled[k] * self.total
        result = type(self)(len(values), values)
        if diagonal is not None:
            result._writable_diagonals()[...] += diagonal
        return result

    def times(self, multiples: Floats) -> Self:
        """Each matrix times a number of its own."""
        return self._with((self.values.T * multiples).T)

    @property
    @abstractmethod
    def square_matrices(self) -> Floats:
        """(slots, d, d), with zeros for whatever is not kept."""

    @abstractmethod
    def wishart_variances(self) -> Floats:
        """For each matrix S, the sum of S_ij^2 + S_ii S_jj over the entries kept: their sampling variance."""

    @abstractmethod
    def plus_submatrices(self, added: Floats, free: Indices, dependent: Indices, slopes: Floats) -> Self:
        """Add a matrix to each slot's `free` columns, and what follows for the `dependent` ones.

        Those are the free columns times `slopes`.
        """

    @abstractmethod
    def factor(self) -> Factor:
        """Every matrix, factorised as a covariance."""

    @abstractmethod
    def spectrum(self, own_scales: bool) -> Spectrum:
        """Every matrix's eigendecomposition. On `own_scales`, each has a unit diagonal, for accuracy."""


def _physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return _ASSUMED_MEMORY
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
