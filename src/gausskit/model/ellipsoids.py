"""Mahalanobis distances from K means, for rows that may have missing cells."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.linalg.blocks import BLOCK_CELLS, slices, squared_norms
from gausskit.linalg.distances import ClassByClass, Kernel, distance_kernel
from gausskit.linalg.factor import DenseFactor, Factor
from gausskit.linalg.gaps import find_gaps
from gausskit.linalg.linear import LinearScores
from gausskit.model.decision import Evidence
from gausskit.types import Floats, Indices

_MANY_CLASSES = 4
"""From this many, filling each row's gaps once and correcting for each class beats a fill for each."""

_GATHERED_SLOPES = 8 * BLOCK_CELLS
"""Bounds the slopes of every class on every missing cell, held at one time, to 8 MB."""

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


class Measures(NamedTuple):
    """All that an elliptical density needs to know of some rows. Classes lie along the second-last axis."""

    distances: Floats
    """Squared Mahalanobis distances over each row's observed cells."""
    log_dets: Floats
    """log det of the covariance of those cells."""
    dimensions: Floats | int
    """How many cells each row has."""

    def nearer_by(self, factors: Floats | None) -> Measures:
        return self if factors is None else self._replace(distances=self.distances / factors)

    def evidence(self, tails: float | None, n_columns: int) -> Evidence:
        return Evidence(self.log_densities(tails), np.minimum(self.dimensions / n_columns, 1))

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
class Ellipsoids:
    """The place and shape of each class: means and factorised covariances, over some `columns`."""

    columns: Indices
    means: Floats
    factor: Factor

    @cached_property
    def kernel(self) -> Kernel:
        return distance_kernel(self.means, self.factor)

    def of_complete_rows(self, distances: Floats) -> Measures:
        """The measures that go with distances from the `kernel`."""
        return Measures(distances, self.factor.log_det[:, None], len(self.columns))

    def measure(self, block: Block) -> Measures:
        """Measure a block. Bad cells show up in the distances, so clean rows pay for no search."""
        quick = self.of_complete_rows(self.kernel(block.values))
        distances = quick.distances
        if math.isfinite(distances.sum()):
            return quick
        odd = np.flatnonzero(~np.isfinite(distances).all(axis=0))
        block.refuse_infinity(odd)
        log_dets = np.broadcast_to(quick.log_dets, distances.shape).copy()
        dimensions = np.full(len(block.values), float(len(self.columns)))
        distances[:, odd], log_dets[:, odd], dimensions[odd] = self.measure_carefully(block.values[odd])
        return Measures(distances, log_dets, dimensions)

    def measure_once(self, values: Floats) -> Measures:
        """Measure the only rows that these ellipsoids will see, which would not repay making a `kernel`."""
        if len(self.means) >= _MANY_CLASSES and self.factor.shared:
            distances = self.kernel(values)
        else:
            distances = ClassByClass(self.means, self.factor)(values)
        return (
            self.of_complete_rows(distances)
            if math.isfinite(distances.sum())
            else self.measure_carefully(values)
        )

    def measure_from(self, values: Floats, classes: Sequence[int]) -> Measures:
        """Measure from only these classes."""
        dimensions = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
        if dimensions.min() < len(self.columns):
            return Measures(*self._class_by_class(values, classes), dimensions)
        slots = [self.factor.slot(k) for k in classes]
        whitened = (self.factor.whiten(values - self.means[k], self.factor.slot(k)) for k in classes)
        distances = np.array([squared_norms(u) for u in whitened])
        return Measures(distances, self.factor.log_det[slots, None], len(self.columns))

    def measure_carefully(self, values: Floats) -> Measures:
        """Measure with missing cells marginalised."""
        linear = self._shared_slopes
        distances, log_dets = (
            self._class_by_class(values) if linear is None else self._together(values, linear)
        )
        dimensions = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
        log_dets[:, dimensions == 0] = 0
        return Measures(np.where(np.isnan(distances), np.inf, distances), log_dets, dimensions)

    def deviations(self, values: Floats, classes: Sequence[int] = ()) -> Iterator[tuple[Floats, Floats]]:
        """For each class, or these, x - m_k with its gaps at their conditional means, and the log dets."""
        missing = np.isnan(values)
        gaps = list(find_gaps(missing))
        for k in classes or range(len(self.means)):
            z = np.where(missing, 0, values - self.means[k])
            log_dets, _ = self.factor.fill(z, gaps, self.factor.slot(k))
            yield z, log_dets

    def _class_by_class(self, values: Floats, classes: Sequence[int] = ()) -> tuple[Floats, Floats]:
        classes = classes or range(len(self.means))
        distances = np.empty((len(classes), len(values)))
        log_dets = np.empty_like(distances)
        for i, (z, own_log_dets) in enumerate(self.deviations(values, classes)):
            distances[i] = squared_norms(self.factor.whiten(z, self.factor.slot(classes[i])))
            log_dets[i] = own_log_dets
        return distances, log_dets

    @cached_property
    def _shared_slopes(self) -> LinearScores | None:
        """For many classes that share a dense covariance, and lie near enough for sums not to cancel."""
        shared_and_dense = self.factor.shared and isinstance(self.factor, DenseFactor)
        if len(self.means) < _MANY_CLASSES or not shared_and_dense:
            return None
        linear = LinearScores(self.means, self.factor)
        return None if linear.remote else linear

    def _together(self, values: Floats, linear: LinearScores) -> tuple[Floats, Floats]:
        """Fill each row once, about the centre.

        A fill of its own would bring class k nearer by s' C s, where s holds its slopes on the missing
        cells and C is their conditional covariance.
        """
        n_classes = len(self.means)
        missing = np.isnan(values)
        gaps = list(find_gaps(missing))
        z = np.where(missing, 0, values - linear.centre)
        log_dets, conditionals = self.factor.fill(z, gaps)
        distances = squared_norms(self.factor.whiten(z)) - 2 * linear.slopes @ z.T + linear.lengths[:, None]
        for (rows, columns), conditional in zip(gaps, conditionals, strict=True):
            for part in slices(len(rows), max(1, _GATHERED_SLOPES // (n_classes * columns.shape[1]))):
                slopes = linear.slopes.T[columns[part]]
                nearer = (slopes * (conditional[part] @ slopes)).sum(axis=1)
                distances[:, rows[part]] -= nearer.T[:, :, None]
        distances[:, missing.all(axis=1)] = 0
        return np.maximum(distances, 0), np.tile(log_dets, (n_classes, 1))
