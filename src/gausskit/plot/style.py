"""Colours, markers, and text that shows as it was typed."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context, rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D

from gausskit.messages import printable

INK = "#222222"

MOST_CLASSES = 100
"""The names of more classes could not be read in one figure."""

OVERLAID: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "clip_on": True,
    "zorder": 4,
    "bbox": {"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.75, "linewidth": 0},
}
"""For text that sits on top of points and lines."""

# Okabe and Ito's colours, which stay apart under colour blindness, less the yellow that fades on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_MARKERS = "os^DvP"

_LONGEST_LABEL = 40
"""Characters. A longer label would squeeze the axes out of the figure."""

_LONGEST_INSIDE = 32
"""Characters. A legend with a longer label would hide the data, so it goes underneath."""

_UNDERNEATH: dict[str, Any] = {
    "fontsize": "x-small",
    "loc": "upper center",
    "bbox_to_anchor": (0.5, -0.16),
    "frameon": False,
    "handlelength": 1,
    "columnspacing": 1,
}
"""A legend with longer entries would hide the data, so it goes under the plot."""

_LONGEST_PAIRED = 45
"""Two such entries fit side by side there."""

_BIN_GROWTH = 0.4
_MOST_BINS = 80
"""Narrower bars could not be told apart."""

_REGULAR_WEIGHTS = (400, "normal")
"""The two ways in which a font says that it is neither bold nor light."""


def colour(k: int) -> str:
    return _COLOURS[k % len(_COLOURS)]


def marker(k: int) -> str:
    """With the colour, it tells 42 classes apart."""
    return _MARKERS[k % len(_MARKERS)]


def has_own_colour(n_classes: int) -> bool:
    return n_classes <= len(_COLOURS)


def refuse_crowd(n_classes: int) -> None:
    if n_classes > MOST_CLASSES:
        raise ValueError(f"A plot can show at most {MOST_CLASSES} classes, and there are {n_classes:,}.")


def default_settings(changes: Any = ()) -> AbstractContextManager[Any]:
    """For the pictures that gausskit saves itself. The user's own settings might need LaTeX, or hide them."""
    defaults = {name: value for name, value in rcParamsDefault.items() if name != "backend"}
    return rc_context(defaults | dict(changes))


def canvas(ax: Axes | None, projection: str | None = None) -> Any:
    """The Axes given, or a new one."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot(projection=projection)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shown(label: Any, longest: int = _LONGEST_LABEL) -> str:
    """A long label loses its middle, since such names often differ only at the end."""
    text = printable(label)
    tail = longest // 2
    return text if len(text) <= longest else f"{text[: longest - tail - 1].rstrip()}…{text[-tail:].lstrip()}"


def numbered(labels: Sequence[Any]) -> tuple[list[str], list[str]]:
    """Numbers to stand for long labels, and the labels with their numbers, for a key."""
    numbers = [f"({place + 1})" for place in range(len(labels))]
    return numbers, [f"{shown(label)} {number}" for label, number in zip(labels, numbers, strict=True)]


def as_typed(*labels: Any) -> dict[str, Any]:
    """Text properties that turn markup off, and add installed fonts for any characters that need them."""
    rare = frozenset(char for label in labels for char in str(label) if not char.isascii())
    family = [*rcParams["font.family"], *(_fonts_for(rare) if rare else ())]
    return {"parse_math": False, "usetex": False, "fontfamily": family}


@cache
def _fonts_for(characters: frozenset[str]) -> list[str]:
    def lacking(path: str, wanted: set[str]) -> set[str]:
        try:
            font = FT2Font(path)
        except OSError, RuntimeError:  # matplotlib's list is a cache, so a font may be gone or damaged
            return wanted
        return {char for char in wanted if not font.get_char_index(ord(char))}

    wanted = lacking(font_manager.findfont(font_manager.FontProperties()), set(characters))
    names = []
    regular = (font for font in font_manager.fontManager.ttflist if font.weight in _REGULAR_WEIGHTS)
    for font in sorted(regular, key=lambda font: ("Sans" not in font.name, font.name)):
        if (
            wanted
            and not font.name.startswith("Last Resort")
            and (rest := lacking(font.fname, wanted)) < wanted
        ):
            names.append(font.name)
            wanted = rest
    return names


def histogram_bins(n_values: int, least: int) -> int:
    """A little finer than Rice's rule, 2 n^(1/3), as the shape matters more here than a smooth outline."""
    return int(np.clip(2 * n_values**_BIN_GROWTH, least, _MOST_BINS))


def name_axes(ax: Axes, *names: Any) -> None:
    for axis, name in zip((ax.xaxis, ax.yaxis)[: len(names)], names, strict=True):
        axis.set_label_text(shown(name), **as_typed(name))


def remark(ax: Axes, text: str) -> None:
    """Small print above the top right corner."""
    ax.set_title(text, loc="right", fontsize="small", color="#666666")


def class_legend(ax: Axes, classes: Sequence[Any], order: Sequence[int], *others: tuple[Any, str]) -> None:
    """A legend of the classes, unless they are so many that they were named in place, and `others`."""
    entries = [(class_key(k), shown(classes[k])) for k in order] if has_own_colour(len(classes)) else []
    legend(ax, [*entries, *others])


def class_key(k: int) -> Line2D:
    return Line2D([], [], color=colour(k), marker=marker(k), linestyle="")


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], place: Any = "best") -> None:
    if not entries:
        return
    # The labels go in afterwards, since matplotlib drops any that start with an underscore.
    look: dict[str, Any] = {"fontsize": "small", "loc": place}
    if (longest := max(len(label) for _, label in entries)) > _LONGEST_INSIDE:
        look = _UNDERNEATH | {"ncols": 2 if longest <= _LONGEST_PAIRED else 1}
    box = ax.legend([handle for handle, _ in entries], [""] * len(entries), **look)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **as_typed(label))
