"""Distances between rows of a class that show near copies, in any units and with missing cells."""

from dataclasses import dataclass

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import spread_out, squared_norms
from gausskit.types import Floats, Indices
from gausskit.validation.likeness import class_means

_COARSE_VALUES = 20
"""Rows are often equal by chance in a column with no more values than this, so it is not looked at."""

_LEAST_COLUMNS = 3
"""In fewer, tight clusters are common, and a model has little room to memorise one."""

_PROBED_ROWS = 256
_EXAMINED_COLUMNS = 2048
_MOST_COLUMNS = 256
"""Enough to tell which columns are fine, and to show a near copy. They bound the cost."""

_FINEST = 1e-10
"""Smaller squared distances are lost in the rounding of the products that they come from."""


@dataclass(frozen=True)
class Ruler:
    """Distances within a class, over the columns that are fine enough, in units of their spread."""

    columns: Indices
    centres: Floats
    scale: Floats
    resolution: float
    """Added to every squared distance, lest the steps of rounded values pass for a gap."""

    @classmethod
    def of(cls, batch: Batch) -> Ruler | None:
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
        """Between two sets of points, over the cells that both have. NaN if that is not most of them."""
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
        result = np.divide(squares, shared, out=np.full_like(squares, np.nan), where=shared > 1 / 2)
        return result + self.resolution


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
