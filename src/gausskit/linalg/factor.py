"""Covariances that carry their factorisation, in three structures with one set of verbs.

A factor holds either one covariance S, shared by all classes, or one for each class. Vectors are rows.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from gausskit.linalg.rank import RESOLUTION, independent_columns, is_resolved
from gausskit.linalg.threads import parallel_map
from gausskit.types import Floats, Mask

_DIRECT_INVERSE = 32
"""Larger matrices are halved, so that most of the work is matrix products."""

_WORTH_A_THREAD = 96
"""Smaller matrices are quicker as one stacked call than shared between threads."""


class Factor(ABC):
    log_det: Floats
    """log det S, for each covariance."""

    @property
    def shared(self) -> bool:
        return len(self.log_det) == 1

    def slot(self, k: int) -> int:
        """Which covariance class k uses."""
        return 0 if self.shared else k

    @abstractmethod
    def whiten(self, z: Floats, slot: int = 0) -> Floats:
        """Map z to u, with |u|^2 = z' S^-1 z."""

    @abstractmethod
    def unwhiten(self, u: Floats, slot: int = 0) -> Floats:
        """The inverse of `whiten`."""

    @abstractmethod
    def solve(self, z: Floats, slot: int = 0) -> Floats:
        """S^-1 z."""

    @abstractmethod
    def has_full_rank(self, noise: Floats) -> Mask:
        """For each covariance, whether every direction stands clear of this noise in each column."""


def inverse_cholesky(matrices: Floats) -> Floats:
    """The lower-triangular U with U S U' = I, for a stack of S. Raises LinAlgError for a singular one."""
    size = matrices.shape[-1]
    if size <= _DIRECT_INVERSE:
        # LU never pivots on an upper triangle, so this is plain substitution, accurate in any units.
        return np.linalg.inv(np.linalg.cholesky(matrices).mT).mT
    half = size // 2
    first = inverse_cholesky(matrices[..., :half, :half])
    below = matrices[..., half:, :half] @ first.mT
    second = inverse_cholesky(matrices[..., half:, half:] - below @ below.mT)
    result = np.zeros_like(matrices)
    result[..., :half, :half] = first
    result[..., half:, half:] = second
    result[..., half:, :half] = -second @ (below @ first)
    return result


def _whiteners_or_nan(matrices: Floats) -> Floats:
    try:
        return inverse_cholesky(matrices)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full_like(matrices, np.nan)
        return np.concatenate([_whiteners_or_nan(matrix[None]) for matrix in matrices])


class DenseFactor(Factor):
    """S^-1 = U' U, with U lower triangular."""

    def __init__(self, whiteners: Floats) -> None:
        self.whiteners = whiteners
        self.log_det = -2 * np.add.reduce(np.log(whiteners.diagonal(axis1=1, axis2=2)), axis=1)

    @classmethod
    def of(cls, matrices: Floats) -> DenseFactor:
        """Factorise a stack of covariances. Those that Cholesky rejects come out as NaN."""
        if matrices.shape[-1] < _WORTH_A_THREAD:
            return cls(_whiteners_or_nan(matrices))
        whiteners = np.empty_like(matrices)

        def factorise(k: int) -> None:
            whiteners[k, None] = _whiteners_or_nan(matrices[k, None])

        parallel_map(factorise, range(len(matrices)))
        return cls(whiteners)

    @cached_property
    def _roots(self) -> Floats:
        return np.linalg.inv(self.whiteners.mT).mT.astype(np.float64, copy=False)

    @cached_property
    def precisions(self) -> Floats:
        return self.whiteners.mT @ self.whiteners

    def whiten(self, z: Floats, slot: int = 0) -> Floats:
        return z @ self.whiteners[slot].T

    def unwhiten(self, u: Floats, slot: int = 0) -> Floats:
        return u @ self._roots[slot].T

    def solve(self, z: Floats, slot: int = 0) -> Floats:
        return self.whiten(z, slot) @ self.whiteners[slot]

    def has_full_rank(self, noise: Floats) -> Mask:
        return np.logical_and.reduce(is_resolved(self.whiteners, noise), axis=1)


def solve_semidefinite(matrices: Floats, right: Floats) -> Floats:
    """Solve a stack of normal equations. A column that earlier ones determine gets no part in the answer."""
    if matrices.shape[-1] == 0:
        return right
    noise = RESOLUTION * matrices.diagonal(axis1=1, axis2=2)
    factor = DenseFactor.of(matrices)
    whiteners = factor.whiteners
    for slot in np.flatnonzero(~factor.has_full_rank(noise)):
        free, directions = independent_columns(matrices[slot], noise[slot])
        whiteners[slot] = directions * free[:, None]
    return whiteners.mT @ (whiteners @ right)


class DiagonalFactor(Factor):
    """S = diag(variances)."""

    def __init__(self, variances: Floats) -> None:
        self.variances = variances
        self.log_det = np.log(variances).sum(axis=1)

    def whiten(self, z: Floats, slot: int = 0) -> Floats:
        return z * self.variances[slot] ** -0.5

    def unwhiten(self, u: Floats, slot: int = 0) -> Floats:
        return u * self.variances[slot] ** 0.5

    def solve(self, z: Floats, slot: int = 0) -> Floats:
        return z / self.variances[slot]

    def has_full_rank(self, noise: Floats) -> Mask:
        return np.logical_and.reduce(noise < self.variances, axis=1)


class LowRankFactor(Factor):
    """S = D (Q B Q' + g (I - Q Q')) D, for wide data: D is diagonal and Q a thin orthonormal basis.

    No d x d matrix is formed, and all classes share D, Q and g. No eigenvalue of B is under g.
    """

    def __init__(self, scale: Floats, basis: Floats, inside: Floats, outside: float) -> None:
        self.scale = scale
        self.basis = basis
        self.outside = outside
        values, self.vectors = np.linalg.eigh(inside)
        self.values = np.maximum(values, outside)
        spare = len(scale) - basis.shape[1]
        self.log_det = np.log(self.values).sum(axis=1) + spare * np.log(outside) + 2 * np.log(scale).sum()

    def correction(self, exponent: float, slot: int) -> Floats:
        """B^p - g^p I."""
        vectors = self.vectors[slot]
        return vectors * (self.values[slot] ** exponent - self.outside**exponent) @ vectors.T

    def _power(self, y: Floats, exponent: float, slot: int) -> Floats:
        result = y @ self.basis @ self.correction(exponent, slot) @ self.basis.T
        result += y * self.outside**exponent
        return result

    def whiten(self, z: Floats, slot: int = 0) -> Floats:
        return self._power(z / self.scale, -0.5, slot)

    def unwhiten(self, u: Floats, slot: int = 0) -> Floats:
        return self._power(u, 0.5, slot) * self.scale

    def solve(self, z: Floats, slot: int = 0) -> Floats:
        return self._power(z / self.scale, -1, slot) / self.scale

    def has_full_rank(self, noise: Floats) -> Mask:
        floor = np.broadcast_to(self.outside * self.scale**2, (len(self.log_det), len(self.scale)))
        return np.logical_and.reduce(noise < floor, axis=1)
