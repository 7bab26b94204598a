"""The one pass over the rows, from a batch to its moments.

The rows are shared out into lanes, whose borders depend on the data alone. A lane gathers a block at
a time in class order, subtracts a pivot near each class's mean, and sums products. Lanes then merge.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, column_range, slices, subtract_row
from gausskit.core.messages import name_columns
from gausskit.core.moments import ClassMoments, merge
from gausskit.core.rows import Batch, Rows
from gausskit.core.scatter import Form, Scatter, gram, is_wide, stored_shape
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats, Indices

LARGEST_VALUE = 1e140
"""Sums of squares of larger values could overflow, and squares of spreads below its inverse vanish."""

_MOST_LANES = 16
_PIVOT_ROWS = 64


def accumulate(batch: Batch, form: Form) -> tuple[ClassMoments, Indices]:
    """The moments of the complete rows, and the positions of the rows that have missing cells."""
    n_rows, n_features = batch.rows.shape
    wide = is_wide(form, n_rows, n_features)
    if not wide:
        _check_memory(batch, form)

    def run(blocks: Iterable[Indices]) -> tuple[ClassMoments, list[Indices]]:
        lane = _Lane(batch, form, wide)
        for index in blocks:
            lane.add(index)
        return lane.moments(), lane.incomplete

    lanes = parallel_map(run, _plan_lanes(batch, form, wide))
    incomplete = [index for _, found in lanes for index in found]
    moments = lanes[0][0] if len(lanes) == 1 else merge([moments for moments, _ in lanes])
    moments = replace(moments, classes=batch.classes[moments.classes], names=batch.rows.names)
    return moments, np.sort(np.concatenate(incomplete)) if incomplete else np.zeros(0, np.intp)


def refuse_unusable(rows: Rows, block: Floats, index: Indices) -> None:
    """Refuse infinite and overlarge values in `block`, which holds `rows[index]`."""
    if (huge := np.abs(block) >= LARGEST_VALUE).any():
        rows.refuse_infinity(block, index)
        where = name_columns(rows.names, np.flatnonzero(huge.any(axis=0)))
        raise ValueError(f"Values beyond {LARGEST_VALUE:g} in {where} are too large to square.")


def refuse_tiny(moments: ClassMoments) -> None:
    """Refuse a column that varies, but by so little that its variance underflows."""
    spans = moments.high - moments.low
    if (tiny := (spans > 0) & (spans < 1 / LARGEST_VALUE)).any():
        where = name_columns(moments.names, np.flatnonzero(tiny))
        raise ValueError(f"Differences below {1 / LARGEST_VALUE:g} in {where} are too small to square.")


def _check_memory(batch: Batch, form: Form) -> None:
    n_classes, n_features = len(batch.classes), batch.rows.shape[1]
    if n_classes * n_features**2 > 2**24:
        stored_shape(form, int(np.count_nonzero(np.bincount(batch.codes))), n_features)


def _plan_lanes(batch: Batch, form: Form, wide: bool) -> list[Iterable[Indices]]:
    """For each lane, its blocks: row positions sorted by class."""
    codes, (n_rows, n_features) = batch.codes, batch.rows.shape
    step = n_rows if wide else batch.rows.block_rows(n_features)
    if n_rows <= step:
        return [[codes.argsort(kind="stable")]]
    square = 0 if form == "diagonal" else n_features
    # A run of one class must outweigh the Python calls it costs, and the matrix it is added to.
    shortest_run = max(BLOCK_CELLS // 16 // n_features, 2 * square if form == "classes" else 1)
    step = max(step, min(2 * square, 8 * BLOCK_CELLS // n_features))
    window = max(step, shortest_run * len(batch.classes))
    n_lanes = min(_MOST_LANES, max(2, n_rows // (4 * window)))

    def blocks_in(span: slice) -> Iterator[Indices]:
        for part in slices(span.stop - span.start, window):
            start = span.start + part.start
            order = codes[start : span.start + part.stop].argsort(kind="stable")
            order += start
            yield from (order[block] for block in slices(len(order), step))

    if window * n_features <= 16 * BLOCK_CELLS:
        return [blocks_in(span) for span in slices(n_rows, -(-n_rows // n_lanes))]
    # With many classes or large matrices, each lane takes its own few classes from all the rows.
    n_lanes = min(_MOST_LANES, max(2, n_rows // (8 * step)))
    lanes = np.array_split(codes.argsort(kind="stable"), n_lanes)
    return [[order[block] for block in slices(len(order), step)] for order in lanes]


class _ClassSums:
    """Running sums of one class's rows, taken about a fixed pivot."""

    def __init__(self, head: Floats, weights: Floats) -> None:
        # Starting from an actual row makes a column that is constant in the class exactly zero.
        self.pivot = head[0] + weights @ (head - head[0]) / weights.sum()
        self.count = self.support = 0.0
        self.total = np.zeros(head.shape[1])


class _Lane:
    """Turns blocks of one batch into moments, whose classes are the batch's codes."""

    def __init__(self, batch: Batch, form: Form, wide: bool) -> None:
        self.batch, self.form, self.wide = batch, form, wide
        self.sums: dict[int, _ClassSums] = {}
        self.products: dict[int, Floats] = {}
        self.ranges: list[tuple[Floats, Floats]] = []
        self.incomplete: list[Indices] = []
        self.ones = np.ones(0)

    def add(self, index: Indices) -> None:
        if self.batch.weights is not None:
            index = index[self.batch.weights[index] > 0]
        block, index = self._complete_rows(index)
        if len(index) == 0:
            return
        if len(index) > len(self.ones):
            self.ones = np.ones(len(index))
        codes = self.batch.codes.take(index)
        weights = None if self.batch.weights is None else self.batch.weights.take(index)
        borders = [0, *((codes[1:] != codes[:-1]).nonzero()[0] + 1).tolist(), len(index)]
        for start, stop in pairwise(borders):
            self._add_run(
                int(codes[start]), block[start:stop], None if weights is None else weights[start:stop]
            )
        if self.wide:
            self.rows = Scatter(self.form, len(borders) - 1, block, np.unique(codes, return_inverse=True)[1])
        elif self.form == "pooled":
            self._add_products(0, block)

    def _complete_rows(self, index: Indices) -> tuple[Floats, Indices]:
        """Gather the rows. Their range, needed anyway, shows whether any cell is not finite."""
        rows = self.batch.rows
        block = rows.take(index)
        if len(index) == 0:
            return block, index
        low, high = column_range(block)
        if not max(-low.min(), high.max()) < LARGEST_VALUE:
            refuse_unusable(rows, block, index)
            missing = np.isnan(block).any(axis=1)
            self.incomplete.append(index[missing])
            return self._complete_rows(index[~missing])
        self.ranges.append((low, high))
        return block, index

    def _add_run(self, code: int, run: Floats, weights: Floats | None) -> None:
        """Centre a run of one class in place, scale it by the root of its weights, and sum it."""
        size = len(run)
        factors = self.ones[:size] if weights is None else weights
        if code not in self.sums:
            head = _PIVOT_ROWS if weights is None and not self.wide else size
            self.sums[code] = _ClassSums(run[:head], factors[:head])
        sums = self.sums[code]
        subtract_row(run, sums.pivot)
        sums.total += factors @ run
        if weights is None:
            sums.count += size
            sums.support += size
        else:
            sums.count += weights.sum()
            sums.support += np.maximum(weights, 1).sum()
            run *= np.sqrt(weights)[:, None]
        if self.form != "pooled" and not self.wide:
            self._add_products(code, run)

    def _add_products(self, key: int, rows: Floats) -> None:
        if key in self.products:
            self.products[key] += gram(rows, self.form)
        else:
            self.products[key] = gram(rows, self.form)

    def moments(self) -> ClassMoments:
        codes = sorted(self.sums)
        if not codes:
            return ClassMoments.empty(np.zeros(0, np.intp), self.form, self.batch.rows.shape[1], None)
        sums = [self.sums[code] for code in codes]
        counts, support = np.array([[s.count for s in sums], [s.support for s in sums]])
        totals = np.array([s.total for s in sums])
        shifts = totals / counts[:, None]
        means = np.array([s.pivot for s in sums]) + shifts
        low, high = self.ranges[0]
        if len(self.ranges) > 1:
            low, high = np.min(self.ranges, axis=(0, 1)), np.max(self.ranges, axis=(0, 1))
        # A wide batch is one block, whose pivots are the class means already.
        scatter = self.rows if self.wide else self._about_the_means(codes, totals / np.sqrt(counts)[:, None])
        return ClassMoments(np.array(codes), counts, support, means, scatter, low, high)

    def _about_the_means(self, codes: list[int], excess: Floats) -> Scatter:
        """Products about a pivot exceed the scatter by n (m - pivot)(m - pivot)'."""
        if self.form == "pooled":
            return Scatter(self.form, len(codes), (self.products[0] - excess.T @ excess)[None])
        values = np.array([self.products.pop(code) for code in codes])
        values -= excess**2 if self.form == "diagonal" else excess[:, :, None] * excess[:, None, :]
        return Scatter(self.form, len(codes), values)
