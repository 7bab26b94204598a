"""Plots that check a model: its tails, its mistakes, its confidence and its tuning."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from scipy.special import chdtri

from gausskit.core.labels import unite
from gausskit.core.messages import listing
from gausskit.core.types import Floats, Indices, Labels
from gausskit.estimation.gaussian import Gaussian
from gausskit.estimation.inputs import as_table
from gausskit.io.batch import as_labels
from gausskit.io.features import Schema
from gausskit.io.sources import schema_of
from gausskit.io.spelling import match_labels
from gausskit.present.plot import style
from gausskit.present.plot.marks import Drawn, fitted_of
from gausskit.stats.scorecard import wilson_interval

_QQ_ROWS = 2**20
_QQ_POINTS = 600
_MOST_NUMBERED = 30
_DIGITS_ACROSS = 55
_FEWEST_IN_A_BIN = 10


def qq(model: Any, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Squared Mahalanobis distances of the complete rows, against the quantiles of chi-square.

    `model` is a `Gaussian`, or a classifier with `y`, which measures each row from its own class.
    Gaussian rows follow the line; points that curve above it show heavy tails or outliers.
    """
    used: Indices
    if isinstance(model, Gaussian):
        size = len(model.mean)
        drawn = Drawn.of(
            as_table(X, size)[0], None, Schema(model.names, size, "this Gaussian"), None, _QQ_ROWS
        )
        distances, df, used = model.mahalanobis(drawn.values), model.rank, np.arange(size)
    else:
        fitted = fitted_of(model).model
        if y is None:
            raise ValueError("For a classifier, qq needs y: each row is measured from its own class.")
        drawn = Drawn.of(X, y, schema_of(fitted.moments), fitted.classes, _QQ_ROWS)
        df, used = len(fitted.space.kept), fitted.space.kept
        distances = fitted.mahalanobis(drawn.batch.rows)[np.arange(len(drawn.values)), drawn.batch.codes]
    squares = np.sort(distances[~np.isnan(drawn.values)[:, used].any(axis=1)]) ** 2
    if (n := len(squares)) == 0:
        raise ValueError("A Q-Q plot needs complete rows, and there are none.")
    # Evenly through the bulk, and then every one of the farthest rows.
    ranks = np.unique(
        np.r_[np.linspace(1, n, _QQ_POINTS), np.geomspace(1, n, _QQ_POINTS)].round().astype(int)
    )
    expected, ax = chdtri(df, (ranks - 0.5) / n), style.canvas(ax)
    ax.axline((expected.min(), expected.min()), slope=1, color=style.INK, linewidth=1)
    ax.scatter(expected, squares[n - ranks], s=12, color=style.colour(0), linewidths=0)
    ax.set(xlabel=f"chi-square quantile ({df} df)", ylabel="squared Mahalanobis distance")
    if n < drawn.n_rows:
        style.remark(ax, f"{n:,} of {drawn.n_rows:,} rows")
    return ax


def confusion(y: Any, predicted: Any, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """The rows of each true class given each prediction, shaded by their share of the true class."""
    (true_classes, truth), (predicted_classes, decisions) = as_labels(y), as_labels(predicted)
    if len(truth) != len(decisions):
        raise ValueError(f"There are {len(truth)} labels but {len(decisions)} predictions.")
    classes, (rows, columns) = unite([true_classes, predicted_classes])
    truth, decisions = rows[truth], columns[decisions]
    used = np.bincount(np.r_[truth, decisions], minlength=len(classes)) > 0
    style.refuse_crowd(size := int(used.sum()))
    places = used.cumsum() - 1
    counts = np.bincount(places[truth] * size + places[decisions], sample_weight, size**2).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    ax, labels = style.canvas(ax), [style.shown(label) for label in classes[used]]
    ax.pcolormesh(np.arange(size), np.arange(size), np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    look = style.as_typed(*labels) | {"fontsize": min(10, 220 / size)}
    tilted = {"rotation": 45, "ha": "right"} if size * max(map(len, labels)) > _DIGITS_ACROSS else {}
    ax.set_xticks(range(size), labels, **look, **tilted)
    ax.set_yticks(range(size), labels, **look)
    figures = counts.round(1)
    if size * len(f"{figures.max():.10g}") > _DIGITS_ACROSS:
        figures = (100 * shares).round()
        style.remark(ax, "% of each true class")
    for i, j in np.argwhere(figures > 0) if size <= _MOST_NUMBERED else ():
        ink = "white" if shares[i, j] > 0.35 else style.INK
        ax.text(
            j, i, f"{figures[i, j]:.10g}", ha="center", va="center", color=ink, fontsize=min(10, 160 / size)
        )
    ax.set(xlabel="predicted", ylabel="true", ylim=(size - 0.5, -0.5))
    return ax


def calibration(
    y: Any, posteriors: Any, classes: Any = None, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """How often the most probable class is right, against the probability that it was given.

    `posteriors` is (N, K), from new rows or `leave_one_out`, and `classes` names its columns if y lacks
    some. Bars are 95% intervals. Points below the diagonal mean overconfidence.
    """
    posteriors, (labels, codes) = np.asarray(posteriors, float), as_labels(y)
    present = np.bincount(codes, minlength=len(labels)) > 0
    columns: Labels = labels[present] if classes is None else np.asarray(classes)
    if posteriors.shape != (len(codes), len(columns)):
        raise ValueError(
            f"posteriors must be {len(codes)} x {len(columns)}; if y lacks a class, give classes."
        )
    if (unknown := present & ((positions := match_labels(labels, columns)) < 0)).any():
        raise ValueError(f"y has {listing('label', labels[unknown])}, which classes does not list.")
    weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, float)
    confidence, right = posteriors.max(axis=1), posteriors.argmax(axis=1) == positions[codes]
    bins = _bins(confidence)
    totals = np.array([np.bincount(bins, weights * part) for part in (1, weights, confidence, right)])
    mass, squares, stated, observed = totals[:, totals[0] > 0]
    low, high = wilson_interval(observed / mass, mass**2 / squares)

    ax = style.canvas(ax)
    ink = style.colour(len(ax.containers))
    ax.axline((1, 1), slope=1, color=style.INK, linewidth=1)
    bars = np.abs(np.array([low, high]) - observed / mass)
    ax.errorbar(stated / mass, observed / mass, bars, color=ink, marker="o", elinewidth=0.8)
    ax.set(xlabel="probability given to the likeliest class", ylabel="share of those that are right")
    return ax


def _bins(confidence: Floats) -> Indices:
    """Tenths, and a bin for above 0.99. A bin with too few rows to mean anything joins the next."""
    bins = np.minimum(confidence * 10, 9).astype(int) + (confidence > 0.99)
    joined, held = [0], 0
    for count in np.bincount(bins).tolist():
        held = 0 if held + count >= _FEWEST_IN_A_BIN else held + count
        joined.append(joined[-1] + (held == 0))
    return np.array(joined)[bins]


def tuning(model: Any, ax: Axes | None = None) -> Axes:
    """An `AutoGDA`'s leave-one-out log-loss over pooling and shrinkage, with its choice marked.

    Each cell has its best tails and temperature, at the chosen target. Blank cells are singular.
    """
    fitted = fitted_of(model)
    if fitted.tuning is None:
        raise ValueError("This model was not tuned. Give a fitted AutoGDA.")
    recipe, search = fitted.recipe, fitted.tuning.columns()
    poolings, shrinkages = np.unique(search["pooling"]), np.unique(search["shrinkage"])
    losses: Floats = search["log_loss"][search["target"] == recipe.target]
    losses = np.fmin.reduce(losses.reshape(len(poolings), len(shrinkages), -1), axis=2)

    ax, across, up = style.canvas(ax), np.arange(len(shrinkages)), np.arange(len(poolings))
    edges = (np.arange(len(axis) + 1) - 0.5 for axis in (across, up))
    cells = ax.pcolormesh(*edges, losses, cmap="viridis_r", norm=PowerNorm(0.4))  # detail near the best
    ax.figure.colorbar(cells, ax=ax, label="leave-one-out log-loss")
    choice = np.interp(float(recipe.shrinkage), shrinkages, across), np.interp(recipe.pooling, poolings, up)
    ax.scatter(*choice, marker="*", s=220, color="white", edgecolors=style.INK)
    ax.set_xticks(across, [f"{value:g}" for value in shrinkages], fontsize="small")
    ax.set_yticks(up, [f"{value:g}" for value in poolings], fontsize="small")
    ax.set(xlabel=f"shrinkage (towards the {recipe.target} target)", ylabel="pooling (0 is QDA, 1 is LDA)")
    return ax
