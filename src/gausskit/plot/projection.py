"""The canonical plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.model.fitted import Fitted
from gausskit.model.parameters import kept_names
from gausskit.plot import style
from gausskit.plot.labels import LONGEST_LABEL, Labels
from gausskit.plot.marks import (
    MOST_BINNED,
    MOST_POINTS,
    ONE_MASS,
    Drawn,
    cross_means,
    draw_outlines,
    fitted_of,
)
from gausskit.types import Floats

_ARROWS = 5
"""More would hide the classes."""

_SHORTEST_ARROW = 0.2
"""As a share of the longest. A shorter one has no direction to read."""

_ARROW_REACH = 0.8
"""The share of the way to the edge that an arrow may go, which leaves room for its name."""

_ARROW_INK = "#555555"


def canonical(
    model: Any,
    X: Any,
    y: Any,
    variates: Sequence[int] = (0, 1),
    ax: Axes | None = None,
    arrows: int = _ARROWS,
) -> Axes:
    """The rows on two canonical variates, with each class's centroid and own 90% ellipse.

    Up to so many `arrows` show the variables that correlate most with those variates within the classes.
    With one variate, as for two classes, it draws a histogram of each class, and a linear model's cut-off.
    """
    fitted = fitted_of(model)
    classes = fitted.model.classes.tolist()
    shares = fitted.canonical.shares
    style.refuse_crowd(len(classes))
    chosen = [0] if len(shares) == 1 else list(variates)
    if len(chosen) not in (1, 2) or not all(0 <= axis < len(shares) for axis in chosen):
        raise ValueError(f"variates must be one or two numbers from 0 to {len(shares) - 1}, not {variates}.")
    most = MOST_BINNED if len(chosen) == 1 else MOST_POINTS
    drawn = Drawn.of(X, y, fitted.schema, fitted.model.classes, most)
    ax = style.canvas(ax)
    points = fitted.canonical.transform(drawn.batch.rows, max(chosen) + 1)[:, chosen]
    if len(chosen) == 1:
        _histograms(ax, drawn, points)
        style.class_legend(ax, classes, fitted.class_order.tolist(), *_cut_off(ax, fitted.cut_off))
    else:
        _ellipses(ax, drawn, points)
        _arrows(ax, fitted, chosen, arrows, _centroids(ax, fitted, chosen))
    titles = (f"CV{axis + 1} ({shares[axis]:.1%} of the separation)" for axis in chosen)
    style.name_axes(ax, *(titles if len(shares) > 1 else ["CV1"]))
    return ax


def _histograms(ax: Axes, drawn: Drawn, points: Floats) -> None:
    codes = drawn.batch.codes
    weights = drawn.batch.frequencies
    edges = np.histogram_bin_edges(points, style.histogram_bins(len(points), least=10))
    for k in np.unique(codes).tolist():
        heights, _ = np.histogram(points[codes == k, 0], edges, weights=weights[codes == k])
        ax.stairs(heights, edges, color=style.colour(k), fill=True, alpha=0.3)
        ax.stairs(heights, edges, color=style.colour(k))
    ax.set_ylabel("rows")
    drawn.remark_on(ax)


def _cut_off(ax: Axes, value: float | None) -> list[tuple[Any, str]]:
    """Its entry in the legend. One that lies far beyond the rows must not squeeze them together."""
    if value is None:
        return []
    low, high = ax.get_xlim()
    line = ax.axvline(value, color=style.INK, linestyle="--", linewidth=1.2)
    if abs(value - np.clip(value, low, high)) > high - low:
        ax.set_xlim(low, high)
    return [(line, f"cut-off at {value:z.3f}")]


def _ellipses(ax: Axes, drawn: Drawn, points: Floats) -> None:
    codes = drawn.batch.codes
    weights = drawn.batch.frequencies
    drawn.scatter(ax, points)
    for k in np.unique(codes).tolist():
        own = points[codes == k]
        own_weights = weights[codes == k]
        if len(own) > points.shape[1]:  # or their covariance is singular
            mean = np.average(own, axis=0, weights=own_weights)
            draw_outlines(ax, mean, np.cov(own.T, aweights=own_weights), ONE_MASS, style.colour(k))


def _centroids(ax: Axes, fitted: Fitted, chosen: list[int]) -> Labels:
    """With the legend, which is also the key to any names that are too long for the plot."""
    order = fitted.class_order.tolist()
    centroids = fitted.canonical.centroids[order][:, chosen]
    names = in_legend = [style.shown(label) for label in fitted.model.classes[order]]
    if style.has_own_colour(len(order)):
        if max(map(len, names)) > LONGEST_LABEL:
            names, in_legend = style.numbered(names)
        style.legend(ax, list(zip(map(style.class_key, order), in_legend, strict=True)))
    cross_means(ax, centroids)
    labels = Labels(ax, centroids)
    for centroid, name in zip(centroids, names, strict=True):
        labels.add(centroid, name, style.INK, fontweight="bold")
    return labels


def _arrows(ax: Axes, fitted: Fitted, chosen: list[int], most_arrows: int, labels: Labels) -> None:
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    loadings = fitted.canonical.loadings[:, chosen]
    lengths = np.hypot(*loadings.T)
    longest = np.argsort(-lengths, kind="stable")[:most_arrows]
    if len(shown := longest[lengths[longest] > _SHORTEST_ARROW * lengths.max()]) == 0:
        return
    edges = np.where(loadings[shown] < 0, limits[:, 0], limits[:, 1])
    tips = loadings[shown] * (_ARROW_REACH / np.abs(loadings[shown] / edges).max())
    names = kept_names(fitted.model)
    shaft = {"arrowstyle": "-|>", "color": _ARROW_INK, "linewidth": 1, "shrinkA": 0, "shrinkB": 0}
    for j, tip in zip(shown.tolist(), tips, strict=True):
        ax.annotate("", tuple(tip), (0, 0), arrowprops=shaft, zorder=3)
        labels.add(tip, names[j], _ARROW_INK, tip / np.ptp(limits, axis=1), fontstyle="italic")
