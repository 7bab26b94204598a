"""What several plots are drawn from: a sample of the rows, class means, and ellipses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gausskit.data.batch import Batch
from gausskit.data.categories import Variables
from gausskit.data.names import chosen_columns
from gausskit.data.sample import Sample, merge_samples, sample_capacity
from gausskit.data.schema import Schema
from gausskit.data.spelling import match_labels
from gausskit.gaussian import Gaussian
from gausskit.io.points import as_table
from gausskit.io.sources import as_source
from gausskit.messages import listing
from gausskit.model.fitted import Fitted
from gausskit.plot import style
from gausskit.types import Floats, Indices, Labels, Names

MOST_POINTS = 4000
"""More would only hide each other, and swell an SVG file."""

MOST_BINNED = 100_000
"""Rows in a histogram, which are enough to make every bar steady."""

MASSES = (0.5, 0.9, 0.99)
ONE_MASS = (0.9,)
"""The probability inside each contour: the core, the bulk and the fringe; or, if crowded, the bulk alone."""

_LEAST_ROWS = 200
"""However wide the data. Fewer would not show the shape of a class."""

_INK_PER_POINT = 500
_POINT_SIZES = (5, 22)
"""Points shrink as the root of their number, from a size short of a blot to one that can just be seen."""

_OUTLINE_POINTS = 181
"""One for every two degrees, which looks smooth."""


class Drawn(NamedTuple):
    """The rows to draw, weighted to stand for all `n_rows`. Their codes refer to the model's classes."""

    batch: Batch
    n_rows: int

    @classmethod
    def of(cls, X: Any, y: Any, schema: Schema, classes: Labels | None, most: int = MOST_POINTS) -> Drawn:
        if isinstance(X, Drawn):
            return X
        capacity = sample_capacity(schema.n_features, _LEAST_ROWS, most)
        sample = as_source(X, y, None, schema).reduce(partial(Sample.of, capacity=capacity), merge_samples)
        batch = sample.batch()
        if y is not None and classes is not None:
            positions = match_labels(batch.classes, classes)
            if positions.min(initial=0) < 0:
                raise ValueError(
                    f"y has {listing('label', batch.classes[positions < 0])}, unknown to the model."
                )
            batch = replace(batch, classes=classes, codes=positions[batch.codes])
        return cls(batch, sample.offered)

    @classmethod
    def for_gaussian(cls, gaussian: Gaussian, X: Any, most: int) -> Drawn:
        table, _ = as_table(X, gaussian._schema.n_columns)
        return cls.of(table, None, gaussian._schema, None, most)

    @property
    def values(self) -> Floats:
        return self.batch.rows.view()

    def remark_on(self, ax: Axes) -> None:
        if len(self.batch.codes) < self.n_rows:
            style.remark(ax, f"{len(self.batch.codes):,} of {self.n_rows:,} rows")

    def scatter(self, ax: Axes, points: Floats) -> None:
        codes = self.batch.codes
        labelled = len(self.batch.classes) > 1
        size = float(np.clip(_INK_PER_POINT / np.sqrt(max(len(codes), 1)), *_POINT_SIZES))
        for k in np.unique(codes).tolist():
            look: Any = {"color": style.colour(k) if labelled else "#777777", "marker": style.marker(k)}
            ax.scatter(points[codes == k, 0], points[codes == k, 1], s=size, alpha=0.6, linewidths=0, **look)
        self.remark_on(ax)


def fitted_of(model: Any) -> Fitted:
    """What a classifier has learnt."""
    if not isinstance(model, Fitted) and not hasattr(type(model), "_fitted"):
        raise TypeError(f"This plot needs a fitted gausskit classifier, not {type(model).__name__}.")
    return model if isinstance(model, Fitted) else model._fitted


def shown_features(features: Sequence[Any] | None, names: Names, n_features: int, count: int) -> Indices:
    """Those that the user chose or, by default, the first numbers, and then a level of each category."""
    if features is not None:
        return chosen_columns(features, names, n_features)
    variables = Variables.of(names or range(n_features))
    numbers = np.delete(variables.firsts, list(variables.categories)).tolist()
    return np.array([*numbers, *(own[-1] for own in variables.categories.values())][:count])


def cross_means(ax: Axes, means: Floats) -> Any:
    return ax.scatter(
        means[:, 0], means[:, 1], marker="X", s=90, color=style.INK, edgecolors="white", zorder=4
    )


def name_means(ax: Axes, means: Floats, labels: Sequence[Any]) -> None:
    for (x, y), label in zip(means, labels, strict=True):
        look = style.OVERLAID | style.as_typed(label)
        ax.text(x, y, style.shown(label), color=style.INK, **look)


def outline(mean: Floats, cov: Floats, mass: float, tails: float | None = None) -> Floats:
    """Points on the density contour that holds this much of a 2-D Gaussian or Student-t."""
    surprise = -2 * np.log1p(-mass)
    radius = np.sqrt(surprise if tails is None else tails * np.expm1(surprise / tails))
    scale = np.sqrt(cov.diagonal())
    angles = np.linspace(0, 2 * np.pi, _OUTLINE_POINTS)
    lag = np.arccos(np.clip(cov[0, 1] / max(scale.prod(), np.finfo(float).tiny), -1, 1))
    return mean + radius * scale * np.cos(angles[:, None] + [lag / 2, -lag / 2])


def draw_outlines(
    ax: Axes, mean: Floats, cov: Floats, masses: Sequence[float], colour: str, tails: float | None = None
) -> None:
    """Density contours. If there are several, each is labelled with the probability inside it."""
    for mass in masses:
        points = outline(mean, cov, mass, tails)
        ax.plot(
            *points.T, color=colour, linewidth=1, scalex=ax.get_autoscalex_on(), scaley=ax.get_autoscaley_on()
        )
        if len(masses) > 1:
            x, y = points[points[:, 1].argmax()]
            ax.text(x, y, f"{100 * mass:g}%", color=colour, fontsize="x-small", **style.OVERLAID)
