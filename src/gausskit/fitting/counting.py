"""The moments of indicators from tables of counts, at a cost that does not grow with the levels.

Two indicators' product sums to the weight of the rows that have both levels, and an indicator's product
with a number to that number's sum over the level's rows. So no indicator is ever made.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Lineage
from gausskit.data.rows import Rows
from gausskit.features.indicators import IndicatorRows
from gausskit.linalg.blocks import BLOCK_CELLS, deal, slices
from gausskit.linalg.scatter import Storage
from gausskit.linalg.threads import parallel_map
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats, Indices, Mask

_LEAST_ROWS = 2048
"""With fewer, the Python calls for each pair of columns cost more than the indicators' products."""

_PRODUCTS_PER_COUNT = 150
"""BLAS sums about this many products in the time that it takes to count one cell."""

_SPAN_ROWS = BLOCK_CELLS // 4
_SPAN_CELLS = 8 * BLOCK_CELLS
"""Rows are counted in spans whose codes stay in the cache, and whose numbers take at most 8 MB."""

_MOST_LANES = 4
"""Each lane holds a scatter of its own."""


def is_quicker_counted(rows: IndicatorRows, storage: Storage) -> bool:
    n_rows, n_features = rows.shape
    if n_rows < _LEAST_ROWS or storage.prefers_rows(n_rows, n_features):
        return False
    n_numbers = rows.numbers.shape[1]
    n_categories = len(rows.levels)
    counts = n_categories * (n_numbers + n_categories / 2)
    products = (n_features**2 - n_numbers**2) / _PRODUCTS_PER_COUNT
    return not storage.is_square or counts < n_features - n_numbers + products


def numbers_of_complete_rows(rows: IndicatorRows) -> Rows:
    """The numbers, in which a row is incomplete if it lacks a number or a level."""
    lacks_level = np.logical_or.reduce([levels < 0 for levels in rows.levels])
    if rows.numbers.shape[1] and not lacks_level.any():
        return rows.numbers
    names = (*(rows.numbers.names or ()), None)
    return _Flagged(rows.numbers, lacks_level, names=names, first_row=rows.first_row)


@dataclass(frozen=True, eq=False)
class _Flagged(Rows):
    """Some rows with one more column, which is missing in the `flagged` ones."""

    rows: Rows
    flagged: Mask

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.flagged), self.rows.shape[1] + 1

    def take(self, index: Indices) -> Floats:
        return np.column_stack([self.rows.take(index), np.where(self.flagged[index], np.nan, 0)])

    def view(self, span: slice = slice(None)) -> Floats:
        return self.take(np.arange(len(self.flagged))[span])


class _Sums(NamedTuple):
    levels: Floats
    """The weight of each class in each level: (K, d)."""
    residuals: Floats
    """The sum of each class's centred numbers, which is 0 but for rounding: (K, d)."""
    products: Floats
    """Of each indicator with the numbers, and with the later categories: (slots, d, d)."""


def with_indicators(numbers: ClassMoments, batch: Batch, incomplete: Indices) -> ClassMoments:
    """The moments of all the features, given those of the complete rows' `numbers`."""
    rows = batch.rows
    assert isinstance(rows, IndicatorRows) and rows.names is not None and numbers.names is not None
    storage = numbers.scatter.storage
    storage.require_memory(len(numbers.classes), rows.shape[1])
    moments = numbers.following(Lineage.of(numbers.names, rows.names), rows.names)
    if len(numbers.classes) == 0:
        return moments
    moments = replace(moments, scatter=moments.scatter.as_matrices())
    is_used = np.ones(rows.shape[0], bool) if batch.weights is None else batch.weights > 0
    is_used[incomplete] = False
    counter = _Counter(batch, rows, moments, is_used)
    spans = slices(rows.shape[0], max(1, min(_SPAN_ROWS, _SPAN_CELLS // numbers.n_features)))
    lanes = parallel_map(counter.count, deal(spans, _MOST_LANES))
    return _completed(moments, rows, _Sums(*(sum(parts[1:], parts[0]) for parts in zip(*lanes, strict=True))))


@dataclass(frozen=True)
class _Counter:
    batch: Batch
    rows: IndicatorRows
    moments: ClassMoments
    is_used: Mask

    def count(self, spans: list[slice]) -> _Sums:
        means = self.moments.means
        scatter = self.moments.scatter
        sums = _Sums(np.zeros_like(means), np.zeros_like(means), np.zeros_like(scatter.values))
        positions = self.moments.classes.searchsorted(self.batch.classes)
        for span in spans:
            used = slice(None) if self.is_used[span].all() else self.is_used[span]
            codes = positions[self.batch.codes[span][used]]
            weights = None if self.batch.weights is None else self.batch.weights[span][used]
            levels = [each[span][used].astype(np.intp) for each in self.rows.levels]
            for places, columns in zip(levels, self.rows.spans, strict=True):
                _add_table(sums.levels[:, columns], codes * _width(columns) + places, weights)
            if scatter.is_square:
                self._add_products(sums, self.rows.numbers.view(span)[used], levels, codes, weights)
        return sums

    def _add_products(
        self, sums: _Sums, numbers: Floats, levels: Sequence[Indices], codes: Indices, weights: Floats | None
    ) -> None:
        spans = self.rows.spans
        slots = self.moments.scatter.storage.slots(codes)
        cells = [slots * _width(columns) + places for places, columns in zip(levels, spans, strict=True)]
        for values, j in zip(numbers.T, self.rows.number_columns, strict=True):
            residuals = values - self.moments.means[:, j].take(codes)
            if weights is not None:
                residuals *= weights
            _add_table(sums.residuals[:, j], codes, residuals)
            for own, columns in zip(cells, spans, strict=True):
                _add_table(sums.products[:, columns, j], own, residuals)
        for a, b in combinations(range(len(spans)), 2):
            _add_table(sums.products[:, spans[a], spans[b]], cells[a] * _width(spans[b]) + levels[b], weights)


def _width(span: slice) -> int:
    return span.stop - span.start


def _add_table(table: Floats, cells: Indices, weights: Floats | None) -> None:
    table += np.bincount(cells, weights, table.size).reshape(table.shape)


def _completed(moments: ClassMoments, rows: IndicatorRows, sums: _Sums) -> ClassMoments:
    """Centre the sums on each class's shares of the levels."""
    shares = np.zeros_like(sums.levels)
    for span in rows.spans:
        # Over their own total, so that the only level of a class has a share of exactly 1.
        shares[:, span] = sums.levels[:, span] / sums.levels[:, span].sum(axis=1, keepdims=True)
    scatter = moments.scatter
    if scatter.is_square:
        slots = scatter.storage.slots(np.arange(len(shares)))
        for slot, products in enumerate(sums.products):
            own = slots == slot
            products -= shares[own].T @ (sums.residuals[own] + sums.levels[own] / 2)
            products[...] = products + products.T
            np.fill_diagonal(products, 0)
        scatter = replace(scatter, values=scatter.values + sums.products)
    low = (shares == 1).all(axis=0).astype(float)
    high = shares.any(axis=0).astype(float)
    low[rows.number_columns] = moments.low[rows.number_columns]
    high[rows.number_columns] = moments.high[rows.number_columns]
    scatter = scatter.plus_diagonals(sums.levels * (1 - shares))
    return replace(moments, means=moments.means + shares, scatter=scatter, low=low, high=high)
