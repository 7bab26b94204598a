"""Kernels from rows with gaps to their (K, rows) squared distances, over the cells that each row has.

Neither fills a row for each class. With any values in the gaps, the distance exceeds the marginal one by
s' C s, where s is its gradient on the missing cells, over 2, and C is their conditional covariance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.factor import DenseFactor, Factor
from gausskit.linalg.filling import DenseFilling
from gausskit.linalg.gaps import Gaps
from gausskit.linalg.linear import LinearScores
from gausskit.types import Floats, Indices

_CANCELLED = 1e-4
"""A distance under this share of its terms has lost four digits."""


class Marginals(NamedTuple):
    distances: Floats
    log_dets: Floats
    doubtful: Indices
    """The rows whose sums cancelled, for the caller to do again."""


type MarginalKernel = Callable[[Floats, Gaps], Marginals]


def marginal_kernel(means: Floats, factor: Factor) -> MarginalKernel | None:
    """None unless the covariances are dense, and the classes near enough for sums not to cancel."""
    if not isinstance(factor, DenseFactor):
        return None
    if not factor.shared:
        return _OwnCovariances(means, factor)
    linear = LinearScores(means, factor)
    return None if linear.remote else _SharedCovariance(linear, factor)


@dataclass(frozen=True)
class _SharedCovariance:
    """Each row is filled once, about the centre. A class's gradient is then its slopes."""

    linear: LinearScores
    factor: DenseFactor

    def __call__(self, values: Floats, gaps: Gaps) -> Marginals:
        linear = self.linear
        filling = DenseFilling(self.factor, gaps, np.zeros(1, np.intp))
        z = np.subtract(values, linear.centre, order="C")
        filling.fill(z[None])
        distances = -2 * linear.slopes @ z.T
        distances += squared_norms(self.factor.whiten(z))
        distances += linear.lengths[:, None]
        distances -= filling.excess(linear.slopes)
        return Marginals(distances, np.tile(filling.log_dets(), (len(distances), 1)), np.zeros(0, np.intp))


class _OwnCovariances:
    """The gaps are put at the centre, and one product gives the gradients of many classes."""

    def __init__(self, means: Floats, factor: DenseFactor) -> None:
        self.factor = factor
        self.centre = middle(means)
        offsets = means - self.centre
        self.slopes = (factor.precisions @ offsets[:, :, None])[:, :, 0]
        self.lengths = np.einsum("kj,kj->k", self.slopes, offsets)
        self.weights = factor.precisions.diagonal(axis1=1, axis2=2).max(axis=0)
        self.least_terms = (offsets**2 @ self.weights).max()

    def __call__(self, values: Floats, gaps: Gaps) -> Marginals:
        z = np.subtract(values, self.centre, order="C")
        z.reshape(-1)[gaps.cells] = 0
        z = np.ascontiguousarray(z.T)
        distances = -2 * self.slopes @ z
        distances += self.lengths[:, None]
        log_dets = np.empty_like(distances)
        for part in gaps.class_parts(len(distances)):
            filling = DenseFilling(self.factor, gaps, np.arange(part.start, part.stop))
            products = (filling.precisions.reshape(-1, gaps.width) @ z).reshape(-1, *z.shape)
            distances[part] += np.einsum("kjr,jr->kr", products, z)
            distances[part] -= filling.own_excess(products, self.slopes[part])
            log_dets[part] = filling.log_dets()
        terms = self.weights @ np.square(z, out=z) + self.least_terms
        return Marginals(
            distances, log_dets, np.flatnonzero(~(_CANCELLED * terms < 1 + distances.min(axis=0)))
        )
