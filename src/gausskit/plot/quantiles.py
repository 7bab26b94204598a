"""The Q-Q plot, which checks a model's tails."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import chdtri

from gausskit.data.categories import is_indicator
from gausskit.data.rows import ArrayRows
from gausskit.features.indicators import OnlyCategories
from gausskit.gaussian import Gaussian
from gausskit.plot import style
from gausskit.plot.marks import Drawn, fitted_of
from gausskit.types import Indices

_MOST_ROWS = 2**20
"""Far more than are drawn, since the rare farthest rows are what the plot is for."""

_POINTS = 600
"""Evenly through the bulk, and as many again that reach every one of the farthest rows."""


def qq(model: Any, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Squared Mahalanobis distances of the complete rows, against the quantiles of chi-square.

    `model` is a `Gaussian`, or a classifier with `y`, which measures each row from its own class.
    Gaussian rows follow the line; points that curve above it show heavy tails or outliers. Categories
    are marginalised.
    """
    if isinstance(model, Gaussian):
        drawn = Drawn.for_gaussian(model, X, _MOST_ROWS)
        numbers = _numbers_among(np.arange(len(model.mean)), drawn)
        measured = model._marginal(numbers)
        distances = measured.mahalanobis(drawn.values[:, numbers])
        df = measured.rank
    else:
        fitted = fitted_of(model)
        if y is None:
            raise ValueError("For a classifier, qq needs y: each row is measured from its own class.")
        drawn = Drawn.of(X, y, fitted.schema, fitted.model.classes, _MOST_ROWS)
        numbers = _numbers_among(fitted.model.screening.kept, drawn)
        values = np.full_like(drawn.values, np.nan)
        values[:, numbers] = drawn.values[:, numbers]
        distances = fitted.model.mahalanobis(ArrayRows(values))[np.arange(len(values)), drawn.batch.codes]
        df = len(numbers)
    distances = distances[~np.isnan(drawn.values[:, numbers]).any(axis=1)]
    squares = np.sort(distances) ** 2
    if (n := len(squares)) == 0:
        raise ValueError("A Q-Q plot needs complete rows, and there are none.")
    ranks = np.unique(np.r_[np.linspace(1, n, _POINTS), np.geomspace(1, n, _POINTS)].round().astype(int))
    expected = chdtri(df, (ranks - 0.5) / n)

    ax = style.canvas(ax)
    ax.axline((expected.min(), expected.min()), slope=1, color=style.INK, linewidth=1)
    ax.scatter(expected, squares[n - ranks], s=12, color=style.colour(0), linewidths=0)
    ax.set(xlabel=f"chi-square quantile ({df} df)", ylabel="squared Mahalanobis distance")
    if n < drawn.n_rows:
        style.remark(ax, f"{n:,} of {drawn.n_rows:,} rows")
    return ax


def _numbers_among(columns: Indices, drawn: Drawn) -> Indices:
    rows = drawn.batch.rows
    if len(numbers := columns[~is_indicator(rows.names, rows.shape[1])[columns]]) == 0:
        raise OnlyCategories
    return numbers
