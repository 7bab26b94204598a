"""The canonical plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.plot import style
from gausskit.plot.marks import (
    MOST_BINNED,
    MOST_POINTS,
    ONE_MASS,
    Drawn,
    class_order,
    draw_outlines,
    fitted_of,
    mark_means,
)
from gausskit.types import Floats


def canonical(model: Any, X: Any, y: Any, variates: Sequence[int] = (0, 1), ax: Axes | None = None) -> Axes:
    """The rows on two canonical variates, with each class's own 90% ellipse.

    With one variate, as for two classes, it draws a histogram of each class.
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
    draw = _histograms if len(chosen) == 1 else _ellipses
    draw(ax, drawn, points)
    style.class_legend(ax, classes, class_order(fitted))
    style.name_axes(ax, *(f"CV{axis + 1} ({shares[axis]:.1%} of the separation)" for axis in chosen))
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


def _ellipses(ax: Axes, drawn: Drawn, points: Floats) -> None:
    codes = drawn.batch.codes
    weights = drawn.batch.frequencies
    drawn.scatter(ax, points)
    means = np.full((len(drawn.batch.classes), 2), np.nan)
    for k in np.unique(codes).tolist():
        own = points[codes == k]
        own_weights = weights[codes == k]
        means[k] = np.average(own, axis=0, weights=own_weights)
        if len(own) > points.shape[1]:  # or their covariance is singular
            draw_outlines(ax, means[k], np.cov(own.T, aweights=own_weights), ONE_MASS, style.colour(k))
    mark_means(ax, means, drawn.batch.classes.tolist())
