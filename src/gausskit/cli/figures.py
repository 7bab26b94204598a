"""Pictures that a command saves."""

import os
from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from gausskit.io.output import replace_file
from gausskit.plot.style import default_settings

_INCHES = (6.4, 5.2)
_DOTS_PER_INCH = 130
"""Sharp on a screen at that size, in a small file."""


def figure_format(path: str) -> str:
    kind = os.path.splitext(path)[1][1:].lower() or "png"
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise ValueError(f"The format .{kind} is not supported. End the name in .png, .svg or .pdf.")
    return kind


def save_figure(path: str, draw: Callable[..., Any]) -> None:
    kind = figure_format(path)
    with default_settings():
        figure = Figure(figsize=_INCHES, layout="constrained")
        draw(ax=figure.add_subplot())
        with replace_file(path) as stream:
            figure.savefig(stream, format=kind, dpi=_DOTS_PER_INCH)
