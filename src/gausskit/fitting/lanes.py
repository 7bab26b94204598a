"""How a batch is shared out for the pass over its rows.

A lane is one thread's task: a run of blocks, each a set of row positions sorted by class. The borders
depend on the data alone, so the result is the same for any number of threads.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.linalg.scatter import Storage
from gausskit.types import Indices

_MOST_LANES = 16
"""Each lane holds a scatter of its own, which must then be merged."""

_FITTING_BLOCKS = 2
"""A fit works in place, so its blocks can be this many times as long as those of scoring."""

_ROWS_PER_FEATURE = 6
"""A block this tall has a product that outweighs adding it to a d x d matrix."""

_LARGEST_BLOCK = 16 * BLOCK_CELLS
"""Each thread holds a block, so this bounds one to 16 MB."""

_WINDOW_CELLS = 32 * BLOCK_CELLS
"""Rows are gathered by class from a window that stays in the outer cache."""

_BLOCKS_PER_LANE = 4
_WINDOWS_PER_LANE = 2
"""The least work that repays the merging of one more lane."""

_FEW_CLASSES = 4
"""Up to this many, a comparison for each class is quicker than a sort."""

_SHORTEST_RUN = 0.5
_LONGEST_RUN = 1.25
"""As shares of a block. Shorter classes share one, and a slightly long one is not split in two."""


def plan_lanes(batch: Batch, storage: Storage) -> list[Iterable[Indices]]:
    """The blocks of each lane."""
    codes = batch.codes
    n_classes = len(batch.classes)
    n_rows, n_features = batch.rows.shape
    step = _FITTING_BLOCKS * batch.rows.block_rows(n_features)
    if storage.is_square:
        step = max(step, min(_ROWS_PER_FEATURE * n_features, _LARGEST_BLOCK // n_features))
    if n_rows <= step:
        return [[codes.argsort(kind="stable")]]
    window = step * n_classes
    if window * n_features > _WINDOW_CELLS:
        # Many classes, or large matrices: each lane takes its own few classes from all the rows.
        blocks = list(_class_blocks(codes, n_classes, step))
        return [blocks[lane] for lane in _shares(len(blocks), n_rows // (_BLOCKS_PER_LANE * step))]

    def blocks_in(lane: slice) -> Iterator[Indices]:
        for part in slices(lane.stop - lane.start, window):
            start = lane.start + part.start
            for index in _class_blocks(codes[start : lane.start + part.stop], n_classes, step):
                index += start
                yield index

    return [blocks_in(lane) for lane in _shares(n_rows, n_rows // (_WINDOWS_PER_LANE * window))]


def _shares(length: int, wanted: int) -> list[slice]:
    """An even number of lanes, since cores come in pairs."""
    n_lanes = min(_MOST_LANES, 2 * max(1, wanted // 2))
    return slices(length, math.ceil(length / n_lanes))


def _class_blocks(codes: Indices, n_classes: int, step: int) -> Iterator[Indices]:
    """Blocks of about `step` rows, of one class each unless the classes are small."""
    if n_classes <= _FEW_CLASSES:
        runs = [np.flatnonzero(codes == code) for code in range(n_classes)]
    else:
        order = codes.argsort(kind="stable")
        runs = []
        start = 0
        for end in np.bincount(codes).cumsum().tolist():
            if end - start >= int(_SHORTEST_RUN * step) or end == len(codes):
                runs.append(order[start:end])
                start = end
    for run in runs:
        yield from (run[block] for block in slices(len(run), int(_LONGEST_RUN * step)))
