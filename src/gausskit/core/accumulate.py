"""The one pass over the rows, from a batch to its moments.

Each lane gathers a block at a time in class order, subtracts a pivot near each class's mean, and sums
products. The lanes' moments then merge.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gausskit.core.blocks import column_range, column_sums, outer_products, subtract_row
from gausskit.core.lanes import plan_lanes
from gausskit.core.messages import name_columns
from gausskit.core.moments import ClassMoments, merge
from gausskit.core.rows import Batch, Rows
from gausskit.core.scatter import Form, Scatter, is_wide, stored_shape
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats, Indices

LARGEST_VALUE = 1e140
"""Sums of squares of larger values could overflow, and squares of spreads below its inverse vanish."""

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

    plan = [[batch.codes.argsort(kind="stable")]] if wide else plan_lanes(batch, form != "diagonal")
    lanes = parallel_map(run, plan)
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


class _ClassSums:
    """Running sums of one class's rows, taken about a fixed pivot."""

    def __init__(self, head: Floats, weights: Floats) -> None:
        # Starting from an actual row makes a column that is constant in the class exactly zero.
        first = head[0]
        self.pivot = first + np.dot(weights, head - first) / np.add.reduce(weights)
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
        weights = None if self.batch.weights is None else self.batch.weights.take(index)
        codes = self.batch.codes
        borders = [0, len(index)]
        if codes[index[0]] != codes[index[-1]]:
            ordered = codes.take(index)
            borders[1:1] = ((ordered[1:] != ordered[:-1]).nonzero()[0] + 1).tolist()
        for start, stop in pairwise(borders):
            run_weights = None if weights is None else weights[start:stop]
            self._add_run(int(codes[index[start]]), block[start:stop], run_weights)
        if self.wide:
            self.rows = Scatter(
                self.form, len(borders) - 1, block, np.repeat(range(len(borders) - 1), np.diff(borders))
            )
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
        sums.total += column_sums(run, factors)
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
        if self.form == "diagonal":
            products = column_sums(np.square(rows, out=rows), self.ones[: len(rows)])
        else:
            products = outer_products(rows)
        if key in self.products:
            self.products[key] += products
        else:
            self.products[key] = products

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
        values = np.empty((len(codes), *self.products[codes[0]].shape))
        if self.form == "diagonal":
            np.square(excess, out=values)
        else:
            np.multiply(excess[:, :, None], excess[:, None, :], out=values)
        for code, value in zip(codes, values):
            np.subtract(self.products.pop(code), value, out=value)
        return Scatter(self.form, len(codes), values)
