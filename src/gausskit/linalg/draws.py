"""Standard normal draws, made and transformed a block at a time on every core."""

from collections.abc import Callable

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.linalg.threads import parallel_map
from gausskit.types import Floats

_LEAST_BLOCK_ROWS = 64
"""However long the rows, a block has enough of them to be shaped by an efficient matrix product."""

_SEED_WORDS = 2
_SEED_WORD_RANGE = 2**63
"""With 126 bits each, no two blocks will get the same seed."""


def draw_rows(
    rng: np.random.Generator, shape: tuple[int, int], rank: int, shaping: Callable[[Floats, slice], Floats]
) -> Floats:
    """Rows made by `shaping` from `rank` standard normals each. The threads have no effect on the values."""
    n_rows, n_features = shape
    result = np.empty(shape)
    spans = slices(n_rows, max(BLOCK_CELLS // n_features, _LEAST_BLOCK_ROWS))
    seeds = rng.integers(_SEED_WORD_RANGE, size=(len(spans), _SEED_WORDS))

    def fill(block: int) -> None:
        span = spans[block]
        own = np.random.Generator(np.random.SFC64(seeds[block]))
        result[span] = shaping(own.standard_normal((span.stop - span.start, rank)), span)

    parallel_map(fill, range(len(spans)))
    return result
