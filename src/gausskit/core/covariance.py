"""The family of class covariances, from LDA through QDA to naive Bayes.

    C_k = ((1 - l) W_k + l W) / ((1 - l) v_k + l v)        S_k = (1 - g) C_k + g T

Nothing here judges whether S_k is singular: that is the job of `singular`.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, add_up, outer_products, slices, squared_norms
from gausskit.core.factor import DenseFactor, DiagonalFactor, Factor, LowRankFactor
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Target
from gausskit.core.scatter import Scatter
from gausskit.core.types import Floats, Indices, Mask

_NEGLIGIBLE_EIGENVALUE = 1e-13


class Frame(NamedTuple):
    """Coordinates in which T is the identity: x / scale, projected onto `basis` if the data is wide."""

    scale: Floats
    basis: Floats | None
    scatter: Scatter

    def coordinates(self, z: Floats) -> Floats:
        if self.basis is None:
            return z / self.scale
        return add_up([z[:, part] / self.scale[part] @ self.basis[part] for part in _column_blocks(z)])

    def split(self, z: Floats) -> tuple[Floats, Floats]:
        """The coordinates of each row, and the part of it that they leave out."""
        inside = self.coordinates(z)
        return inside, inside[:, :0] if self.basis is None else z / self.scale - inside @ self.basis.T


@dataclass(frozen=True)
class Family:
    """Every S_k that one set of moments gives. `pooling` is an array: one l for all, or one for each class.

    `pinned` marks columns whose own variance stays their target, since it is what lets them decide.
    """

    moments: ClassMoments
    unbiased: bool
    pinned: Mask | None = None
    _frames: dict[Target, Frame] = field(default_factory=dict, init=False, repr=False)

    @property
    def divisors(self) -> Floats:
        """v_k."""
        counts = self.moments.counts
        return np.maximum(counts - 1, 0) if self.unbiased else counts

    @cached_property
    def total_divisor(self) -> float:
        """v."""
        return float(np.add.reduce(self.divisors))

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of W / v."""
        return np.add.reduce(self.moments.scatter.diagonals) / self.total_divisor

    @property
    def degrees(self) -> Floats:
        """The degrees of freedom behind each W_k."""
        return self.moments.sizes - 1

    def target(self, kind: Target) -> Floats:
        """The diagonal of T."""
        variances = self.variances
        if kind == "variance":
            return variances
        squares = (self.moments.high - self.moments.low) ** 2
        free = np.ones(len(squares), bool) if self.pinned is None else ~self.pinned
        if not free.any():
            return variances
        return np.where(free, squares * (variances / squares)[free].mean(), variances)

    def blended_divisors(self, pooling: Floats) -> Floats:
        """(1 - l) v_k + l v."""
        if len(pooling) == 1:
            return np.array([self.total_divisor])
        # A class with one row has no scatter, so any divisor will do for it.
        return np.maximum((1 - pooling) * self.divisors + pooling * self.total_divisor, 1e-300)

    def effective_degrees(self, pooling: Floats) -> Floats:
        """Satterthwaite's degrees of freedom for each C_k."""
        own, everyone = self.degrees, self.degrees.sum()
        if len(pooling) == 1:
            return np.array([everyone])
        squared_weights = np.maximum(own + pooling**2 * (everyone - own), 1e-100)
        return (own + pooling * (everyone - own)) ** 2 / squared_weights

    def frame(self, kind: Target) -> Frame:
        if kind not in self._frames:
            self._frames[kind] = _frame(self.moments.scatter, np.sqrt(self.target(kind)))
        return self._frames[kind]

    def blend(self, scatter: Scatter, pooling: Floats, multiple: float = 1) -> Floats:
        """A multiple of every C_k, from the scatter in any coordinates."""
        multiples = multiple / self.blended_divisors(pooling)
        if len(pooling) == 1:
            return (scatter.pooled * multiples[0])[None]
        blends = (scatter.values.T * (multiples * (1 - pooling))).T
        for k in pooling.nonzero()[0]:
            blends[k] += multiples[k] * pooling[k] * scatter.pooled
        return blends

    def factor(self, pooling: Floats, shrinkage: float, kind: Target) -> Factor:
        """Every S_k, factorised."""
        scatter = self.moments.scatter
        if scatter.wide:
            scale, basis, inside = self.frame(kind)
            assert basis is not None
            within = self.blend(inside, pooling, 1 - shrinkage) + shrinkage * np.eye(basis.shape[1])
            return LowRankFactor(scale, basis, within, shrinkage)
        blends = self._shrunk(scatter, pooling, shrinkage, kind, slice(None))
        return DiagonalFactor(np.maximum(blends, 1e-300)) if blends.ndim == 2 else DenseFactor.of(blends)

    def matrices(self, pooling: Floats, shrinkage: float, kind: Target, columns: Indices) -> Floats:
        """Every S_k over some columns, as a square matrix even for wide data."""
        scatter = self.moments.scatter.select(columns)
        blends = self._shrunk(scatter.stored_as(scatter.form), pooling, shrinkage, kind, columns)
        return blends[:, :, None] * np.eye(blends.shape[1]) if blends.ndim == 2 else blends

    def _shrunk(
        self, scatter: Scatter, pooling: Floats, shrinkage: float, kind: Target, columns: Indices | slice
    ) -> Floats:
        blends = self.blend(scatter, pooling, 1 - shrinkage)
        if shrinkage:
            diagonals = blends if blends.ndim == 2 else np.einsum("kii->ki", blends)
            diagonals += shrinkage * self.target(kind)[columns]
        return blends

    def automatic_shrinkage(self, pooling: Floats, kind: Target) -> float:
        """The oracle-approximating g (Chen, Wiesel, Eldar and Hero 2010), on the scale of the target.

        It is the sampling variance of C_k over its squared distance from T, each summed over classes.
        """
        blends = self.blend(self.frame(kind).scatter, pooling)
        squares = squared_norms(blends.reshape(len(blends), -1))
        traces = blends.sum(axis=1) if blends.ndim == 2 else np.einsum("kii->k", blends)
        noise = squares + (squares if blends.ndim == 2 else traces**2)
        noise /= self.effective_degrees(pooling) + 1
        distance = squares - 2 * traces + self.moments.n_features
        shares = self.moments.counts if len(pooling) > 1 else np.ones(1)
        return float(shares @ noise / max(shares @ distance, shares @ noise))


def _frame(scatter: Scatter, scale: Floats) -> Frame:
    if not scatter.wide:
        products = scale**2 if scatter.form == "diagonal" else np.outer(scale, scale)
        return Frame(scale, None, replace(scatter, values=scatter.values / products))
    rows = scatter.values
    gram = sum(outer_products((rows[:, part] / scale[part]).T) for part in _column_blocks(rows))
    values, vectors = np.linalg.eigh(gram)
    real = values > _NEGLIGIBLE_EIGENVALUE * values[-1]
    lengths, vectors = np.sqrt(values[real]), vectors[:, real]
    basis = rows.T @ (vectors / lengths)
    basis /= scale[:, None]
    return Frame(scale, basis, replace(scatter, values=vectors * lengths).stored_as(scatter.form))


def _column_blocks(rows: Floats) -> list[slice]:
    """Wide rows are scaled a few columns at a time, which spares a copy of them all."""
    return slices(rows.shape[1], max(1024, 4 * BLOCK_CELLS // max(len(rows), 1)))
