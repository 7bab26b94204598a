"""One Gaussian's density on rows, which may have missing cells or lie off a singular one's subspace."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.core.blocks import squared_norms
from gausskit.core.densities import Densities, Measures
from gausskit.core.gaps import find_gaps
from gausskit.core.mapping import Block, map_blocks
from gausskit.core.rows import Rows
from gausskit.core.spread import Spread
from gausskit.core.types import Floats, Indices


@dataclass(frozen=True)
class Single:
    mean: Floats
    spread: Spread

    def log_densities(self, rows: Rows, tails: float | None = None) -> Floats:
        return self._each_block(rows, lambda block: self._measure(block).log_densities(tails)[0])

    def distances(self, rows: Rows) -> Floats:
        return self._each_block(rows, lambda block: np.sqrt(self._measure(block).distances[0]))

    def filled(self, rows: Rows) -> Floats:
        """The rows, with each missing cell at its conditional mean."""
        return self._each_block(rows, self._fill, len(self.mean)).T

    def cumulative(self, rows: Rows) -> Floats:
        """The distribution function. A missing cell sets no limit."""
        from scipy.special import ndtr

        varying, offsets = self.spread.varying, rows.view(slice(None)) - self.mean
        offsets[np.isnan(offsets)] = np.inf
        reached = (np.delete(offsets, varying, axis=1) >= 0).all(axis=1)
        scale = np.sqrt(self.spread.variances[varying])
        limits = np.clip(offsets[:, varying] / scale, -40, 40)
        if len(varying) < 2 or len(limits) == 0:
            return reached * ndtr(limits).prod(axis=1)
        from scipy.stats import multivariate_normal

        correlations = self.spread.select(varying).matrix / np.outer(scale, scale)
        standard = multivariate_normal(cov=correlations, allow_singular=True, seed=0)
        return reached * np.clip(standard.cdf(limits), 0, 1)

    def _each_block(self, rows: Rows, work: Callable[[Block], Floats], *shape: int) -> Floats:
        size = len(self.mean)
        return map_blocks(rows, np.arange(size), size, work, np.empty((*shape, rows.shape[0])))

    @cached_property
    def _densities(self) -> Densities | None:
        """The quick path, open when the columns that vary have full rank."""
        varying, factor = self.spread.varying, self.spread.factor
        return None if factor is None else Densities(varying, self.mean[None, varying], factor)

    def _measure(self, block: Block) -> Measures:
        densities, spread = self._densities, self.spread
        if densities is not None and len(densities.columns) == len(self.mean):
            return densities.measure(block)
        block.refuse_infinity(np.arange(len(block.values)))
        if densities is not None:
            measures = densities.measure_carefully(block.values[:, spread.varying])
            strays = np.delete(np.abs(block.values - self.mean) > spread.slack, spread.varying, axis=1)
            measures.distances[:, strays.any(axis=1)] = np.inf
            return measures
        distances, log_dets, ranks = np.zeros((3, len(block.values)))
        for rows, known in _patterns(block.values):
            seen = spread if len(known) == len(self.mean) else spread.select(known)
            white, outside = seen.whiten((block.values[rows] - self.mean)[:, known])
            distances[rows] = np.where(outside, np.inf, squared_norms(white))
            log_dets[rows], ranks[rows] = seen.log_det, seen.rank
        return Measures(distances[None], log_dets[None], ranks)

    def _fill(self, block: Block) -> Floats:
        values, spread = block.values, self.spread
        block.refuse_infinity(np.arange(len(values)))
        offsets = np.zeros_like(values)
        if self._densities is not None:
            offsets[:, spread.varying], _ = next(self._densities.deviations(values[:, spread.varying]))
        else:
            for rows, known in _patterns(values):
                white, _ = spread.select(known).whiten((values[rows] - self.mean)[:, known])
                offsets[rows] = white @ spread.given_columns(known, np.arange(len(self.mean)))[0]
        return np.where(np.isnan(values), self.mean + offsets, values).T


def _patterns(values: Floats) -> Iterator[tuple[Indices, Indices]]:
    """The rows that share each pattern of missing cells, and the columns that they have."""
    missing, columns = np.isnan(values), np.arange(values.shape[1])
    yield np.flatnonzero(~missing.any(axis=1)), columns
    for gaps in find_gaps(missing, common=1):
        yield gaps.rows[0], np.delete(columns, gaps.columns[0])
