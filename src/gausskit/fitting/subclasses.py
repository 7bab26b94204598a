"""The steps of EM for a mixture: share rows among the subclasses of their class, and sum their moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.data.source import Source
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.subclass_gaps import fill_gaps
from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.linalg.scatter import PooledScatter, Storage
from gausskit.linalg.softmax import log_sum_exp
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.discriminant import Discriminant
from gausskit.model.mixture import STRIDE, Mixture
from gausskit.types import Floats, Indices, Mask

_LEAST_SHARE = 0.01
"""A row has no part in a subclass that would get less of it, so most rows are summed only once."""

_CELLS_AT_A_TIME = 8 * BLOCK_CELLS
"""Bounds the rows that are shared out at once to 8 MB, and a few times that when they are."""


@dataclass(frozen=True)
class Shares:
    """Row `rows[i]` of a batch gives `shares[i]` of its weight to the subclass `labels[i]`."""

    rows: Indices
    labels: Indices
    shares: Floats
    log_likelihood: float = 0

    @classmethod
    def of(cls, mixture: Mixture, batch: Batch) -> Shares:
        """The batch's classes are positions. One that the mixture lacks becomes a single subclass."""
        values = batch.rows.view()[:, mixture.subclasses.screening.kept]
        codes = batch.classes[batch.codes]
        found = []
        log_likelihood = 0.0
        for k in np.unique(codes).tolist():
            rows = np.flatnonzero(codes == k)
            own = np.flatnonzero(mixture.owners == k)
            if len(own) == 0:
                found.append((rows, np.full(len(rows), k * STRIDE), np.ones(len(rows))))
                continue
            with np.errstate(all="ignore"):
                measures = mixture.subclasses.ellipsoids.measure_from(values[rows], own.tolist())
                scores = measures.log_densities(mixture.recipe.tails) + np.log(mixture.shares[own, None])
                totals = log_sum_exp(scores)
                shares = np.nan_to_num(np.exp(scores - totals), nan=1)
                log_likelihood += batch.frequencies[rows] @ totals
            shares *= (shares >= _LEAST_SHARE) | (shares == shares.max(axis=0))
            shares /= shares.sum(axis=0)
            subclass, member = shares.nonzero()
            found.append((rows[member], mixture.moments.classes[own[subclass]], shares[subclass, member]))
        rows, labels, shares = map(np.concatenate, zip(*found, strict=True))
        return cls(rows, labels, shares, float(log_likelihood))

    @cached_property
    def subclasses(self) -> Indices:
        return np.unique(self.labels)

    def moments(self, batch: Batch, storage: Storage, guide: Discriminant, places: Indices) -> ClassMoments:
        """The gaps of each of the `subclasses` are filled as in `fill_gaps`."""
        rows = ArrayRows(batch.rows.take(self.rows), names=batch.rows.names)
        codes = self.subclasses.searchsorted(self.labels)
        shared_out = Batch(rows, self.subclasses, codes, batch.frequencies[self.rows] * self.shares)
        filled, spreads = fill_gaps(shared_out, guide, places)
        moments, _ = accumulate(filled, storage)
        scatter = moments.scatter
        for code, spread in spreads.items() if scatter.is_square else ():
            scatter.values[storage.slots(np.array(code))] += spread
        return _emptied(moments, guide.moments.is_empty)


def subclass_moments(mixture: Mixture, source: Source) -> ClassMoments:
    """Of rows whose classes are positions."""
    return source.reduce(partial(_of_batch, mixture), merge)


def _of_batch(mixture: Mixture, batch: Batch) -> ClassMoments:
    total = mixture.moments.without_rows()
    index = np.flatnonzero(batch.frequencies)
    for span in slices(len(index), max(1, _CELLS_AT_A_TIME // total.n_features)) if len(index) else ():
        piece = batch.take(index[span])
        total = merge([total, stepped(mixture, Shares.of(mixture, piece), piece)])
    return total


def stepped(mixture: Mixture, shares: Shares, batch: Batch) -> ClassMoments:
    known = mixture.moments.classes
    places = np.where(np.isin(shares.subclasses, known), known.searchsorted(shares.subclasses), -1)
    return shares.moments(batch, mixture.moments.scatter.storage, mixture.subclasses, places)


def with_moments(mixture: Mixture, parts: Sequence[ClassMoments]) -> Mixture:
    """The mixture with the moments of all these rows in place of its own."""
    parts = [part for part in parts if len(part.classes)]
    moments = _emptied(merge(parts), np.any([part.is_empty for part in parts], axis=0))
    pooling = 1.0 if moments.scatter.storage is PooledScatter else mixture.recipe.pooling
    return replace(mixture, moments=moments, recipe=replace(mixture.recipe, pooling=pooling))


def _emptied(moments: ClassMoments, is_empty: Mask) -> ClassMoments:
    """A column that some of the rows never had stays out, as their subclasses cannot be placed in it."""
    if not is_empty.any():
        return moments
    return replace(
        moments,
        means=moments.means * ~is_empty,
        scatter=moments.scatter.stretched((~is_empty).astype(float)),
        low=np.where(is_empty, np.inf, moments.low),
        high=np.where(is_empty, -np.inf, moments.high),
    )
