"""Finding replicates and jittered copies: rows of a class that are far closer than the rows otherwise come.

In a smooth cloud of dimension D, a row's (k + 1)th neighbour is R times as far as its kth with a chance of
R^(-k D). A row with k near copies has a far wider gap there. Each row is judged among its own neighbours, so
the cloud may be dense in places and thin in others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.linalg.blocks import BLOCK_CELLS, TINY, slices, spread_out
from gausskit.types import Floats, Indices
from gausskit.validation.ruler import Ruler

_CHANCE = 0.005
"""Of a gap that counts, at any one neighbour."""

_MOST_REPLICATES = 6
_REPLICATES_GAP = 1.25
_CLUSTER_GAP = 2.0
"""The least gap around a set of so few rows, and around a larger one, which might be a real cluster."""

_LARGEST_CASE = 1 / 8
"""Beyond replicates, a case is under this share of its class. Larger clusters are the shape of the class."""

_OUTER_NEIGHBOURS = 4
"""The dimension beyond a gap is measured out to this many times as many rows."""

_LEAST_ROWS = 10
"""With a gap, before they are taken for a sign of anything."""

_LEAST_SETS = 5
"""Fewer sets of near copies are a feature of the data, and not a way of collecting it."""

_USUAL_REACH = 0.9
"""A row with no gap reaches as far as this quantile of the others, as another case may have hidden it."""

_OUTSIZED = 10
_MOST_OF_A_CLASS = 2 / 3
"""A set this many times the usual one, or this share of its class, is a crowd, as of rows near zero."""

_PAIRS_AT_A_TIME = 4 * BLOCK_CELLS
"""Also all that the first look measures, which bounds the cost for data that has no near copies."""


class _Sign(NamedTuple):
    """This share of the rows have a gap this wide."""

    gap: float
    share: float
    least_share: float
    """A sample shows only part of each set, so the share falls with it, but not to what real tables have."""

    def shows(self, log_gaps: Floats, sampled_share: float) -> bool:
        needed = max(self.share * sampled_share, self.least_share) * len(log_gaps)
        return bool(np.count_nonzero(log_gaps >= np.log(self.gap)) >= max(needed, _LEAST_ROWS))


_SIGNS = (_Sign(_REPLICATES_GAP, share=0.5, least_share=0.25), _Sign(4, share=0.15, least_share=0.02))
_SIGN_IN_A_CLASS = _Sign(2, share=0.8, least_share=0.5)
"""Real tables have some rows that are merely alike. So gaps must be the rule, or else very wide."""


@dataclass(frozen=True)
class NearCopies:
    """The rows of a batch, and the squared distance within which another of its class is a copy of each."""

    batch: Batch
    ruler: Ruler
    reaches: Floats

    @classmethod
    def among(cls, batch: Batch, sampled_share: float) -> NearCopies | None:
        """None if few rows have a gap. They are distinct, and this share of all that there are."""
        if (ruler := Ruler.of(batch)) is None:
            return None
        values = batch.rows.view()
        members = [np.flatnonzero(batch.codes == k) for k in range(len(batch.classes))]
        n_probes = max(1, _PAIRS_AT_A_TIME // len(values))
        clouds = [_Cloud.of(ruler, ruler.points(values[own], k), n_probes) for k, own in enumerate(members)]
        gaps = [cloud.probed_gaps for cloud in clouds]
        in_a_class = any(_SIGN_IN_A_CLASS.shows(own, sampled_share) for own in gaps)
        if not (in_a_class or any(sign.shows(np.concatenate(gaps), sampled_share) for sign in _SIGNS)):
            return None
        reaches = np.empty(len(values))
        for own, cloud in zip(members, clouds, strict=True):
            reaches[own] = cloud.reaches()
        usual = np.quantile(reaches[reaches > 0], _USUAL_REACH)
        return cls(batch, ruler, np.where(reaches > 0, reaches, usual))

    def originals(self, rows: Rows, class_codes: Indices) -> Indices:
        """For each of any rows, the first of the batch's that it is a near copy of, or -1."""
        found = np.full(len(class_codes), -1)
        for k in np.unique(class_codes).tolist():
            known = np.flatnonzero(self.batch.codes == k)
            points = self.ruler.points(self.batch.rows.take(known), k)
            own = np.flatnonzero(class_codes == k)
            for part in slices(len(own), max(1, _PAIRS_AT_A_TIME // len(known))):
                queries = self.ruler.points(rows.take(own[part]), k)
                is_near = self.ruler.squared_distances(queries, points) < self.reaches[known]
                found[own[part]] = np.where(is_near.any(axis=1), known[is_near.argmax(axis=1)], -1)
        return found

    def sets(self) -> Indices | None:
        """For each row of the batch, the first row of its set. None if there are too few sets to believe."""
        codes = self.batch.codes
        rows = np.arange(len(codes))
        firsts = self.originals(self.batch.rows, codes)
        firsts = np.where(firsts < 0, rows, np.minimum(firsts, rows))
        while (firsts != firsts[firsts]).any():
            firsts = firsts[firsts]
        sizes = np.bincount(firsts)
        if np.count_nonzero(sizes > 1) < _LEAST_SETS:
            return None
        most = np.minimum(
            _OUTSIZED * np.median(sizes[sizes > 1]), np.bincount(codes)[codes] * _MOST_OF_A_CLASS
        )
        return np.where(sizes[firsts] <= most, firsts, rows)


@dataclass(frozen=True)
class _Cloud:
    """The points of one class."""

    ruler: Ruler
    points: Floats
    least_gaps: Floats
    """After each neighbour in turn, the log of the ratio of distances that counts as a gap."""
    probed_gaps: Floats
    """Those of a few of the points."""

    @classmethod
    def of(cls, ruler: Ruler, points: Floats, n_probes: int) -> _Cloud:
        n_others = len(points) - 1
        most_copies = int(min(max(_LARGEST_CASE * len(points), _MOST_REPLICATES - 1), n_others / 2))
        logs = _log_neighbours(ruler, points, spread_out(len(points), n_probes))
        inner = np.arange(1, most_copies + 1)
        outer = np.minimum(_OUTER_NEIGHBOURS * (inner + 2), n_others) - 1
        # Missing cells make some distances unknown, and a dimension that cannot be measured allows no copies.
        growth = np.median(np.nan_to_num(logs[:, outer] - logs[:, inner], nan=np.inf), axis=0)
        dimensions = np.minimum(np.log((outer + 1) / (inner + 1)) / np.maximum(growth, TINY), points.shape[1])
        by_chance = -np.log(_CHANCE) / np.maximum(inner * dimensions, TINY)
        least = np.where(inner < _MOST_REPLICATES, _REPLICATES_GAP, _CLUSTER_GAP)
        least_gaps = np.maximum(by_chance, np.log(least))
        return cls(ruler, points, least_gaps, _widest_gaps(logs, least_gaps)[0])

    def reaches(self) -> Floats:
        """For each point, a squared distance just inside its widest gap, or 0 if it has none."""
        everyone = np.arange(len(self.points))
        spans = slices(len(everyone), max(1, _PAIRS_AT_A_TIME // len(everyone)))
        blocks = (_log_neighbours(self.ruler, self.points, everyone[span]) for span in spans)
        starts = np.concatenate([_widest_gaps(logs, self.least_gaps)[1] for logs in blocks])
        return np.exp(2 * starts) * _REPLICATES_GAP


def _log_neighbours(ruler: Ruler, points: Floats, chosen: Indices) -> Floats:
    """The logs of the distances from some points to the nearer of the others, in order, or NaN."""
    distances = ruler.squared_distances(points[chosen], points)
    distances[np.arange(len(chosen)), chosen] = np.nan
    distances.sort(axis=1)
    needed = _OUTER_NEIGHBOURS * (int(_LARGEST_CASE * len(points)) + _MOST_REPLICATES + 2)
    return np.log(np.maximum(distances[:, :needed], ruler.resolution)) / 2


def _widest_gaps(logs: Floats, least_gaps: Floats) -> tuple[Floats, Floats]:
    """For each point, its widest gap that counts and the log distance where it starts; or 0 and -inf."""
    gaps = np.diff(logs[:, : len(least_gaps) + 1], axis=1)
    gaps[~(gaps >= least_gaps)] = 0
    widest = gaps.max(axis=1, initial=0)
    is_widest = (gaps == widest[:, None]) & (gaps > 0)
    return widest, logs[:, : len(least_gaps)].max(axis=1, where=is_widest, initial=-np.inf)
