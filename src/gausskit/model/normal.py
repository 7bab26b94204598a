"""One Gaussian's density on rows, which may have missing cells or lie off a singular one's subspace."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.data.blockwise import Block, BlockWork, map_blocks
from gausskit.data.rows import Rows
from gausskit.linalg.blocks import column_sums, squared_norms
from gausskit.linalg.gaps import Gaps
from gausskit.linalg.semidefinite import SemidefiniteCovariance, slack_for
from gausskit.model.class_moments import ClassMoments
from gausskit.model.ellipsoids import Ellipsoids, Measures
from gausskit.types import Floats, Indices

_CERTAIN = 40
"""Standard deviations beyond which a tail area is zero in double precision."""


@dataclass(frozen=True)
class MultivariateNormal:
    mean: Floats
    covariance: SemidefiniteCovariance

    @classmethod
    def given(cls, mean: Floats, matrix: Floats) -> MultivariateNormal:
        return cls(mean, SemidefiniteCovariance.given(mean, matrix))

    @classmethod
    def fitted(cls, moments: ClassMoments, unbiased: bool) -> MultivariateNormal:
        """From the moments of one class."""
        divisor = moments.counts[0] - unbiased
        if divisor <= 0:
            raise ValueError(
                "An unbiased covariance needs more than one row, or weights that sum to more than 1."
            )
        return cls(moments.means[0], _FittedCovariance(moments, divisor))

    def marginal(self, columns: Indices) -> MultivariateNormal:
        return MultivariateNormal(self.mean[columns], self.covariance.select(columns))

    def log_densities(self, rows: Rows, tails: float | None = None) -> Floats:
        return self._each_block(rows, lambda block: self._measure(block).log_densities(tails)[0])

    def log_densities_of_few(self, values: Floats) -> Floats | None:
        """The same in one block. None unless the rank is full and every cell is finite."""
        if values.shape[1] != len(self.mean) or self._halved is None:
            return None
        whitener, peak = self._halved
        with np.errstate(all="ignore"):
            white = np.dot(whitener, (values - self.mean).T)
            white *= white
            halves = column_sums(white)
            return peak - halves if math.isfinite(np.dot(halves, halves)) else None

    @cached_property
    def _halved(self) -> tuple[Floats, float] | None:
        """A whitener that gives half the squared distance, and the log-density at the mean."""
        if (ellipsoid := self._ellipsoid) is None or len(ellipsoid.columns) < len(self.mean):
            return None
        peak = ellipsoid.of_complete_rows(np.zeros((1, 1))).log_densities(None).item()
        return ellipsoid.factor.whiten(np.eye(len(self.mean))).T * math.sqrt(0.5), peak

    def distances(self, rows: Rows) -> Floats:
        return self._each_block(rows, lambda block: np.sqrt(self._measure(block).distances[0]))

    def filled(self, rows: Rows) -> Floats:
        """The rows, with each missing cell at its conditional mean."""
        return self._each_block(rows, self._fill, len(self.mean)).T

    def cumulative(self, rows: Rows) -> Floats:
        """The distribution function. A missing cell sets no limit."""
        from scipy.special import ndtr

        varying = self.covariance.varying
        offsets = rows.view() - self.mean
        offsets[np.isnan(offsets)] = np.inf
        reached = (np.delete(offsets, varying, axis=1) >= 0).all(axis=1)
        scale = np.sqrt(self.covariance.variances[varying])
        limits = np.clip(offsets[:, varying] / scale, -_CERTAIN, _CERTAIN)
        if len(varying) <= 1 or len(limits) == 0:
            return reached * ndtr(limits).prod(axis=1)
        from scipy.stats import multivariate_normal

        correlations = self.covariance.select(varying).matrix / np.outer(scale, scale)
        standard = multivariate_normal(cov=correlations, allow_singular=True, seed=0)
        return reached * np.clip(standard.cdf(limits), 0, 1)

    def _each_block(self, rows: Rows, work: BlockWork, *per_row: int) -> Floats:
        size = len(self.mean)
        return map_blocks(rows, np.arange(size), size, work, np.empty((*per_row, rows.shape[0])))

    @cached_property
    def _ellipsoid(self) -> Ellipsoids | None:
        """The quick path, open when the columns that vary have full rank."""
        varying = self.covariance.varying
        factor = self.covariance.factor
        return None if factor is None else Ellipsoids(varying, self.mean[None, varying], factor)

    def _measure(self, block: Block) -> Measures:
        ellipsoid = self._ellipsoid
        if ellipsoid is not None and len(ellipsoid.columns) == len(self.mean):
            return ellipsoid.measure(block)
        values = block.values
        block.refuse_infinity(np.arange(len(values)))
        if ellipsoid is None:
            return self._measure_on_subspace(values)
        measures = ellipsoid.measure_carefully(values[:, ellipsoid.columns])
        strays = np.delete(np.abs(values - self.mean) > self.covariance.slack, ellipsoid.columns, axis=1)
        measures.distances[:, strays.any(axis=1)] = np.inf
        return measures

    def _measure_on_subspace(self, values: Floats) -> Measures:
        distances = np.zeros(len(values))
        log_dets = np.zeros(len(values))
        ranks = np.zeros(len(values))
        for rows, known in _patterns(values):
            seen = self.covariance if len(known) == len(self.mean) else self.covariance.select(known)
            white, outside = seen.whiten((values[rows] - self.mean)[:, known])
            distances[rows] = np.where(outside, np.inf, squared_norms(white))
            log_dets[rows] = seen.log_det
            ranks[rows] = seen.rank
        return Measures(distances[None], log_dets[None], ranks)

    def _fill(self, block: Block) -> Floats:
        values = block.values
        block.refuse_infinity(np.arange(len(values)))
        offsets = np.zeros_like(values)
        if (ellipsoid := self._ellipsoid) is not None:
            offsets[:, ellipsoid.columns], _ = next(ellipsoid.deviations(values[:, ellipsoid.columns]))
        else:
            for rows, known in _patterns(values):
                white, _ = self.covariance.select(known).whiten((values[rows] - self.mean)[:, known])
                slopes, _ = self.covariance.conditional(known, np.arange(len(self.mean)))
                offsets[rows] = white @ slopes
        return np.where(np.isnan(values), self.mean + offsets, values).T


class _FittedCovariance(SemidefiniteCovariance):
    """Its tolerances wait until they are needed, as for a small fit they cost more than the matrix does."""

    def __init__(self, moments: ClassMoments, divisor: float) -> None:
        self.scatter = moments.scatter.divided_by(divisor)
        self.moments = moments

    @cached_property
    def noise(self) -> Floats:  # type: ignore[override]
        return self.moments.storage_noise(self.variances)

    @cached_property
    def slack(self) -> Floats:  # type: ignore[override]
        return slack_for(self.moments.means[0], self.variances, self.noise, self.moments.sizes[0])


def _patterns(values: Floats) -> Iterator[tuple[Indices, Indices]]:
    """The rows that share each pattern of missing cells, and the columns that they have."""
    gaps = Gaps(np.isnan(values))
    columns = np.arange(values.shape[1])
    yield np.flatnonzero(gaps.lacking == 0), columns
    for rows, lacking in gaps.patterns():
        yield rows, np.delete(columns, lacking)
