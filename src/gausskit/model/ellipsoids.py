"""Mahalanobis distances from K means, for rows that may have missing cells."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.distances import ClassByClass, Kernel, distance_kernel
from gausskit.linalg.factor import Factor
from gausskit.linalg.filling import filling_for
from gausskit.linalg.gaps import Gaps
from gausskit.linalg.marginals import MarginalKernel, marginal_kernel
from gausskit.model.decision import Evidence
from gausskit.types import Floats, Indices

_MANY_CLASSES = 4
"""From this many that share a covariance, whitening the rows once repays setting up a kernel."""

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
        if (missing := np.isnan(values)).any():
            return self._class_by_class(values, Gaps(missing), classes)
        slots = [self.factor.slot(k) for k in classes]
        whitened = (self.factor.whiten(values - self.means[k], self.factor.slot(k)) for k in classes)
        distances = np.array([squared_norms(u) for u in whitened])
        return Measures(distances, self.factor.log_det[slots, None], len(self.columns))

    def measure_carefully(self, values: Floats) -> Measures:
        """Measure with missing cells marginalised."""
        gaps = Gaps(np.isnan(values))
        if (kernel := self._marginal_kernel) is None:
            distances, log_dets, _ = self._class_by_class(values, gaps)
        else:
            distances, log_dets, again = kernel(values, gaps)
            if len(again):
                distances[:, again] = self._class_by_class(values[again], Gaps(gaps.missing[again])).distances
        np.fmin(np.maximum(distances, 0), np.inf, out=distances)  # an overflow may have made NaN
        if (is_empty := gaps.lacking == gaps.width).any():
            distances[:, is_empty] = log_dets[:, is_empty] = 0
        return Measures(distances, log_dets, (gaps.width - gaps.lacking).astype(float))

    @cached_property
    def _marginal_kernel(self) -> MarginalKernel | None:
        return marginal_kernel(self.means, self.factor) if len(self.means) > 1 else None

    def deviations(self, values: Floats, classes: Sequence[int] = ()) -> Iterator[tuple[Floats, Floats]]:
        """For each class, or these, x - m_k with its gaps at their conditional means, and the log dets."""
        return self._deviations(values, Gaps(np.isnan(values)), classes)

    def _deviations(
        self, values: Floats, gaps: Gaps, classes: Sequence[int]
    ) -> Iterator[tuple[Floats, Floats]]:
        chosen = np.array(classes or range(len(self.means)))
        for part in gaps.class_parts(len(chosen)):
            if part.start == 0 or not self.factor.shared:
                filling = filling_for(self.factor, gaps, chosen[part])
                log_dets = filling.log_dets()
            z = np.subtract(values, self.means[chosen[part], None], order="C")
            filling.fill(z)
            yield from zip(z, cycle(log_dets), strict=False)

    def _class_by_class(self, values: Floats, gaps: Gaps, classes: Sequence[int] = ()) -> Measures:
        classes = classes or range(len(self.means))
        distances = np.empty((len(classes), len(values)))
        log_dets = np.empty_like(distances)
        for i, (z, own_log_dets) in enumerate(self._deviations(values, gaps, classes)):
            distances[i] = squared_norms(self.factor.whiten(z, self.factor.slot(classes[i])))
            log_dets[i] = own_log_dets
        return Measures(distances, log_dets, (gaps.width - gaps.lacking).astype(float))
