"""Finding replicates and jittered copies: rows of a class that are far closer than the rows otherwise come.

Within any smooth cloud, the number of pairs closer than r keeps growing with r. Near copies make it level
off, between their own distances and those of different cases. The radius is put in that gap.
"""

from dataclasses import dataclass

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.linalg.blocks import BLOCK_CELLS, slices, spread_out, squared_norms
from gausskit.types import Floats, Indices
from gausskit.validation.likeness import class_means

_GAP = 1.5
"""The ratio of distances that the gap must span. Even along a line, chance would add half as many pairs."""

_MOST_GROWTH = 1.15
"""What the count of pairs may grow by across the gap."""

_STEPS_IN_A_GAP = 4
"""Distances are counted in bins, this many to a gap."""

_LEAST_CASES = 5
"""With fewer sets of near copies, they may well be chance, and would hardly sway an error rate."""

_LEAST_SHARE = 0.05
"""The same for a smaller number of near copies for each row."""

_LARGEST_CASE = 1 / 8
_MOST_REPLICATES = 6
"""A case is under this share of its class, or this many rows. Larger clusters are the shape of the class."""

_OUTSIZED = 10
_MOST_OF_A_CLASS = 2 / 3
"""A set this many times the usual one, or this share of its class, is a crowd, as of rows near zero."""

_FINEST = 1e-10
"""Smaller squared distances are lost in the rounding of the products that they come from."""

_LEAST_COLUMNS = 3
"""In fewer, tight clusters are common, and a model has little room to memorise one."""

_EXAMINED_COLUMNS = 2048
_MOST_COLUMNS = 256
_PROBED_ROWS = 256
_PROBED_PAIRS = 4 * BLOCK_CELLS
"""Enough to show a gap, and they bound the cost of looking for one."""

_COARSE_VALUES = 20
"""Rows are often equal by chance in a column with no more values than this, so it is not looked at."""


@dataclass(frozen=True)
class Ruler:
    """Distances within a class, over the columns that are fine enough, in units of their spread."""

    columns: Indices
    centres: Floats
    scale: Floats
    resolution: float
    """Added to every squared distance, lest the steps of rounded values pass for a gap."""

    @classmethod
    def of(cls, batch: Batch) -> "Ruler | None":
        values = batch.rows.view()
        columns, steps = _fine_columns(values[spread_out(len(values), _PROBED_ROWS)])
        if len(columns) < _LEAST_COLUMNS:
            return None
        values = values[:, columns]
        centres = class_means(values, batch.codes)
        scale = np.sqrt(np.nanmean((values - centres[batch.codes]) ** 2, axis=0))
        varies = scale > 0
        if np.count_nonzero(varies) < _LEAST_COLUMNS:
            return None
        resolution = float(np.sum((steps[varies] / scale[varies]) ** 2))
        return cls(columns[varies], centres[:, varies], scale[varies], max(resolution, _FINEST))

    def points(self, values: Floats, k: int) -> Floats:
        return (values[:, self.columns] - self.centres[k]) / self.scale

    def squared_distances(self, first: Floats, second: Floats) -> Floats:
        """Between two sets of points. Those with gaps are judged on the cells that both have, if on most."""
        if not (np.isnan(first).any() or np.isnan(second).any()):
            result = -2 * first @ second.T
            result += squared_norms(first)[:, None] + self.resolution
            result += squared_norms(second)
            return result
        has_first = np.isfinite(first).astype(float)
        has_second = np.isfinite(second).astype(float)
        first = np.nan_to_num(first)
        second = np.nan_to_num(second)
        shared = has_first @ has_second.T / len(self.columns)
        squares = first**2 @ has_second.T - 2 * first @ second.T + has_first @ second.T**2
        result = np.divide(squares, shared, out=np.full_like(squares, np.inf), where=shared > 1 / 2)
        return result + self.resolution


@dataclass(frozen=True)
class NearCopies:
    """The rows of a batch, and the distance within which another row of the class is a copy of one."""

    batch: Batch
    ruler: Ruler
    squared_radius: float

    @classmethod
    def among(cls, batch: Batch, sampled_share: float) -> "NearCopies | None":
        """None if there is no gap. The rows are distinct, and this share of all that there are."""
        if (ruler := Ruler.of(batch)) is None:
            return None
        radius = _gap(batch, ruler, sampled_share)
        return None if radius is None else cls(batch, ruler, radius)

    def originals(self, rows: Rows, class_codes: Indices) -> Indices:
        """For each of any rows, the first of the batch's that it is a near copy of, or -1."""
        found = np.full(len(class_codes), -1)
        for k in np.unique(class_codes).tolist():
            known = np.flatnonzero(self.batch.codes == k)
            points = self.ruler.points(self.batch.rows.take(known), k)
            own = np.flatnonzero(class_codes == k)
            for part in slices(len(own), max(1, _PROBED_PAIRS // len(known))):
                queries = self.ruler.points(rows.take(own[part]), k)
                is_near = self.ruler.squared_distances(queries, points) < self.squared_radius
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
        if np.count_nonzero(sizes > 1) < _LEAST_CASES:
            return None
        class_sizes = np.bincount(codes)[codes]
        most = np.minimum(_OUTSIZED * np.median(sizes[sizes > 1]), class_sizes * _MOST_OF_A_CLASS)
        return np.where(sizes[firsts] <= most, firsts, rows)


def _gap(batch: Batch, ruler: Ruler, sampled_share: float) -> float | None:
    """The squared distance in the middle of the farthest gap that leaves cases small."""
    values = batch.rows.view()
    distances = []
    n_probes = 0
    most_pairs = 0.0
    for k, size in enumerate(np.bincount(batch.codes).tolist()):
        points = ruler.points(values[batch.codes == k], k)
        probes = spread_out(size, max(1, _PROBED_PAIRS // len(values)))
        found = ruler.squared_distances(points[probes], points)
        found[np.arange(len(probes)), probes] = np.inf
        distances.append(found.ravel())
        n_probes += len(probes)
        n_pairs = np.count_nonzero(found < np.inf)
        most_pairs += n_pairs * min(max(_LARGEST_CASE, (_MOST_REPLICATES - 1) / max(size - 1, 1)), 1 / 2)

    step = _GAP ** (2 / _STEPS_IN_A_GAP)
    pairs = np.concatenate(distances)
    pairs = np.maximum(pairs[np.isfinite(pairs)] / ruler.resolution, 1)
    within = np.bincount((np.log(pairs) / np.log(step)).astype(np.intp)).cumsum()
    before = within[:-_STEPS_IN_A_GAP]
    after = within[_STEPS_IN_A_GAP:]
    least_pairs = max(2 * _LEAST_CASES, _LEAST_SHARE * sampled_share * n_probes)
    gaps = np.flatnonzero((before >= least_pairs) & (after <= np.minimum(_MOST_GROWTH * before, most_pairs)))
    if len(gaps) == 0:
        return None
    # Of the gaps that hold about as many pairs as the farthest, the emptiest.
    gaps = gaps[before[gaps] * _MOST_GROWTH >= before[gaps[-1]]][::-1]
    best = gaps[(after[gaps] - before[gaps]).argmin()]
    return float(ruler.resolution * step ** (best + 1 + _STEPS_IN_A_GAP / 2))


def _fine_columns(values: Floats) -> tuple[Indices, Floats]:
    """Columns that have many values, none of them in most rows; and the least step between those of each."""
    columns = spread_out(values.shape[1], _EXAMINED_COLUMNS)
    ordered = np.sort(values[:, columns], axis=0)
    steps = np.diff(ordered, axis=0)
    half = len(values) // 2
    has_many = np.count_nonzero(steps > 0, axis=0) >= min(_COARSE_VALUES, half)
    is_crowded = (ordered[half:] == ordered[: len(values) - half]).any(axis=0)
    fine = np.flatnonzero(has_many & ~is_crowded)
    fine = fine[spread_out(len(fine), _MOST_COLUMNS)]
    return columns[fine], steps.min(axis=0, where=steps > 0, initial=np.inf)[fine]
