"""How a batch is shared out for the pass over its rows.

A lane is one thread's task: a run of blocks, each a set of row positions sorted by class. The borders
depend on the data alone, so the result is the same for any number of threads.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.rows import Batch
from gausskit.core.types import Indices

_MOST_LANES = 16
_LARGEST_BLOCK = 16 * BLOCK_CELLS
_WINDOW_CELLS = 32 * BLOCK_CELLS
"""Rows are gathered by class from a window that stays in the outer cache."""


def plan_lanes(batch: Batch, square: bool) -> list[Iterable[Indices]]:
    """The blocks of each lane. `square` says that each block will be added to a d x d matrix."""
    codes, n_classes, (n_rows, n_features) = batch.codes, len(batch.classes), batch.rows.shape
    step = 2 * batch.rows.block_rows(n_features)
    if square:  # the product must outweigh the matrix that it is added to
        step = max(step, min(6 * n_features, _LARGEST_BLOCK // n_features))
    if n_rows <= step:
        return [[codes.argsort(kind="stable")]]
    window = step * n_classes
    if window * n_features > _WINDOW_CELLS:
        # Many classes, or large matrices: each lane takes its own few classes from all the rows.
        blocks = list(_class_blocks(codes, n_classes, step))
        return [blocks[lane] for lane in _shares(len(blocks), n_rows // (4 * step))]

    def blocks_in(lane: slice) -> Iterator[Indices]:
        for part in slices(lane.stop - lane.start, window):
            start = lane.start + part.start
            for index in _class_blocks(codes[start : lane.start + part.stop], n_classes, step):
                index += start
                yield index

    return [blocks_in(lane) for lane in _shares(n_rows, n_rows // (2 * window))]


def _shares(length: int, wanted: int) -> list[slice]:
    """An even number of lanes, since cores come in pairs."""
    return slices(length, -(-length // min(_MOST_LANES, max(2, wanted - wanted % 2))))


def _class_blocks(codes: Indices, n_classes: int, step: int) -> Iterator[Indices]:
    """Blocks of about `step` rows, of one class each unless the classes are small."""
    if n_classes <= 4:
        runs = [np.flatnonzero(codes == code) for code in range(n_classes)]
    else:
        order, runs, start = codes.argsort(kind="stable"), [], 0
        for end in np.bincount(codes).cumsum().tolist():
            if end - start >= step // 2 or end == len(codes):
                runs.append(order[start:end])
                start = end
    for run in runs:
        yield from (run[block] for block in slices(len(run), step + step // 4))
