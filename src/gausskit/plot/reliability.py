"""The calibration plot, which checks a model's confidence."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.data.spelling import match_labels
from gausskit.io.targets import as_labels
from gausskit.messages import listing
from gausskit.plot import style
from gausskit.types import Floats, Indices, Labels
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import Precision

_BINS = 10
_NEARLY_CERTAIN = 0.99
"""Tenths, and a bin of their own for the nearly certain rows, which are often most."""

_FEWEST_IN_A_BIN = 10
"""A bin with fewer rows means nothing, and joins the next."""


def calibration(
    y: Any, posteriors: Any, classes: Any = None, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """How often the most probable class is right, against the probability that it was given.

    `posteriors` is (N, K), from new rows or `leave_one_out`, and `classes` names its columns if y lacks
    some. Bars are 95% intervals for independent rows. Points below the diagonal mean overconfidence.
    """
    posteriors = np.asarray(posteriors, float)
    labels, codes = as_labels(y)
    present = np.bincount(codes, minlength=len(labels)) > 0
    columns: Labels = labels[present] if classes is None else np.asarray(classes)
    if posteriors.shape != (len(codes), len(columns)):
        raise ValueError(
            f"posteriors must be {len(codes)} x {len(columns)}; if y lacks a class, give classes."
        )
    positions = match_labels(labels, columns)
    if (unknown := present & (positions < 0)).any():
        raise ValueError(f"y has {listing('label', labels[unknown])}, which classes does not list.")
    weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, float)
    rows = Cases(np.arange(len(codes)), np.ones(len(codes)))
    return draw_calibration(posteriors, positions[codes], weights, rows, ax)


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
    joined = [0]
    held = 0
    for count in np.bincount(bins).tolist():
        held = 0 if held + count >= _FEWEST_IN_A_BIN else held + count
        joined.append(joined[-1] + (held == 0))
    return np.array(joined)[bins]
