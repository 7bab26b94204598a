"""Decision regions in the plane of two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gausskit.core.densities import Measures
from gausskit.core.distances import distance_kernel
from gausskit.core.factor import DenseFactor
from gausskit.core.messages import name_columns
from gausskit.core.model import Model, softmax
from gausskit.core.singular import RESOLUTION, is_resolved
from gausskit.core.types import Floats
from gausskit.estimation.inputs import find_columns
from gausskit.io.sources import schema_of
from gausskit.methods.parameters import covariances
from gausskit.present.plot import style
from gausskit.present.plot.marks import Drawn, draw_outlines, fitted_of, mark_means, outline

_GRID = 241


def regions(
    model: Any, X: Any = None, y: Any = None, features: Sequence[Any] = (0, 1), ax: Axes | None = None
) -> Axes:
    """A fitted classifier's decision regions, class means and density contours, over any rows given.

    `features` are two names or positions. Other features are marginalised, so the boundary is where the
    decision changes given these two alone. A contour holds the stated share of its class, or else 90%.
    """
    fitted = fitted_of(model).model
    moments, tails, classes = fitted.moments, fitted.recipe.tails, fitted.classes.tolist()
    style.refuse_crowd(len(classes))
    if moments.n_features < 2 or len(pair := find_columns(features, moments.names, moments.n_features)) != 2:
        raise ValueError("Decision regions need two features. For one, see plot.canonical.")
    means, matrices = moments.means[:, pair], covariances(fitted, pair)
    factor = DenseFactor.of(matrices)
    if not is_resolved(factor.whiteners, RESOLUTION * matrices.diagonal(axis1=1, axis2=2)).all():
        raise ValueError(f"One of {name_columns(moments.names, pair)} is constant, or a copy of the other.")
    matrices = np.broadcast_to(matrices, (len(means), 2, 2))

    ax, masses = style.canvas(ax), (0.5, 0.9, 0.99) if len(classes) <= 3 else (0.9,)
    extent = [outline(mean, matrix, masses[-1]) for mean, matrix in zip(means, matrices)]
    if X is not None:
        drawn = Drawn.of(X, y, schema_of(moments), fitted.classes)
        drawn.scatter(ax, drawn.values[:, pair])
        extent.append(drawn.values[:, pair])
    low, high = np.nanmin(np.vstack(extent), axis=0), np.nanmax(np.vstack(extent), axis=0)
    across, up = np.linspace(low - (high - low) / 20, high + (high - low) / 20, _GRID).T
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])

    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    measures = Measures(distance_kernel(means, factor)(grid), factor.log_det[:, None], 2)
    for k, lead in enumerate(_leads(fitted, measures).reshape(-1, _GRID, _GRID)):
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, np.inf], colors=[style.colour(k)], alpha=0.1, zorder=0)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors=[style.INK], linewidths=1.3 if len(classes) < 8 else 0.5)
        draw_outlines(ax, means[k], matrices[k], masses, style.colour(k), tails)
    crosses = mark_means(ax, means, classes)
    if crosses is not None:
        style.class_legend(
            ax, classes, (crosses, "fitted mean"), (Line2D([], [], color=style.INK), "boundary")
        )
    style.name_axes(ax, *(moments.names[j] if moments.names else f"x{j}" for j in pair))
    return ax


def _leads(model: Model, measures: Measures) -> Floats:
    """How far each class is ahead of the best of the others. It crosses zero smoothly at a boundary."""
    merits = model.weigh(measures.log_densities(model.recipe.tails), min(2 / len(model.space.kept), 1))
    if model.costs is not None:
        # In logs, as posteriors can swing from 0 to 1 within one cell of the grid.
        risks = (model.costs - model.costs.min(axis=1, keepdims=True)).T @ softmax(merits)
        merits = -np.log(np.maximum(risks, 1e-300))
    merits = np.maximum(merits, -1e300)
    second, best = np.partition(merits, -2, axis=0)[-2:]
    return merits - np.where(merits == best, second, best)
