"""Finding the best class of a quadratic model with less work than scoring every class.

Distances are summed in float32, a share of the coordinates at a time. A partial sum is a lower bound,
so a class drops out once it cannot catch the leader. Rows whose answer the rounding leaves in doubt are
reported, for the caller to score in float64, which keeps the labels exactly those of the full path.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gausskit.core.blocks import add_up, slices, squared_norms
from gausskit.core.distances import Triangular, layout_for, sum_of_squares
from gausskit.core.types import Floats, Indices, Mask

LEAST_FEATURES = 48
LEAST_ROWS = 128
"""On smaller problems, the bookkeeping costs more than it saves."""

_STAGES = 4


class Screen:
    def __init__(self, kernel: Triangular, spreads: Floats) -> None:
        # Measuring each column by its own spread keeps any units within float32's range.
        self.centre, self.spreads, scale = kernel.centre, spreads, np.r_[1, spreads]
        scaled = [panel * scale[: panel.shape[2]] for panel in kernel.panels]
        sizes = np.sqrt(add_up([squared_norms(panel).sum(axis=1) for panel in scaled]))
        # A dot product of length d errs by under sqrt(d) eps |u| |z| (Higham and Mary 2019).
        self.precision = np.sqrt(len(scale)) * float(np.finfo(np.float32).eps)
        self.blurs = self.precision * sizes[:, None]
        panels: list[Any] = [panel.astype(np.float32) for panel in scaled]
        self.stages = [panels[part] for part in slices(len(panels), max(1, len(panels) // _STAGES))]

    def __call__(self, block: Floats, score: Callable[[Floats], Floats]) -> tuple[Indices, Mask]:
        """Each row's best class under `score`, which falls with distance, and which rows are in doubt."""
        z = np.ones((1 + block.shape[1], len(block)), np.float32, layout_for(block))
        np.multiply((block - self.centre).T, 1 / self.spreads[:, None], out=z[1:], casting="same_kind")
        blur, everyone = self.blurs * np.sqrt(squared_norms(z.T)), np.arange(len(block))
        sums = np.zeros(blur.shape)

        def bound(sign: int) -> Floats:
            return score(np.maximum(np.sqrt(sums) * (1 - sign * self.precision) - sign * blur, 0) ** 2)

        def advance(wanted: Mask, panels: list[Floats]) -> None:
            # One product for all classes is far more efficient than one for each, so spare rows are cheap.
            if np.count_nonzero(wanted) > wanted.size / 2:
                sums[...] += wanted * sum_of_squares(panels, z)
                return
            for k in np.flatnonzero(wanted.any(axis=1)):
                rows = np.flatnonzero(wanted[k])
                sums[k, rows] += sum_of_squares([panel[k, None] for panel in panels], z[:, rows])[0]

        first, *later = self.stages
        rest, running = [panel for stage in later for panel in stage], np.ones(sums.shape, bool)
        advance(running, first)
        leaders = score(sums).argmax(axis=0)
        leading = leaders == np.arange(len(sums))[:, None]
        pace = 1 + len(rest) / len(first)
        # Racing pays only if, at their present pace, most classes will be out by three quarters of the way.
        if np.mean(score(0.75 * pace * sums) < score(pace * sums)[leaders, everyone]) < 0.4:
            advance(running, rest)
        else:
            advance(leading, rest)
            bar, running = bound(-1)[leaders, everyone], ~leading
            for stage in later:
                running &= ~(bound(+1) < bar)
                advance(running, stage)

        highs = np.where(running | leading, bound(+1), -np.inf)
        best = highs.argmax(axis=0)
        highs[best, everyone] = -np.inf
        return best, ~(bound(-1)[best, everyone] > highs.max(axis=0))
