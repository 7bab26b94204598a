"""The demo command: two Gaussian classes with one covariance, fitted and drawn."""

from argparse import Namespace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.cli import console
from gausskit.cli.figures import save_figure
from gausskit.io.memory import as_batch
from gausskit.model import parameters
from gausskit.plot import regions
from gausskit.stats.table import Table
from gausskit.validation.catalogue import LDA

_SIZES = (500, 300)
_MEANS = np.array([[2.0, 3.0], [7.0, 8.0]])
_VARIANCES = np.array([1.0, 2.0])
"""Unequal classes, far enough apart to see the boundary, with ellipses that are not circles."""


def demo(options: Namespace) -> None:
    y = np.repeat([0, 1], _SIZES)
    X = np.random.default_rng(0).normal(_MEANS[y], np.sqrt(_VARIANCES))
    fitted = LDA.method.fit(as_batch(X, y))
    model = fitted.model

    def draw(ax: Axes) -> None:
        regions(fitted, X, y, ax=ax).set(title="Gaussian discriminant analysis", xlabel="x1", ylabel="x2")

    save_figure(options.output, draw)

    rows = {
        "phi = P(y = 1)": (model.rule.priors[1], y.mean()),
        "mean of class 0": (model.moments.means[0], _MEANS[0]),
        "mean of class 1": (model.moments.means[1], _MEANS[1]),
        "shared covariance": (parameters.covariances(model)[0], np.diag(_VARIANCES)),
    }
    estimates = [_shown(estimate) for estimate, _ in rows.values()]
    truths = [_shown(truth) for _, truth in rows.values()]
    slopes, intercepts = parameters.linear_form(model)
    w1, w2 = slopes[1] - slopes[0]
    b = intercepts[1] - intercepts[0]
    console.show(
        Table(
            f"{_SIZES[0]} points of class 0 and {_SIZES[1]} of class 1",
            {"parameter": list(rows), "fitted": estimates, "true": truths},
        ),
        f"The posteriors are equal on the line x2 = {-b / w2:.2f} - {w1 / w2:.2f} x1. Drew {options.output}.",
    )


def _shown(value: Any) -> str:
    return str(np.round(value, decimals=3).tolist())
