"""Decision regions in the plane of two features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gausskit.data.blockwise import map_blocks
from gausskit.data.rows import ArrayRows
from gausskit.features.feature_map import FeatureMap
from gausskit.linalg.blocks import TINY
from gausskit.linalg.factor import DenseFactor
from gausskit.linalg.rank import scatter_noise
from gausskit.linalg.softmax import softmax
from gausskit.messages import name_columns
from gausskit.model.blend import Blend
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.model.fitted import Fitted
from gausskit.model.mixture import Mixture
from gausskit.model.parameters import covariances
from gausskit.plot import style
from gausskit.plot.marks import (
    MASSES,
    ONE_MASS,
    Drawn,
    cross_means,
    draw_outlines,
    fitted_of,
    name_means,
    outline,
    shown_features,
)
from gausskit.types import Floats, Indices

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
    its class, or else 90%. A mixture has a mean and a contour for each subclass, and a blend, whose classes
    have no one shape, neither.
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
    clouds, owners = fitted.shapes
    means = clouds.moments.means[:, pair]
    matrices = covariances(clouds, pair)
    factor = DenseFactor.of(matrices)
    if not factor.has_full_rank(scatter_noise(0, matrices.diagonal(axis1=1, axis2=2))).all():
        raise ValueError(f"One of {name_columns(moments.names, pair)} is constant, or a copy of the other.")
    matrices = np.broadcast_to(matrices, (len(means), *matrices.shape[1:]))

    ax = style.canvas(ax)
    is_blend = isinstance(fitted.refinement, Blend)
    masses = MASSES if len(means) <= _FEW_CLASSES and not is_blend else ONE_MASS
    extent = [outline(mean, matrix, masses[-1]) for mean, matrix in zip(means, matrices, strict=True)]
    if is_blend:
        extent = [np.clip(np.vstack(extent), moments.low[pair], moments.high[pair])]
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
    evidence = _evidence(fitted, Ellipsoids(pair, means, factor), grid)
    leads = _leads(fitted.classifier.rule, evidence)
    line_width = 1.3 if style.has_own_colour(len(classes)) else 0.5
    for k, lead in enumerate(leads.reshape(-1, _GRID, _GRID)):
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, np.inf], colors=[style.colour(k)], alpha=0.1, zorder=0)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors=[style.INK], linewidths=line_width)
    keys = [(Line2D([], [], color=style.INK), "boundary")]
    if not is_blend:
        for k, mean, matrix in zip(owners.tolist(), means, matrices, strict=True):
            draw_outlines(ax, mean, matrix, masses, style.colour(k), clouds.recipe.tails)
    if not style.has_own_colour(len(classes)):
        name_means(ax, means, [classes[k] for k in owners])
    else:
        crosses = [] if is_blend else [(cross_means(ax, means), "fitted mean")]
        style.class_legend(ax, classes, fitted.class_order.tolist(), *crosses, *keys)
    style.name_axes(ax, *(moments.names[j] if moments.names else f"x{j}" for j in pair))
    return ax


def _evidence(fitted: Fitted, plane: Ellipsoids, grid: Floats) -> Evidence:
    """Given only the plane's two features."""
    if isinstance(fitted.refinement, Blend):
        rows = _Embedding(plane.columns, fitted.moments.n_features).over(ArrayRows(grid))
        densities = fitted.classifier.densities
        scores = np.empty((densities.n_classes, len(grid)))
        cells = densities.cells_per_row
        map_blocks(rows, densities.columns, cells, lambda block: densities.log_prob(block)[0], scores)
        return Evidence(scores)
    evidence = fitted.shapes.clouds.densities.evidence(plane.of_complete_rows(plane.kernel(grid)))
    return fitted.refinement.densities.mixed(evidence) if isinstance(fitted.refinement, Mixture) else evidence


@dataclass(frozen=True)
class _Embedding(FeatureMap):
    """Rows that lack all but some `columns`."""

    columns: Indices
    width: int

    def __call__(self, values: Floats) -> Floats:
        rows = np.full((len(values), self.width), np.nan)
        rows[:, self.columns] = values
        return rows

    def n_features(self, n_columns: int) -> int:
        return self.width


def _leads(rule: DecisionRule, evidence: Evidence) -> Floats:
    """How far each class is ahead of the best of the others. It crosses zero smoothly at a boundary."""
    merits = rule.scores(evidence)
    if (costs := rule.costs) is not None:
        # In logs, as posteriors can swing from 0 to 1 within one cell of the grid.
        risks = (costs - costs.min(axis=1, keepdims=True)).T @ softmax(merits)
        merits = -np.log(np.maximum(risks, TINY))
    merits = np.maximum(merits, -1 / TINY)
    second, best = np.partition(merits, -2, axis=0)[-2:]
    return merits - np.where(merits == best, second, best)
