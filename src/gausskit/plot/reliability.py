"""The calibration plot, which checks a model's confidence."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.plot import style
from gausskit.plot.scored import scored_rows
from gausskit.types import Floats, Indices
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import Precision

_BINS = 10
_NEARLY_CERTAIN = 0.99
"""Tenths, and a bin of their own for the nearly certain rows, which are often most."""

_FEWEST_IN_A_BIN = 10
"""A bin with fewer rows means nothing, and joins its neighbour."""


def calibration(
    y: Any, posteriors: Any, classes: Any = None, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """How often the most probable class is right, against the probability that it was given.

    `posteriors` is (N, K), from new rows or `leave_one_out`, and `classes` names its columns if y lacks
    some. Bars are 95% intervals for independent rows. Points below the diagonal mean overconfidence.
    """
    _, codes, posteriors, weights = scored_rows(y, posteriors, classes, sample_weight)
    rows = Cases(np.arange(len(codes)), np.ones(len(codes)))
    return draw_calibration(posteriors, codes, weights, rows, ax)


def draw_calibration(
    posteriors: Floats, codes: Indices, weights: Floats, cases: Cases, ax: Axes | None = None
) -> Axes:
    """`codes` are the true classes' columns. Each bar comes from the spread of the cases in its bin."""
    confidence = posteriors.max(axis=1)
    mistakes = (posteriors.argmax(axis=1) != codes).astype(float)
    bins = _bins(confidence)
    points = []
    for index in np.flatnonzero(np.bincount(bins, weights)):
        own = np.flatnonzero((bins == index) & (weights > 0))
        error = float(np.average(mistakes[own], weights=weights[own]))
        least, most = Precision.of(mistakes[own], weights[own], cases.select(own)).interval(error)
        points.append((np.average(confidence[own], weights=weights[own]), 1 - error, 1 - most, 1 - least))
    stated, observed, low, high = np.reshape(points, (-1, 4)).T

    ax = style.canvas(ax)
    ink = style.colour(len(ax.containers))
    ax.axline((1, 1), slope=1, color=style.INK, linewidth=1)
    bars = np.abs(np.array([low, high]) - observed)
    ax.errorbar(stated, observed, bars, color=ink, marker="o", elinewidth=0.8)
    ax.set(xlabel="probability given to the likeliest class", ylabel="share of those that are right")
    return ax


def _bins(confidence: Floats) -> Indices:
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int) + (confidence > _NEARLY_CERTAIN)
    counts = np.bincount(bins)
    places = np.empty(len(counts), np.intp)
    n_full = held = 0
    for index, count in enumerate(counts.tolist()):
        places[index] = n_full
        held += count
        if held >= _FEWEST_IN_A_BIN:
            n_full += 1
            held = 0
    return places.clip(max=max(n_full - 1, 0))[bins]
