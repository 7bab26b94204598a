"""Decision regions in the plane of two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gausskit.linalg.blocks import TINY
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.rank import scatter_noise
from gausskit.linalg.softmax import softmax
from gausskit.messages import name_columns
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.model.parameters import covariances
from gausskit.plot import style
from gausskit.plot.marks import (
    MASSES,
    ONE_MASS,
    Drawn,
    class_order,
    draw_outlines,
    fitted_of,
    mark_means,
    outline,
    shown_features,
)
from gausskit.types import Floats

_GRID = 241
"""Points along each side, between which a boundary looks smooth."""

_MARGIN = 0.05
"""Of each side, so that nothing touches the frame."""

_FEW_CLASSES = 3
"""More would be lost in three contours each, so get one."""


def regions(
    model: Any, X: Any = None, y: Any = None, features: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """A fitted classifier's decision regions, class means and density contours, over any rows given.

    `features` are two names or positions, by default the first two numbers. Other features are marginalised,
    so the boundary is where the decision changes given these two alone. A contour holds the stated share of
    its class, or else 90%.
    """
    fitted = fitted_of(model)
    moments = fitted.moments
    classes = fitted.model.classes.tolist()
    style.refuse_crowd(len(classes))
    if (
        moments.n_features <= 1
        or len(pair := shown_features(features, moments.names, moments.n_features, 2)) != 2
    ):
        raise ValueError(
            "Decision regions need two features, each a number or one level, such as 'site=marsh'. "
            "For one, see plot.canonical."
        )
    means = moments.means[:, pair]
    matrices = covariances(fitted.model, pair)
    factor = DenseFactor.of(matrices)
    if not factor.has_full_rank(scatter_noise(0, matrices.diagonal(axis1=1, axis2=2))).all():
        raise ValueError(f"One of {name_columns(moments.names, pair)} is constant, or a copy of the other.")
    matrices = np.broadcast_to(matrices, (len(means), *matrices.shape[1:]))

    ax = style.canvas(ax)
    masses = MASSES if len(classes) <= _FEW_CLASSES else ONE_MASS
    extent = [outline(mean, matrix, masses[-1]) for mean, matrix in zip(means, matrices, strict=True)]
    if X is not None:
        drawn = Drawn.of(X, y, fitted.schema, moments.classes)
        drawn.scatter(ax, drawn.values[:, pair])
        extent.append(drawn.values[:, pair])
    points = np.vstack(extent)
    low = np.nanmin(points, axis=0)
    high = np.nanmax(points, axis=0)
    margin = _MARGIN * (high - low)
    across, up = np.linspace(low - margin, high + margin, _GRID).T
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])

    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, len(pair))
    leads = _leads(fitted.model, Ellipsoids(pair, means, factor), grid)
    line_width = 1.3 if style.has_own_colour(len(classes)) else 0.5
    for k, lead in enumerate(leads.reshape(-1, _GRID, _GRID)):
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, np.inf], colors=[style.colour(k)], alpha=0.1, zorder=0)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors=[style.INK], linewidths=line_width)
        draw_outlines(ax, means[k], matrices[k], masses, style.colour(k), fitted.recipe.tails)
    crosses = mark_means(ax, means, classes)
    if crosses is not None:
        style.class_legend(
            ax,
            classes,
            class_order(fitted),
            (crosses, "fitted mean"),
            (Line2D([], [], color=style.INK), "boundary"),
        )
    style.name_axes(ax, *(moments.names[j] if moments.names else f"x{j}" for j in pair))
    return ax


def _leads(model: Discriminant, plane: Ellipsoids, grid: Floats) -> Floats:
    """How far each class is ahead of the best of the others. It crosses zero smoothly at a boundary."""
    merits = model.rule.scores(model.densities.evidence(plane.of_complete_rows(plane.kernel(grid))))
    if (costs := model.rule.costs) is not None:
        # In logs, as posteriors can swing from 0 to 1 within one cell of the grid.
        risks = (costs - costs.min(axis=1, keepdims=True)).T @ softmax(merits)
        merits = -np.log(np.maximum(risks, TINY))
    merits = np.maximum(merits, -1 / TINY)
    second, best = np.partition(merits, -2, axis=0)[-2:]
    return merits - np.where(merits == best, second, best)
