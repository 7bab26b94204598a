"""Medians of columns that may have gaps."""

import numpy as np

from gausskit.types import Floats, Indices


def middles(cells: Floats) -> Floats:
    """The lower and the upper middle value along the last axis, gaps aside. NaN if there is no value."""
    counts = np.count_nonzero(~np.isnan(cells), axis=-1, keepdims=True)
    places = np.concatenate([(counts - 1) // 2, counts // 2], axis=-1)
    return np.moveaxis(np.take_along_axis(np.sort(cells, axis=-1), places, axis=-1), -1, 0)


def class_middles(values: Floats, codes: Indices) -> Floats:
    """`middles` of each class in each column, as (2, K, d)."""
    sizes = np.bincount(codes)
    order = codes.argsort(kind="stable")
    found = np.full((2, len(sizes), values.shape[1]), np.nan)
    for size in np.unique(sizes[sizes > 0]).tolist():  # classes of one size are sorted in one call
        cells = values[order[sizes[codes[order]] == size]].reshape(-1, size, values.shape[1])
        found[:, sizes == size] = middles(cells.swapaxes(1, 2))
    return found


def class_medians(values: Floats, codes: Indices) -> Floats:
    """(K, d). Of two middle values one may be wild, so it is the point between them nearest to everyone's."""
    return np.clip(middles(values.T).mean(axis=0), *class_middles(values, codes))


def usual_distances(residuals: Floats) -> Floats:
    """For each column, the median size of the residuals that are not 0. It is 0 only if they all are."""
    sizes = np.abs(residuals.T)
    sizes[sizes == 0] = np.nan
    return np.nan_to_num(middles(sizes)[0])
