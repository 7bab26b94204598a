"""Standard normal draws, made and transformed a block at a time on every core."""

from collections.abc import Callable

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats


def draw_rows(
    rng: np.random.Generator, shape: tuple[int, int], rank: int, shaping: Callable[[Floats, slice], Floats]
) -> Floats:
    """Rows made by `shaping` from `rank` standard normals each. The threads have no effect on the values."""
    result, spans = np.empty(shape), slices(shape[0], max(BLOCK_CELLS // shape[1], 64))
    seeds = rng.integers(2**63, size=(len(spans), 2))

    def fill(block: int) -> None:
        span, own = spans[block], np.random.Generator(np.random.SFC64(seeds[block]))
        result[span] = shaping(own.standard_normal((span.stop - span.start, rank)), span)

    parallel_map(fill, range(len(spans)))
    return result
