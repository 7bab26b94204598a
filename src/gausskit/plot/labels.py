"""Names beside points, each where it covers least of those before it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.plot import style
from gausskit.types import Floats

LONGEST_LABEL = 22
"""Characters. A longer name would cover the points that it is about."""

_POINTS_PER_INCH = 72
_FONT_POINTS = 8.5
_CHARACTER_WIDTH = 0.58
_LINE_HEIGHT = 1.3
"""The last two in font sizes. The text is measured only when it is drawn, perhaps by a browser."""

_MARK_POINTS = 5
"""Half the width of what is named."""

_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_STEPS_OUT = 4
"""Lines of text by which a name may move away. Beyond the first, a thin line leads back."""


class Labels:
    """For Axes that have all their data. Sizes are in points."""

    def __init__(self, ax: Axes, marks: Floats) -> None:
        self.ax = ax
        ax.autoscale_view()
        self.size = np.array(ax.bbox.size) * _POINTS_PER_INCH / ax.figure.dpi
        self.centres = self._in_points(marks)
        self.reaches = np.full_like(self.centres, _MARK_POINTS)

    def add(self, point: Floats, label: Any, colour: str, towards: Any = (0, 1), **look: Any) -> None:
        text = style.shown(label, LONGEST_LABEL)
        reach = _FONT_POINTS * np.array([_CHARACTER_WIDTH * len(text), _LINE_HEIGHT]) / 2
        alignments = _DIRECTIONS @ towards / np.linalg.norm(_DIRECTIONS, axis=1)
        directions = _DIRECTIONS[np.argsort(-alignments, kind="stable")]
        gaps = _MARK_POINTS + _FONT_POINTS * _LINE_HEIGHT * np.arange(_STEPS_OUT)
        offsets = np.concatenate([directions * (reach + gap) for gap in gaps])
        centres = self._in_points(point) + offsets
        overlaps = np.maximum(self.reaches + reach - np.abs(centres[:, None] - self.centres), 0)
        outside = np.maximum(reach - np.minimum(centres, self.size - centres), 0) @ reach[::-1]
        best = int((overlaps.prod(axis=2).sum(axis=1) + 2 * outside).round().argmin())
        self.centres = np.vstack([self.centres, centres[best]])
        self.reaches = np.vstack([self.reaches, reach])
        leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
        look = style.OVERLAID | style.as_typed(label) | look | {"clip_on": False}
        self.ax.annotate(
            text,
            tuple(point),
            tuple(offsets[best]),
            textcoords="offset points",
            arrowprops=leader if best >= len(directions) else None,
            color=colour,
            fontsize=_FONT_POINTS,
            in_layout=False,
            **look,
        )

    def _in_points(self, points: Floats) -> Floats:
        return self.ax.transLimits.transform(points) * self.size
