"""How alike some pairs of rows are, as a correlation that is 0 for independent rows of a class."""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import TINY, spread_out
from gausskit.types import Floats, Indices
from gausskit.validation.cases import Cases

_MOST_COLUMNS = 128
"""An average over so many is as good as one over all."""


def standard_residuals(batch: Batch) -> tuple[Indices, Floats]:
    """Columns that vary, and their cells less the class's mean, scaled to a mean square of 1. A gap is 0."""
    columns = spread_out(batch.rows.shape[1], _MOST_COLUMNS)
    values = batch.rows.select(columns).view()
    residuals = np.nan_to_num(values - class_means(values, batch.codes)[batch.codes], copy=False)
    scale = np.sqrt(np.mean(residuals**2, axis=0))
    return columns[scale > 0], residuals[:, scale > 0] / scale[scale > 0]


def class_means(values: Floats, codes: Indices) -> Floats:
    """Of the cells that each class has. Starting from one of them keeps a constant column exactly so."""
    classes = Cases.sharing(codes)
    pivots = np.nan_to_num(values[classes.firsts])
    offsets = values - pivots[classes.codes]
    is_seen = ~np.isnan(offsets)
    totals = classes.totals(np.where(is_seen, offsets, 0).T)
    return pivots + (totals / np.maximum(classes.totals(is_seen.T.astype(float)), 1)).T


def likeness_within(batch: Batch, cases: Cases) -> float:
    """Between two rows of one case."""
    _, residuals = standard_residuals(batch)
    sizes = np.bincount(cases.codes)
    products = np.sum(cases.totals(residuals.T) ** 2) - np.sum(residuals**2)
    return float(np.clip(products / max(residuals.shape[1] * sizes @ (sizes - 1), TINY), 0, 1))
