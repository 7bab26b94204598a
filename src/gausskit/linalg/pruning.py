"""Finding the best class of a quadratic model with less work than scoring every class.

Distances are summed in float32, a share of the coordinates at a time. A partial sum is a lower bound,
so a class drops out once it cannot catch the leader. Rows whose answer the rounding leaves in doubt are
reported, for the caller to score in float64, which keeps the labels exactly those of the full path.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gausskit.linalg.blocks import add_up, slices, squared_norms
from gausskit.linalg.triangular import TriangularDistances, sum_of_squares, workspace
from gausskit.types import Floats, Indices, Mask

LEAST_FEATURES = 48
LEAST_ROWS = 128
"""On smaller problems, the bookkeeping costs more than it saves."""

_STAGES = 4
"""More stages would drop classes sooner, but each costs a pass over all the bounds."""

_FORECAST_POINT = 0.75
_LEAST_PRUNED = 0.4
"""Pruning pays only if, at their present pace, this share of the classes will be out by that point."""


class PrunedSearch:
    """`deviations` are each column's spread. Dividing by them keeps any units within float32's range."""

    def __init__(self, kernel: TriangularDistances, deviations: Floats) -> None:
        self.centre = kernel.centre
        self.deviations = deviations
        scale = np.r_[1, deviations]
        scaled = [panel * scale[: panel.shape[2]] for panel in kernel.panels]
        sizes = np.sqrt(add_up([squared_norms(panel).sum(axis=1) for panel in scaled]))
        # A dot product of length d errs by under sqrt(d) eps |u| |z| (Higham and Mary 2019).
        self.precision = np.sqrt(len(scale)) * float(np.finfo(np.float32).eps)
        self.blurs = self.precision * sizes[:, None]
        panels: list[Any] = [panel.astype(np.float32) for panel in scaled]
        self.stages = [panels[part] for part in slices(len(panels), max(1, len(panels) // _STAGES))]

    def __call__(self, block: Floats, score: Callable[[Floats], Floats]) -> tuple[Indices, Mask]:
        """Each row's best class under `score`, which falls with distance, and which rows are in doubt."""
        first, *later = self.stages
        rest = [panel for stage in later for panel in stage]
        z, room = workspace(block, first[0])
        np.multiply((block - self.centre).T, 1 / self.deviations[:, None], out=z[1:], casting="same_kind")
        blur = self.blurs * np.sqrt(squared_norms(z.T))
        everyone = np.arange(len(block))
        sums = np.zeros(blur.shape)

        def highest() -> Floats:
            return score(np.maximum(np.sqrt(sums) * (1 - self.precision) - blur, 0) ** 2)

        def lowest() -> Floats:
            """A bound only for the classes whose sums are finished."""
            return score((np.sqrt(sums) * (1 + self.precision) + blur) ** 2)

        def advance(wanted: Mask, panels: list[Floats]) -> None:
            # One product for all classes is far more efficient than one for each, so spare rows are cheap.
            if np.count_nonzero(wanted) > wanted.size / 2:
                sums[...] += wanted * sum_of_squares(panels, z, room)
                return
            for k in np.flatnonzero(wanted.any(axis=1)):
                rows = np.flatnonzero(wanted[k])
                sums[k, rows] += sum_of_squares([panel[k, None] for panel in panels], z[:, rows], room)[0]

        running = np.ones(sums.shape, bool)
        advance(running, first)
        leaders = score(sums).argmax(axis=0)
        leading = leaders == np.arange(len(sums))[:, None]
        pace = 1 + len(rest) / len(first)
        will_be_out = score(_FORECAST_POINT * pace * sums) < score(pace * sums)[leaders, everyone]
        if will_be_out.mean() < _LEAST_PRUNED:
            advance(running, rest)
        else:
            advance(leading, rest)
            bar = lowest()[leaders, everyone]
            running = ~leading
            for stage in later:
                running &= ~(highest() < bar)
                advance(running, stage)

        highs = np.where(running | leading, highest(), -np.inf)
        best = highs.argmax(axis=0)
        highs[best, everyone] = -np.inf
        return best, ~(lowest()[best, everyone] > highs.max(axis=0))
