"""Where most of some rows lie, whatever the rest do: the reweighted minimum covariance determinant."""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.determinant import tightest_half
from gausskit.fitting.training import row_keys
from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.filling import filling_for
from gausskit.linalg.gaps import Gaps
from gausskit.linalg.medians import class_medians, class_middles, usual_distances
from gausskit.linalg.rank import independent_columns
from gausskit.linalg.scatter import PooledScatter
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.types import Floats, Indices

_KEPT_SHARE = 0.99
"""Of clean Gaussian rows. The customary 0.975 would list one good row in forty as an outlier."""

ROWS_PER_COLUMN = 8
"""Enough to show a shape. One from fewer would make many good rows look bad."""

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
class Core:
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
        from scipy.special import fdtri

        cells = np.arange(1, len(self.columns) + 1)
        degrees = max(self.sizes.sum() - len(self.sizes), len(cells) + 1)
        spare = degrees - cells + 1
        return (degrees * cells / spare * fdtri(cells, spare, _KEPT_SHARE))[n_cells - 1]

    @property
    def inflation(self) -> float:
        """The variance of Gaussian rows, over that of those within the limit."""
        from scipy.special import chdtr

        size = len(self.columns)
        return float(chdtr(size, self.limit(size)) / chdtr(size + 2, self.limit(size)))


def core_of(values: Floats, codes: Indices, weights: Floats, numbers: Indices) -> Core | None:
    """Of the columns `numbers`, in classes that share a shape. None if none of them varies."""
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
    start = Core(np.arange(len(used)), np.ones(len(used)), *_start(scores[:, used], floors[used], medians))
    core = _reweighted(start, Batch(rows, np.arange(len(medians)), codes, weights), floors[used])
    centres = medians[:, used] + core.centres * scale[used]
    return replace(core, columns=numbers[used], scale=scale[used], centres=centres)


def _representatives(values: Floats, codes: Indices, weights: Floats) -> Indices:
    """Rows that count alike, each as often as its weight calls for. Their order has no say."""
    most = max(_USUAL_SEARCHED_ROWS, ROWS_PER_COLUMN * values.shape[1], 4 * (codes.max() + 1))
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
    from scipy.special import chdtri

    half = scores[tightest_half(scores, floors)]
    centre = half.mean(axis=0)
    covariance = (half - centre).T @ (half - centre) / len(half) + np.diag(floors)
    distances = squared_norms(DenseFactor.of(covariance[None]).whiten(scores - centre))
    widening = max(np.median(distances) / chdtri(len(centre), 1 / 2), 1)
    sizes = np.full(len(medians), len(half) / len(medians))
    return np.tile(centre, (len(medians), 1)), DenseFactor.of(widening * covariance[None]), sizes


def _reweighted(core: Core, batch: Batch, floors: Floats) -> Core:
    """Fitted in turn to the rows that are within its limit."""
    values = batch.rows.view()
    is_out = None
    for step in range(_MOST_REWEIGHTINGS + 1):
        excess = core.excess(values, batch.codes)
        leeway = np.maximum(class_middles(excess[:, None], batch.codes)[1, :, 0] * (1 + _RIDGE), 1)
        was_out, is_out = is_out, excess > leeway[batch.codes]
        if step == _MOST_REWEIGHTINGS or (step and np.mean(is_out != was_out) < _SETTLED):
            break
        core = _refitted(core, batch.without(is_out), floors)
    return replace(core, leeway=leeway)


def _refitted(core: Core, kept: Batch, floors: Floats) -> Core:
    """Where cells are missing, this is one step of EM."""
    weights = kept.frequencies
    values = kept.rows.view()
    unseen = np.zeros((len(floors), len(floors)))
    if (missing := np.isnan(values)).any():
        centres = core.centres[kept.codes]
        residuals = np.subtract(values, centres, order="C")
        filling = filling_for(core.factor, Gaps(missing), [0])
        filling.fill(residuals[None])
        unseen[:] = filling.spread(weights)
        kept = kept.with_values(centres + residuals)
    moments, _ = accumulate(kept, PooledScatter)
    core = replace(core, centres=moments.means, sizes=moments.sizes)
    divisor = moments.counts.sum() * (1 - len(moments.sizes) / moments.sizes.sum())
    covariance = (moments.scatter.pooled_matrix + unseen) * core.inflation / divisor + np.diag(floors)
    return replace(core, factor=DenseFactor.of(covariance[None]))
