"""Pictures of one Gaussian's density. They show its first numbers by default, and marginalise the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.gaussian import Gaussian
from gausskit.plot import style
from gausskit.plot.marks import MASSES, MOST_BINNED, MOST_POINTS, Drawn, draw_outlines, shown_features
from gausskit.types import Indices

_CURVE_REACH = 4
_SURFACE_REACH = 3.5
"""Standard deviations on each side, by which the density looks like zero."""

_CURVE_POINTS = 401
_SURFACE_POINTS = 60
"""Enough to look smooth. A surface draws every facet, so it gets fewer."""


def curve(gaussian: Gaussian, X: Any = None, feature: Any = None, ax: Axes | None = None) -> Axes:
    """The density of one feature, over a histogram of any rows given."""
    shown, column = _marginal(gaussian, None if feature is None else [feature], count=1)
    ax = style.canvas(ax)
    line = shown.mean + np.linspace(-_CURVE_REACH, _CURVE_REACH, _CURVE_POINTS) * np.sqrt(shown.variances)
    ax.plot(line, shown.pdf(line), color=style.colour(len(ax.lines)))
    if X is not None:
        drawn = Drawn.for_gaussian(gaussian, X, MOST_BINNED)
        values = drawn.values[:, column[0]]
        values = values[~np.isnan(values)]
        ax.hist(values, style.histogram_bins(len(values), least=5), density=True, color="#cccccc")
        drawn.remark_on(ax)
    style.name_axes(ax, *_names(gaussian, column), "density")
    return ax


def contours(
    gaussian: Gaussian, X: Any = None, features: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """The contours that hold 50%, 90% and 99% of the probability, over any rows given."""
    shown, pair = _marginal(gaussian, features, count=2)
    ax = style.canvas(ax)
    if X is not None:
        drawn = Drawn.for_gaussian(gaussian, X, MOST_POINTS)
        drawn.scatter(ax, drawn.values[:, pair])
    draw_outlines(ax, shown.mean, shown.cov, MASSES, style.colour(len(ax.lines) // len(MASSES)))
    style.name_axes(ax, *_names(gaussian, pair))
    return ax


def surface(gaussian: Gaussian, features: Sequence[Any] | None = None, ax: Axes | None = None) -> Axes:
    """The density of two features as a surface. `ax` needs `projection="3d"`; its limits, if set, hold."""
    shown, pair = _marginal(gaussian, features, count=2)
    if ax is not None and ax.name != "3d":
        raise ValueError('A surface needs an Axes made with projection="3d".')
    space = style.canvas(ax, "3d")
    bounds = shown.mean + np.outer([-_SURFACE_REACH, _SURFACE_REACH], np.sqrt(shown.variances))
    if not space.get_autoscalex_on():
        bounds = np.array([space.get_xlim(), space.get_ylim()]).T
    across, up = np.meshgrid(*np.linspace(bounds[0], bounds[1], _SURFACE_POINTS).T)
    heights = shown.pdf(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    space.plot_surface(across, up, heights, cmap="viridis", rstride=1, cstride=1, linewidth=0)
    style.name_axes(space, *_names(gaussian, pair))
    space.set_zlabel("density")
    return space


def _marginal(gaussian: Gaussian, features: Sequence[Any] | None, count: int) -> tuple[Gaussian, Indices]:
    columns = shown_features(features, gaussian._names, len(gaussian.mean), count)
    shown = gaussian._marginal(columns)
    if not len(columns) == shown.rank == count:
        names = _names(gaussian, columns)
        raise ValueError(f"This plot needs {count} features that vary freely, but {names} span {shown.rank}.")
    return shown, columns


def _names(gaussian: Gaussian, columns: Indices) -> list[Any]:
    plain = "x" if len(gaussian.mean) == 1 else "x{}"
    return [gaussian.names[j] if gaussian.names else plain.format(j) for j in columns]
