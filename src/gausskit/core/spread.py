"""The covariance of one Gaussian, which may be singular and so confine it to a subspace."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.core.blocks import squared_norms
from gausskit.core.factor import DenseFactor
from gausskit.core.singular import RESOLUTION, is_resolved
from gausskit.core.types import Floats, Indices, Mask


@dataclass(frozen=True)
class Spread:
    """A covariance S, given as a matrix or, if that would be too large, as rows R with S = R' R.

    A direction whose variance is within `noise` counts as having none. A point is on the subspace
    if it strays from it by no more than `slack`. Both are given for each column, in its own units.
    """

    given: Floats
    as_rows: bool
    noise: Floats
    slack: Floats

    @classmethod
    def around(cls, mean: Floats, given: Floats, as_rows: bool, noise: Floats, n_rows: float = 0) -> "Spread":
        """A spread with enough slack for rounding, and for each of the `n_rows` that it was fitted to."""
        variances = squared_norms(given.T) if as_rows else given.diagonal()
        slack = 8 * (np.sqrt(noise) + np.spacing(np.abs(mean))) + np.sqrt(
            (64 + n_rows) * RESOLUTION * variances
        )
        return cls(given, as_rows, noise, slack)

    @cached_property
    def matrix(self) -> Floats:
        return self.given.T @ self.given if self.as_rows else self.given

    @cached_property
    def variances(self) -> Floats:
        return squared_norms(self.given.T) if self.as_rows else self.given.diagonal()

    @cached_property
    def varying(self) -> Indices:
        return np.flatnonzero(self.variances > self.noise)

    @cached_property
    def factor(self) -> DenseFactor | None:
        """The factor of the varying columns, if they have full rank."""
        if not 0 < len(self.varying) <= len(self.given):
            return None
        factor = DenseFactor.of(self.select(self.varying).matrix[None])
        noise = (self.noise + RESOLUTION * self.variances)[self.varying]
        return factor if is_resolved(factor.whiteners, noise).all() else None

    @cached_property
    def _maps(self) -> tuple[Floats, Floats]:
        """Two (rank, d) matrices: the root, and the whitener that inverts it on the subspace."""
        varying = self.varying
        if self.factor is not None:
            maps = self.factor.unwhiten(np.eye(len(varying))), self.factor.whiteners[0]
        else:
            scale = np.sqrt(self.variances[varying])
            if self.as_rows:
                _, lengths, axes = np.linalg.svd(self.given[:, varying] / scale, full_matrices=False)
            else:
                values, vectors = np.linalg.eigh(self.select(varying).matrix / np.outer(scale, scale))
                lengths, axes = np.sqrt(np.maximum(values, 0)), vectors.T
            floor = RESOLUTION + 4 * np.finfo(float).eps * lengths.max(initial=0) ** 2
            real = lengths**2 > axes**2 @ (self.noise[varying] / scale**2 + floor)
            maps = axes[real] * np.outer(lengths[real], scale), axes[real] / np.outer(lengths[real], scale)
        full = np.zeros((2, len(maps[0]), len(self.noise)))
        full[:, :, varying] = maps
        return full[0], full[1]

    @property
    def root(self) -> Floats:
        """R, with S = R' R and as few rows as possible."""
        return self._maps[0]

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

    def select(self, columns: Indices) -> "Spread":
        """The marginal spread of some columns."""
        given = self.given[:, columns] if self.as_rows else self.given[np.ix_(columns, columns)]
        return Spread(given, self.as_rows, self.noise[columns], self.slack[columns])

    def whiten(self, z: Floats) -> tuple[Floats, Mask]:
        """Coordinates of unit variance for offsets from the mean, and which offsets leave the subspace."""
        root, whitener = self._maps
        u = z @ whitener.T
        slack, scale = self.slack.copy(), np.sqrt(self.variances[self.varying])
        # Projection mixes the varying columns, so they share the loosest slack among them.
        slack[self.varying] = scale * (slack[self.varying] / scale).max(initial=0)
        reach = 1 + np.sqrt(squared_norms(u) / max(1, len(root)))[:, None] / 4
        return u, np.any(np.abs(z - u @ root) > slack * reach, axis=1)

    def given_columns(self, known: Indices, rest: Indices) -> tuple[Floats, "Spread"]:
        """The slopes (whitened `known`, `rest`) of the conditional mean, and the conditional spread."""
        links = self.select(known).whiten(self.root[:, known])[0]
        slopes = links.T @ self.root[:, rest]
        rows = self.root[:, rest] - links @ slopes
        noise = (self.noise + RESOLUTION * self.variances)[rest]
        return slopes, Spread(rows, True, noise, self.slack[rest])
