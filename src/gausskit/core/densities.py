"""K Gaussian or Student-t densities, evaluated on rows that may have missing cells."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gausskit.core.blocks import BLOCK_CELLS, slices, squared_norms
from gausskit.core.distances import Kernel, LinearScores, distance_kernel
from gausskit.core.factor import DenseFactor, Factor
from gausskit.core.gaps import find_gaps
from gausskit.core.mapping import Block, map_blocks
from gausskit.core.rows import Rows
from gausskit.core.types import Floats, Indices

_MANY_CLASSES = 4
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


class Measures(NamedTuple):
    """All that a density needs to know of some rows. Classes lie along the second-last axis."""

    distances: Floats
    """Squared Mahalanobis distances over each row's observed cells."""
    log_dets: Floats
    """log det of the covariance of those cells."""
    dimensions: Floats | int
    """How many cells each row has."""

    def log_densities(self, tails: float | None) -> Floats:
        """Gaussian log-densities or, given `tails`, Student-t ones with that many degrees of freedom."""
        size = self.dimensions
        if tails is None:
            result = -0.5 * self.distances
            result -= (self.log_dets + size * math.log(2 * math.pi)) / 2
            return result
        sizes, where = np.unique(size, return_inverse=True)
        normaliser = _log_gamma((tails + sizes) / 2) - math.lgamma(tails / 2)
        normaliser -= sizes / 2 * math.log(tails * math.pi)
        result = np.log1p(self.distances / tails)
        result *= -(tails + size) / 2
        result += normaliser[where] - self.log_dets / 2
        return result


@dataclass(frozen=True)
class Densities:
    """Means and factorised covariances over some `columns` of the data."""

    columns: Indices
    means: Floats
    factor: Factor

    @cached_property
    def kernel(self) -> Kernel:
        return distance_kernel(self.means, self.factor)

    def each_block(
        self, rows: Rows, work: Callable[[Block], NDArray[Any]], result: NDArray[Any]
    ) -> NDArray[Any]:
        """`map_blocks`, with blocks sized for measuring distances."""
        n_classes, n_columns = self.means.shape
        return map_blocks(rows, self.columns, max(n_classes, n_columns), work, result)

    def measure(self, block: Block) -> Measures:
        """Measure a block. Bad cells show up in the distances, so clean rows pay for no search."""
        distances, log_dets = self.kernel(block.values), self.factor.log_det[:, None]
        if math.isfinite(distances.sum()):
            return Measures(distances, log_dets, len(self.columns))
        odd = np.flatnonzero(~np.isfinite(distances).all(axis=0))
        block.refuse_infinity(odd)
        log_dets = np.broadcast_to(log_dets, distances.shape).copy()
        dimensions = np.full(len(block.values), float(len(self.columns)))
        distances[:, odd], log_dets[:, odd], dimensions[odd] = self.measure_carefully(block.values[odd])
        return Measures(distances, log_dets, dimensions)

    def measure_carefully(self, values: Floats) -> Measures:
        """Measure with missing cells marginalised."""
        if (linear := self._shared_slopes) is not None:
            distances, log_dets = self._measure_together(values, linear)
        else:
            distances, log_dets = np.empty((2, len(self.means), len(values)))
            for k, (z, log_det) in enumerate(self.deviations(values)):
                distances[k], log_dets[k] = squared_norms(self.factor.whiten(z, self.factor.slot(k))), log_det
        dimensions = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
        log_dets[:, dimensions == 0] = 0
        return Measures(np.where(np.isnan(distances), np.inf, distances), log_dets, dimensions)

    @cached_property
    def _shared_slopes(self) -> LinearScores | None:
        """For many classes that share a dense covariance, and lie near enough for sums not to cancel."""
        if len(self.means) < _MANY_CLASSES or not (
            isinstance(self.factor, DenseFactor) and self.factor.shared
        ):
            return None
        linear = LinearScores(self.means, self.factor)
        return None if linear.remote else linear

    def _measure_together(self, values: Floats, linear: LinearScores) -> tuple[Floats, Floats]:
        """Fill each row once, about the centre.

        A fill of its own would bring class k nearer by s' C s, where s holds its slopes on the missing
        cells and C is their conditional covariance.
        """
        missing = np.isnan(values)
        gaps, z = list(find_gaps(missing)), np.where(missing, 0, values - linear.centre)
        log_dets, spreads = self.factor.fill(z, gaps)
        distances = squared_norms(self.factor.whiten(z)) - 2 * linear.slopes @ z.T + linear.lengths[:, None]
        for (rows, columns), spread in zip(gaps, spreads):
            for part in slices(len(rows), max(1, 8 * BLOCK_CELLS // (len(self.means) * columns.shape[1]))):
                slopes = linear.slopes.T[columns[part]]
                distances[:, rows[part]] -= (slopes * (spread[part] @ slopes)).sum(axis=1).T[:, :, None]
        distances[:, missing.all(axis=1)] = 0
        return np.maximum(distances, 0), np.tile(log_dets, (len(self.means), 1))

    def deviations(self, values: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each class, x - m_k with its missing cells at their conditional means, and the log dets."""
        missing = np.isnan(values)
        gaps = list(find_gaps(missing))
        for k, mean in enumerate(self.means):
            z = np.where(missing, 0, values - mean)
            yield z, self.factor.fill(z, gaps, self.factor.slot(k))[0]
