"""Which rows belong with the rest of their class, by the reweighted minimum covariance determinant.

Only the numbers have a say. A class with enough rows is judged by its own shape, any other by a pooled one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtr, chdtri, fdtri

from gausskit.data.batch import Batch
from gausskit.data.categories import is_indicator
from gausskit.data.rows import ArrayRows
from gausskit.features.indicators import OnlyCategories
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.determinant import tightest_half
from gausskit.fitting.training import row_keys
from gausskit.linalg.blocks import slices, squared_norms
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.gaps import find_gaps
from gausskit.linalg.medians import class_medians, class_middles, usual_distances
from gausskit.linalg.rank import independent_columns
from gausskit.linalg.scatter import PooledScatter
from gausskit.messages import counted
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.types import Floats, Indices, Labels, Mask

_KEPT_SHARE = 0.99
"""Of clean Gaussian rows. The customary 0.975 sets aside more good rows, and hardly any more bad ones."""

_LEAST_ROWS_PER_COLUMN = 2
"""With fewer, half of the rows have a determinant of 0 whichever half it is."""

_ROWS_PER_COLUMN_FOR_A_SHAPE = 8
"""A class with fewer is judged by the pooled shape, as its own would make many good rows look bad."""

_USUAL_SEARCHED_ROWS = 1000
"""Enough to find the clean rows, or more if the columns need it. Reweighting then uses all the others too."""

_MOST_REWEIGHTINGS = 8
_SETTLED = 1e-3
"""Reweighting stops once under this share of the rows change sides."""

_RIDGE = 1e-10
"""On the scale of the usual residual. A direction with less variance has none, but for rounding."""

_FARTHEST = 1e6
"""On the same scale. A cell beyond is as surely out, and its square might overflow."""


@dataclass(frozen=True)
class _Shape:
    """A covariance over some `columns`, on their `scale`, and the centre of each class that shares it."""

    columns: Indices
    scale: Floats
    centres: Floats
    factor: DenseFactor
    sizes: Floats
    """The rows behind each centre."""
    leeway: Floats | float = 1.0
    """For each class, what the limit is multiplied by so that half of its rows are within it."""

    def excess(self, values: Floats, codes: Indices) -> Floats:
        """Each row's squared distance, over the one that a new clean row would seldom pass."""
        residuals = ((values[:, self.columns] - self.centres[codes]) / self.scale).clip(-_FARTHEST, _FARTHEST)
        origin = Ellipsoids(self.columns, np.zeros((1, len(self.columns))), self.factor)
        distances, _, n_cells = origin.measure_once(residuals)
        allowance = self.leeway * (1 + 1 / self.sizes)
        return distances[0] / (allowance[codes] * self.limit(np.maximum(n_cells, 1).astype(np.intp)))

    def limit(self, n_cells: Indices | int) -> Floats:
        """From the F distribution, since the covariance is an estimate."""
        cells = np.arange(1, len(self.columns) + 1)
        degrees = max(self.sizes.sum() - len(self.sizes), len(cells) + 1)
        spare = degrees - cells + 1
        return (degrees * cells / spare * fdtri(cells, spare, _KEPT_SHARE))[n_cells - 1]

    @property
    def inflation(self) -> float:
        """The variance of Gaussian rows, over that of those within the limit."""
        size = len(self.columns)
        return float(chdtr(size, self.limit(size)) / chdtr(size + 2, self.limit(size)))


class _Standard(NamedTuple):
    """The shape that judges a class, and the class's place among its centres."""

    shape: _Shape | None
    """None if no column varies."""
    place: int


@dataclass(frozen=True)
class Sieve:
    classes: Labels
    standards: list[_Standard]
    inflation: float
    """What the scatter of the rows that are kept is multiplied by, to make up for the clean ones lost."""

    @classmethod
    def of(cls, batch: Batch) -> Sieve:
        """From rows that all have weight, and of which every class has some."""
        numbers = np.flatnonzero(~is_indicator(batch.rows.names, batch.rows.shape[1]))
        if len(numbers) == 0:
            raise OnlyCategories
        values = batch.rows.view()
        weights = batch.frequencies
        sizes = np.bincount(batch.codes, np.maximum(weights, 1))
        _require_rows(sizes, len(numbers))
        has_a_shape = sizes >= _ROWS_PER_COLUMN_FOR_A_SHAPE * (len(numbers) + 1)

        def own(k: int) -> _Standard:
            rows = np.flatnonzero(batch.codes == k)
            return _Standard(_shape(values[rows], np.zeros_like(rows), weights[rows], numbers), 0)

        with np.errstate(all="ignore"):
            pooled = None if has_a_shape.all() else _shape(values, batch.codes, weights, numbers)
            standards = [own(k) if has_a_shape[k] else _Standard(pooled, k) for k in range(len(sizes))]
        inflations = [1 if shape is None else shape.inflation for shape, _ in standards]
        return cls(batch.classes, standards, float(np.average(inflations, weights=sizes)))

    @staticmethod
    def rows_wanted(n_features: int) -> int:
        """The least sample that would show the shape of so many."""
        return _ROWS_PER_COLUMN_FOR_A_SHAPE * n_features

    def outliers(self, batch: Batch) -> Mask:
        found = np.zeros(len(batch.codes), bool)
        codes = np.where(batch.frequencies > 0, batch.codes_among(self.classes), -1)
        for k in np.unique(codes[codes >= 0]).tolist():
            shape, place = self.standards[k]
            if shape is None:
                continue
            members = np.flatnonzero(codes == k)
            for span in slices(len(members), batch.rows.block_rows(batch.rows.shape[1])):
                rows = members[span]
                with np.errstate(all="ignore"):
                    found[rows] = shape.excess(batch.rows.take(rows), np.full(len(rows), place)) > 1
        return found

    def apply(self, batch: Batch) -> Batch:
        return without(batch, self.outliers(batch))


def without(batch: Batch, rows: Mask) -> Batch:
    """The batch with no weight in these rows."""
    return replace(batch, weights=batch.frequencies * ~rows)


def _require_rows(sizes: Floats, n_numbers: int) -> None:
    needed = _LEAST_ROWS_PER_COLUMN * (n_numbers + len(sizes))
    if sizes.sum() < needed:
        raise ValueError(
            f"A robust fit of {counted(n_numbers, 'column')} of numbers needs {needed:,} rows, and has "
            f"{counted(round(sizes.sum()), 'row')} to go on. Give it fewer columns."
        )


def _shape(values: Floats, codes: Indices, weights: Floats, numbers: Indices) -> _Shape | None:
    searched = _representatives(values[:, numbers], codes, weights)
    medians = class_medians(values[searched][:, numbers], codes[searched])
    medians = np.where(np.isnan(medians), np.nan_to_num(np.fmin.reduce(medians)), medians)
    residuals = values[searched][:, numbers] - medians[codes[searched]]
    scale = usual_distances(residuals)
    scores = np.nan_to_num(residuals / scale).clip(-_FARTHEST, _FARTHEST)
    # Half of the rows could share one value of a coarse column, and then all the others would be outliers.
    n_tied = np.count_nonzero(residuals == 0, axis=0) - len(medians)
    floors = (np.maximum(n_tied, 0) / len(scores)) ** 2 + _RIDGE
    if len(used := _free_columns(scores, floors, np.flatnonzero(scale))) == 0:
        return None

    scaled = (values[:, numbers[used]] - medians[:, used][codes]) / scale[used]
    rows = ArrayRows(scaled.clip(-_FARTHEST, _FARTHEST))
    start = _Shape(np.arange(len(used)), np.ones(len(used)), *_start(scores[:, used], floors[used], medians))
    shape = _reweighted(start, Batch(rows, np.arange(len(medians)), codes, weights), floors[used])
    centres = medians[:, used] + shape.centres * scale[used]
    return replace(shape, columns=numbers[used], scale=scale[used], centres=centres)


def _representatives(values: Floats, codes: Indices, weights: Floats) -> Indices:
    """Rows that count alike, each as often as its weight calls for. Their order has no say."""
    most = max(_USUAL_SEARCHED_ROWS, _ROWS_PER_COLUMN_FOR_A_SHAPE * values.shape[1], 4 * (codes.max() + 1))
    count = min(round(np.maximum(weights, 1).sum()), most)
    if count == len(weights) and np.ptp(weights) == 0:
        return np.arange(count)
    low = np.fmin.reduce(values)
    order = np.lexsort((row_keys((values - low) / (np.fmax.reduce(values) - low)), codes))
    ends = weights[order].cumsum()
    chosen = order[ends.searchsorted((np.arange(count) + 1 / 2) * ends[-1] / count)]
    is_passed_over = np.bincount(codes[chosen], minlength=codes.max() + 1) == 0
    return np.append(chosen, order[codes[order].searchsorted(np.flatnonzero(is_passed_over))])


def _free_columns(scores: Floats, floors: Floats, varying: Indices) -> Indices:
    """Those that others do not determine, in the half of the rows that lies nearest to the medians."""
    lengths = squared_norms(scores)
    inner = scores[lengths <= np.median(lengths)][:, varying]
    inner -= inner.mean(axis=0)
    covariance = inner.T @ inner / len(inner) + np.diag(floors[varying] - _RIDGE)
    return varying[independent_columns(covariance, np.full(len(varying), _RIDGE))[0]]


def _start(scores: Floats, floors: Floats, medians: Floats) -> tuple[Floats, DenseFactor, Floats]:
    """The tightest half's fit, widened until the median distance is that of Gaussian rows."""
    half = scores[tightest_half(scores, floors)]
    centre = half.mean(axis=0)
    covariance = (half - centre).T @ (half - centre) / len(half) + np.diag(floors)
    distances = squared_norms(DenseFactor.of(covariance[None]).whiten(scores - centre))
    widening = max(np.median(distances) / chdtri(len(centre), 1 / 2), 1)
    sizes = np.full(len(medians), len(half) / len(medians))
    return np.tile(centre, (len(medians), 1)), DenseFactor.of(widening * covariance[None]), sizes


def _reweighted(shape: _Shape, batch: Batch, floors: Floats) -> _Shape:
    """Fitted in turn to the rows that are within its limit."""
    values = batch.rows.view()
    is_out = None
    for step in range(_MOST_REWEIGHTINGS + 1):
        excess = shape.excess(values, batch.codes)
        leeway = np.maximum(class_middles(excess[:, None], batch.codes)[1, :, 0] * (1 + _RIDGE), 1)
        was_out, is_out = is_out, excess > leeway[batch.codes]
        if step == _MOST_REWEIGHTINGS or (step and np.mean(is_out != was_out) < _SETTLED):
            break
        shape = _refitted(shape, without(batch, is_out), floors)
    return replace(shape, leeway=leeway)


def _refitted(shape: _Shape, kept: Batch, floors: Floats) -> _Shape:
    """Where cells are missing, this is one step of EM."""
    weights = kept.frequencies
    values = kept.rows.view()
    unseen = np.zeros((len(floors), len(floors)))
    if (missing := np.isnan(values)).any():
        gaps = list(find_gaps(missing))
        centres = shape.centres[kept.codes]
        residuals = np.where(missing, 0, values - centres)
        _, conditionals = shape.factor.fill(residuals, gaps)
        for (rows, columns), conditional in zip(gaps, conditionals, strict=True):
            cells = columns[:, :, None], columns[:, None, :]
            np.add.at(unseen, cells, conditional * weights[rows].sum(axis=1)[:, None, None])
        kept = kept.with_values(centres + residuals)
    moments, _ = accumulate(kept, PooledScatter)
    shape = replace(shape, centres=moments.means, sizes=moments.sizes)
    divisor = moments.counts.sum() * (1 - len(moments.sizes) / moments.sizes.sum())
    covariance = (moments.scatter.pooled_matrix + unseen) * shape.inflation / divisor + np.diag(floors)
    return replace(shape, factor=DenseFactor.of(covariance[None]))
