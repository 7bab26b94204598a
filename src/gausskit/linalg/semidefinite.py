"""The covariance of one Gaussian, which may be singular and so confine it to a subspace."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.rank import RESOLUTION, is_resolved, scatter_noise, solver_noise
from gausskit.linalg.scatter import PooledScatter, Scatter, WideScatter
from gausskit.types import Floats, Indices, Mask

_STRAY_DEVIATIONS = 8
"""A point may be this many standard deviations of the noise off the subspace, which chance never gives."""

_REACH_PER_DEVIATION = 0.25
"""A point's slack grows by this share for each standard deviation out, as errors in the axes tell more."""


def slack_for(mean: Floats, variances: Floats, noise: Floats, n_rows: float) -> Floats:
    """For rounding, and for one of the `n_rows` to hold all of a variance too small to see."""
    rounding = _STRAY_DEVIATIONS * (np.sqrt(noise) + np.spacing(np.abs(mean)))
    return rounding + np.sqrt((_STRAY_DEVIATIONS**2 + n_rows) * RESOLUTION * variances)


@dataclass(eq=False)
class SemidefiniteCovariance:
    """A covariance S, held as the scatter of one class, and so as rows if a matrix would be too large.

    A direction whose variance is within `noise` counts as having none. A point is on the subspace
    if it strays from it by no more than `slack`. Both are given for each column, in its own units.
    """

    scatter: Scatter
    noise: Floats
    slack: Floats

    @classmethod
    def given(cls, mean: Floats, matrix: Floats) -> SemidefiniteCovariance:
        """A matrix that is taken to be exact."""
        noise = np.zeros(len(matrix))
        return cls(PooledScatter(1, matrix[None]), noise, slack_for(mean, matrix.diagonal(), noise, n_rows=0))

    @property
    def matrix(self) -> Floats:
        return self.scatter.pooled_matrix

    @property
    def variances(self) -> Floats:
        return self.scatter.diagonals[0]

    @cached_property
    def varying(self) -> Indices:
        return np.flatnonzero(self.variances > self.noise)

    @cached_property
    def factor(self) -> DenseFactor | None:
        """The factor of the varying columns, if they have full rank."""
        if not 0 < len(self.varying) <= self.scatter.greatest_rank:
            return None
        factor = DenseFactor.of(self.scatter.select(self.varying).pooled_matrix[None])
        noise = scatter_noise(self.noise, self.variances)[self.varying]
        return factor if factor.has_full_rank(noise)[0] else None

    @cached_property
    def _root_and_whitener(self) -> Floats:
        """Two (rank, d) matrices: the root, and the whitener that inverts it on the subspace."""
        varying = self.varying
        if self.factor is not None:
            root = self.factor.unwhiten(np.eye(len(varying)))
            whitener = self.factor.whiteners[0]
        else:
            scale = np.sqrt(self.variances[varying])
            lengths, axes = self.scatter.select(varying).principal_axes(scale)
            noise = scatter_noise(self.noise, self.variances)[varying] / scale**2 + solver_noise(lengths**2)
            real = is_resolved(axes, noise, lengths**2)
            root = axes[real] * np.outer(lengths[real], scale)
            whitener = axes[real] / np.outer(lengths[real], scale)
        both = np.zeros((2, len(root), len(self.noise)))
        both[:, :, varying] = [root, whitener]
        return both

    @property
    def root(self) -> Floats:
        """R, with S = R' R and as few rows as possible."""
        return self._root_and_whitener[0]

    @property
    def rank(self) -> int:
        return len(self.root if self.factor is None else self.varying)

    @cached_property
    def log_det(self) -> float:
        """The log of the product of the nonzero eigenvalues."""
        if self.factor is not None:
            return float(self.factor.log_det[0])
        # With the largest columns first, QR stays accurate for mixed units.
        triangle = np.linalg.qr(self.root[:, np.argsort(-self.variances)].T).R
        return float(2 * np.log(np.abs(triangle.diagonal())).sum())

    def select(self, columns: Indices) -> SemidefiniteCovariance:
        """The marginal covariance of some columns."""
        return SemidefiniteCovariance(self.scatter.select(columns), self.noise[columns], self.slack[columns])

    def whiten(self, z: Floats) -> tuple[Floats, Mask]:
        """Coordinates of unit variance for offsets from the mean, and which offsets leave the subspace."""
        root, whitener = self._root_and_whitener
        u = z @ whitener.T
        # Projection mixes the varying columns, so they share the loosest slack among them.
        scale = np.sqrt(self.variances[self.varying])
        slack = self.slack.copy()
        slack[self.varying] = scale * (slack[self.varying] / scale).max(initial=0)
        deviations = np.sqrt(squared_norms(u) / max(1, len(root)))
        reach = 1 + _REACH_PER_DEVIATION * deviations[:, None]
        return u, np.any(np.abs(z - u @ root) > slack * reach, axis=1)

    def conditional(self, known: Indices, rest: Indices) -> tuple[Floats, SemidefiniteCovariance]:
        """The slopes (whitened `known`, `rest`) of the conditional mean, and the conditional covariance."""
        links, _ = self.select(known).whiten(self.root[:, known])
        slopes = links.T @ self.root[:, rest]
        rows = self.root[:, rest] - links @ slopes
        scatter = WideScatter(1, rows, np.zeros(len(rows), np.intp), PooledScatter)
        noise = scatter_noise(self.noise, self.variances)[rest]
        return slopes, SemidefiniteCovariance(scatter, noise, self.slack[rest])
