"""The one pass over the rows, from a batch to its moments.

Each lane gathers a block at a time in class order, subtracts a pivot near each class's mean, and sums
products. The lanes' moments then merge.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gausskit.data.batch import Batch
from gausskit.features.indicators import IndicatorRows
from gausskit.fitting.counting import is_quicker_counted, numbers_of_complete_rows, with_indicators
from gausskit.fitting.lanes import plan_lanes
from gausskit.linalg.blocks import column_range, column_sums, subtract_row
from gausskit.linalg.rank import LARGEST_VALUE
from gausskit.linalg.scatter import Run, Scatter, Storage, WideScatter
from gausskit.linalg.threads import parallel_map
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.types import Floats, Indices

_PIVOT_ROWS = 64
"""Their mean is within a fraction of a standard deviation of the class's, so that little cancels."""

_SURELY_FITS = 2**24
"""Cells of scatter. Below this, counting the classes to check on memory would be a wasted pass."""


def accumulate(batch: Batch, storage: Storage) -> tuple[ClassMoments, Indices]:
    """The moments of the complete rows, and the positions of the rows that have missing cells."""
    if isinstance(batch.rows, IndicatorRows) and is_quicker_counted(batch.rows, storage):
        numbers, positions = accumulate(batch.with_rows(numbers_of_complete_rows(batch.rows)), storage)
        return with_indicators(numbers, batch, positions), positions
    n_rows, n_features = batch.rows.shape
    if storage.prefers_rows(n_rows, n_features):
        lanes: list[_Lane] = [_RowLane(batch, storage, [batch.codes.argsort(kind="stable")])]
    else:
        if len(batch.classes) * n_features**2 > _SURELY_FITS:
            storage.require_memory(batch.n_classes_present, n_features)
        lanes = [_ProductLane(batch, storage, blocks) for blocks in plan_lanes(batch, storage)]
    parts = parallel_map(_Lane.run, lanes)
    moments = parts[0] if len(parts) == 1 else merge(parts)
    moments = replace(moments, classes=batch.classes[moments.classes], names=batch.rows.names)
    incomplete = [rows for lane in lanes for rows in lane.incomplete]
    return moments, np.sort(np.concatenate(incomplete)) if incomplete else np.zeros(0, np.intp)


class _ClassSums:
    """Running sums of one class's rows, taken about a fixed pivot."""

    def __init__(self, head: Floats, weights: Floats | None) -> None:
        # Starting from an actual row makes a column that is constant in the class exactly zero.
        first = head[0]
        weight = len(head) if weights is None else np.add.reduce(weights)
        self.pivot = first + column_sums(head - first, weights) / weight
        self.count = 0.0
        self.support = 0.0
        self.total = np.zeros(head.shape[1])

    def add(self, rows: Floats, weights: Floats | None) -> None:
        """Centre the rows in place, sum them, and scale them by the roots of their weights."""
        subtract_row(rows, self.pivot)
        self.total += column_sums(rows, weights)
        if weights is None:
            self.count += len(rows)
            self.support += len(rows)
        else:
            self.count += weights.sum()
            self.support += np.maximum(weights, 1).sum()
            rows *= np.sqrt(weights)[:, None]


class _Lane(ABC):
    """Turns blocks of one batch into moments, whose classes are the batch's codes."""

    pivot_rows: int | None
    """How many unweighted rows of a class make its pivot; None for all that its first block has."""

    def __init__(self, batch: Batch, storage: Storage, blocks: Iterable[Indices]) -> None:
        self.batch = batch
        self.storage = storage
        self.blocks = blocks
        self.sums: dict[int, _ClassSums] = {}
        self.ranges: list[tuple[Floats, Floats]] = []
        self.incomplete: list[Indices] = []

    @abstractmethod
    def _keep(self, block: Floats, runs: list[Run]) -> None:
        """Take in a block of centred rows."""

    @abstractmethod
    def _scatter(self, excess: Floats) -> Scatter:
        """The scatter, given each class's sqrt(n) (mean - pivot)."""

    def run(self) -> ClassMoments:
        for index in self.blocks:
            self._add(index)
        return self._moments()

    def _add(self, index: Indices) -> None:
        weights = self.batch.weights
        block, index = self._complete_rows(index if weights is None else index[weights[index] > 0])
        if len(index) == 0:
            return
        runs = []
        for start, stop in pairwise(self._class_borders(index)):
            run = Run(int(self.batch.codes[index[start]]), block[start:stop])
            self._centre(run, None if weights is None else weights.take(index[start:stop]))
            runs.append(run)
        self._keep(block, runs)

    def _complete_rows(self, index: Indices) -> tuple[Floats, Indices]:
        """Gather the rows. Their range, needed anyway, shows whether any cell is not finite."""
        rows = self.batch.rows
        block = rows.take(index)
        if len(index) == 0:
            return block, index
        low, high = column_range(block)
        if not max(-low.min(), high.max()) < LARGEST_VALUE:
            rows.refuse_unusable(block, index)
            missing = np.isnan(block).any(axis=1)
            self.incomplete.append(index[missing])
            return self._complete_rows(index[~missing])
        self.ranges.append((low, high))
        return block, index

    def _class_borders(self, index: Indices) -> list[int]:
        codes = self.batch.codes
        if codes[index[0]] == codes[index[-1]]:
            return [0, len(index)]
        ordered = codes.take(index)
        changes = (ordered[1:] != ordered[:-1]).nonzero()[0] + 1
        return [0, *changes.tolist(), len(index)]

    def _centre(self, run: Run, weights: Floats | None) -> None:
        if run.code not in self.sums:
            # Any later row may carry most of the weight, so a weighted pivot takes them all.
            head = run.rows[: self.pivot_rows] if weights is None else run.rows
            self.sums[run.code] = _ClassSums(head, weights)
        self.sums[run.code].add(run.rows, weights)

    def _moments(self) -> ClassMoments:
        codes = sorted(self.sums)
        if not codes:
            return ClassMoments.empty(np.zeros(0, np.intp), self.storage, self.batch.rows.shape[1], None)
        classes = [self.sums[code] for code in codes]
        counts = np.array([sums.count for sums in classes])
        support = np.array([sums.support for sums in classes])
        totals = np.array([sums.total for sums in classes])
        means = np.array([sums.pivot for sums in classes]) + totals / counts[:, None]
        scatter = self._scatter(totals / np.sqrt(counts)[:, None])
        low, high = self.ranges[0]
        if len(self.ranges) > 1:
            low = np.min(self.ranges, axis=(0, 1))
            high = np.max(self.ranges, axis=(0, 1))
        return ClassMoments(np.array(codes), counts, support, means, scatter, low, high)


class _ProductLane(_Lane):
    """Sums products about the pivots, which exceed the scatter by n (m - pivot)(m - pivot)'."""

    pivot_rows = _PIVOT_ROWS

    def __init__(self, batch: Batch, storage: Storage, blocks: Iterable[Indices]) -> None:
        super().__init__(batch, storage, blocks)
        self.products: dict[int, Floats] = {}

    def _keep(self, block: Floats, runs: list[Run]) -> None:
        for slot, product in self.storage.block_products(block, runs):
            if slot in self.products:
                self.products[slot] += product
            else:
                self.products[slot] = product

    def _scatter(self, excess: Floats) -> Scatter:
        products = [self.products.pop(slot) for slot in sorted(self.products)]
        return self.storage.from_products(products, excess)


class _RowLane(_Lane):
    """Keeps the rows of a wide batch. It is one block, so the pivots are the class means already."""

    pivot_rows = None

    def _keep(self, block: Floats, runs: list[Run]) -> None:
        owners = np.repeat(range(len(runs)), [len(run.rows) for run in runs])
        self.scatter = WideScatter(len(runs), block, owners, self.storage)

    def _scatter(self, excess: Floats) -> Scatter:
        return self.scatter
