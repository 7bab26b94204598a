"""The confusion matrix as a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.data.labels import shown_order, unite
from gausskit.io.targets import as_labels, declared_order
from gausskit.plot import style
from gausskit.types import Floats, Labels

_MOST_NUMBERED = 30
"""With more classes, the cells are too small to hold figures."""

_CHARACTERS_ACROSS = 55
"""About how many fit side by side in the width of the plot."""

_LONGEST_TILTED = 16
"""Longer names would leave the cells no height, so the columns get numbers instead."""

_LARGEST_FONT = 10
_LABEL_POINTS = 220
_FIGURE_POINTS = 160
"""The sizes of all the labels, and of all the figures in a column, add up to at most these."""

_DARK_SHARE = 0.35
"""A cell with more of its class is dark enough to need white ink."""


def confusion(y: Any, predicted: Any, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """The rows of each true class given each prediction, shaded by their share of the true class."""
    true_classes, truth = as_labels(y)
    predicted_classes, decisions = as_labels(predicted)
    if len(truth) != len(decisions):
        raise ValueError(f"There are {len(truth)} labels but {len(decisions)} predictions.")
    classes, (of_true, of_predicted) = unite([true_classes, predicted_classes])
    truth = of_true[truth]
    decisions = of_predicted[decisions]
    used = np.bincount(np.r_[truth, decisions], minlength=len(classes)) > 0
    size = int(used.sum())
    style.refuse_crowd(size)
    places = used.cumsum() - 1
    counts = np.bincount(places[truth] * size + places[decisions], sample_weight, size**2).reshape(size, size)
    return draw_confusion(classes[used], counts, declared_order(y), ax)


def draw_confusion(classes: Labels, counts: Any, declared: Sequence[str], ax: Axes | None = None) -> Axes:
    size = len(classes)
    style.refuse_crowd(size)
    order = shown_order(classes, declared)
    counts = counts[np.ix_(order, order)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    ax = style.canvas(ax)
    ax.pcolormesh(np.arange(size), np.arange(size), np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    _label(ax, [style.shown(label) for label in classes[order]])
    _number(ax, counts.round(1).astype(float), shares)
    ax.set(xlabel="predicted", ylabel="true", ylim=(size - 0.5, -0.5))
    return ax


def _label(ax: Axes, labels: list[str]) -> None:
    size = len(labels)
    look: dict[str, Any] = style.as_typed(*labels) | {"fontsize": min(_LARGEST_FONT, _LABEL_POINTS / size)}
    across = labels
    if size * max(map(len, labels)) > _CHARACTERS_ACROSS and max(map(len, labels)) > _LONGEST_TILTED:
        across, labels = style.numbered(labels)
    crowded = size * max(map(len, across)) > _CHARACTERS_ACROSS
    tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if crowded else {}
    ax.set_xticks(range(size), across, **look, **tilt)
    ax.set_yticks(range(size), labels, **look)


def _number(ax: Axes, figures: Floats, shares: Floats) -> None:
    size = len(figures)
    if size * len(f"{figures.max():.10g}") > _CHARACTERS_ACROSS:
        figures = (100 * shares).round()
        style.remark(ax, "% of each true class")
    if size > _MOST_NUMBERED:
        return
    font_size = min(_LARGEST_FONT, _FIGURE_POINTS / size)
    for i, j in np.argwhere(figures > 0).tolist():
        ink = "white" if shares[i, j] > _DARK_SHARE else style.INK
        ax.text(j, i, f"{figures[i, j]:.10g}", ha="center", va="center", color=ink, fontsize=font_size)
