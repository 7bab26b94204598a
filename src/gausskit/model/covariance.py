"""The family of class covariances, from LDA through QDA to naive Bayes.

    C_k = ((1 - l) W_k + l W) / ((1 - l) v_k + l v)        S_k = (1 - g) C_k + g T

Nothing here judges whether S_k is singular: that is the job of `screening` and `regularisation`.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gausskit.linalg.blocks import TINY, squared_norms
from gausskit.linalg.factor import Factor
from gausskit.linalg.rank import RESOLUTION
from gausskit.linalg.scatter import Frame, MatrixScatter, ProjectedFrame
from gausskit.linalg.spectrum import Spectrum
from gausskit.model.class_moments import ClassMoments
from gausskit.model.recipe import Target
from gausskit.types import Floats, Indices, Mask


@dataclass(frozen=True)
class CovarianceFamily:
    """Every S_k that one set of moments gives. `pooling` is an array: one l for all, or one for each class.

    `pinned` marks columns whose own variance stays their target, since it is what lets them decide.
    Any `padding` is a variance for each class and column, which W_k gains for each row, and W does not.
    """

    moments: ClassMoments
    unbiased: bool
    pinned: Mask | None = None
    padding: Floats | None = None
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
        return np.maximum((1 - pooling) * self.divisors + pooling * self.total_divisor, TINY)

    def effective_degrees(self, pooling: Floats) -> Floats:
        """Satterthwaite's degrees of freedom for each C_k."""
        own = self.degrees
        if len(pooling) == 1:
            return np.array([own.sum()])
        others = own.sum() - own
        return (own + pooling * others) ** 2 / np.maximum(own + pooling**2 * others, TINY)

    def frame(self, kind: Target) -> Frame:
        """Coordinates in which T is the identity."""
        if kind not in self._frames:
            self._frames[kind] = self.moments.scatter.frame(np.sqrt(self.target(kind)))
        return self._frames[kind]

    @cached_property
    def correlation_spectrum(self) -> Floats:
        """The eigenvalues of the pooled correlations that are not zero, in rising order."""
        values = np.linalg.eigvalsh(self.frame("variance").scatter.pooled_matrix) / self.total_divisor
        return values[values > RESOLUTION * values[-1]]

    def blend(
        self,
        scatter: MatrixScatter,
        pooling: Floats,
        shrinkage: float = 0,
        target: Floats | None = None,
        padding: Floats | None = None,
    ) -> MatrixScatter:
        """Every (1 - g) C_k plus g times any diagonal `target`, in the coordinates of the arguments."""
        multiples = (1 - shrinkage) / self.blended_divisors(pooling)
        own = multiples * (1 - pooling)
        diagonal = None if target is None else shrinkage * target
        blends = scatter.blended(own, multiples * pooling, diagonal)
        if padding is None or len(pooling) == 1:
            return blends
        return blends.plus_diagonals((own * self.divisors)[:, None] * padding)

    def blend_in(self, frame: Frame, pooling: Floats) -> MatrixScatter:
        """Every C_k, in a frame's coordinates."""
        padding = None if self.padding is None else self.padding / frame.scale**2
        return self.blend(frame.scatter, pooling, padding=padding)

    def factor(self, pooling: Floats, shrinkage: float, kind: Target) -> Factor:
        """Every S_k, factorised."""
        scatter = self.moments.scatter
        if isinstance(scatter, MatrixScatter):
            target = self.target(kind) if shrinkage else None
            return self.blend(scatter, pooling, shrinkage, target, self.padding).factor()
        frame = self.frame(kind)
        assert isinstance(frame, ProjectedFrame)
        return frame.factor(self.blend(frame.scatter, pooling, shrinkage), shrinkage)

    def matrices(self, pooling: Floats, shrinkage: float, kind: Target, columns: Indices) -> Floats:
        """Every S_k over some columns, as a square matrix even for wide data."""
        scatter = self.moments.scatter.select(columns).as_matrices()
        target = self.target(kind)[columns] if shrinkage else None
        padding = None if self.padding is None else self.padding[:, columns]
        return self.blend(scatter, pooling, shrinkage, target, padding).square_matrices

    def automatic_shrinkage(self, pooling: Floats, kind: Target) -> float:
        """The oracle-approximating g (Chen, Wiesel, Eldar and Hero 2010), on the scale of the target.

        It is the sampling variance of C_k over its squared distance from T, each summed over classes.
        """
        blends = self.blend_in(self.frame(kind), pooling)
        noise = blends.wishart_variances() / (self.effective_degrees(pooling) + 1)
        squares = squared_norms(blends.values.reshape(len(pooling), -1))
        distance = squares - 2 * blends.diagonals.sum(axis=1) + self.moments.n_features
        shares = self.moments.counts if len(pooling) > 1 else np.ones(1)
        return float(shares @ noise / max(shares @ distance, shares @ noise))


@dataclass(frozen=True)
class Spectra:
    """The eigendecomposition of each M_k = (1 - l) W_k + l W, on the scale of a target.

    With no target there must be no shrinkage, and each M_k takes its own scale, which is more accurate.
    """

    family: CovarianceFamily
    pooling: Floats
    target: Target | None

    @cached_property
    def frame(self) -> Frame:
        return self.family.frame(self.target or "variance")

    @cached_property
    def spectrum(self) -> Spectrum:
        divisors = self.family.blended_divisors(self.pooling)
        blends = self.family.blend_in(self.frame, self.pooling).times(divisors)
        return blends.spectrum(own_scales=self.target is None)

    @cached_property
    def scale_log_dets(self) -> Floats:
        """What each log det loses by being taken on this scale."""
        return 2 * np.log(self.frame.scale).sum() + self.spectrum.scale_log_dets
