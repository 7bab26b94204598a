"""Identical rows of a class, found by their fingerprints, and how likely they are to coincide by chance."""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Variables, indicator_groups
from gausskit.data.sample import scrambled
from gausskit.linalg.blocks import BLOCK_CELLS, TINY, slices
from gausskit.types import Floats, Indices


def fingerprints(batch: Batch) -> Indices:
    """A number for each row's values. Different rows share one by a chance of about 2^-64."""
    n_rows, n_features = batch.rows.shape
    spans = slices(n_rows, max(1, BLOCK_CELLS // n_features))
    return np.concatenate([_cell_marks(batch.rows.view(span)).sum(axis=1) for span in spans])


def with_classes(marks: Indices, class_codes: Indices) -> Indices:
    """Marks that also tell the classes apart."""
    return marks + scrambled(class_codes)


def chances(distinct: Batch) -> Floats:
    """For each of some distinct rows, the chance that its class would have had that pattern in any case.

    It is the share of the patterns one cell away that the class has, each weighed by how common its values
    are. Unlike a product of the columns' frequencies, that holds for correlated scores too.
    """
    cells = _cell_marks(_by_variable(distinct))
    whole = with_classes(cells.sum(axis=1), distinct.codes)
    result = np.zeros(len(whole))
    # Rows that differ in one cell agree in one half of the columns, which measurements never do.
    first_half = cells[:, ::2].sum(axis=1)
    halves = with_classes(first_half, distinct.codes), whole - first_half
    if len(near := np.flatnonzero((_times_seen(halves[0]) > 1) | (_times_seen(halves[1]) > 1))):
        near_misses = (_times_seen(whole[near, None] - cells[near]) - 1).sum(axis=1)
        sizes = np.bincount(distinct.codes)[distinct.codes[near], None]
        alike = _times_seen(with_classes(cells, distinct.codes[:, None]))[near]
        result[near] = near_misses / np.maximum(((sizes - alike) / alike).sum(axis=1), TINY)
    return result


def _cell_marks(values: Floats) -> Indices:
    """A number for each cell, which depends on its column too. Every NaN is the same, and -0 is 0."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    marks = scrambled(bits + scrambled(np.arange(values.shape[1])))
    marks ^= marks >> 32
    return marks


def _times_seen(marks: Indices) -> Indices:
    _, where, counts = np.unique(marks.ravel(), return_inverse=True, return_counts=True)
    return counts[where].reshape(marks.shape)


def _by_variable(batch: Batch) -> Floats:
    """The values, with one column for each category, since another level changes two of its indicators."""
    values = batch.rows.view()
    if not indicator_groups(names := batch.rows.names):
        return values
    variables = Variables.of(names or ())
    columns = values[:, variables.firsts]
    for j, positions in variables.categories.items():
        columns[:, j] = values[:, positions] @ np.arange(len(positions))
    return columns
