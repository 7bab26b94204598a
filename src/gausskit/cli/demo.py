"""The demo command: two Gaussian classes with one covariance, fitted and drawn."""

import os
from argparse import Namespace

import numpy as np
from matplotlib.figure import Figure

from gausskit.cli import console
from gausskit.core.recipe import Recipe
from gausskit.io.batch import as_batch
from gausskit.io.output import replace_file
from gausskit.methods import parameters
from gausskit.methods.fitting import fit
from gausskit.present.plot import regions
from gausskit.stats.table import Table

_SIZES, _MEANS, _VARIANCES = (500, 300), np.array([[2.0, 3.0], [7.0, 8.0]]), np.array([1.0, 2.0])


def demo(options: Namespace) -> None:
    kind = os.path.splitext(options.output)[1][1:].lower() or "png"
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise ValueError(f"The format .{kind} is not supported. End the name in .png, .svg or .pdf.")
    y = np.repeat([0, 1], _SIZES)
    X = np.random.default_rng(0).normal(_MEANS[y], np.sqrt(_VARIANCES))
    fitted = fit(as_batch(X, y), Recipe())
    model = fitted.model

    figure = Figure(figsize=(6.4, 5.2), layout="constrained")
    ax = regions(fitted, X, y, ax=figure.add_subplot())
    ax.set(title="Gaussian discriminant analysis", xlabel="x1", ylabel="x2")
    with replace_file(options.output) as stream:
        figure.savefig(stream, format=kind, dpi=130)

    rows = {
        "phi = P(y = 1)": (model.priors[1], y.mean()),
        "mean of class 0": (model.moments.means[0], _MEANS[0]),
        "mean of class 1": (model.moments.means[1], _MEANS[1]),
        "shared covariance": (parameters.covariances(model)[0], np.diag(_VARIANCES)),
    }
    estimates, truths = ([str(np.round(value, 3).tolist()) for value in side] for side in zip(*rows.values()))
    ((w1, w2),), (b,) = parameters.linear_form(model)
    console.show(
        Table(
            f"{_SIZES[0]} points of class 0 and {_SIZES[1]} of class 1",
            {"parameter": list(rows), "fitted": estimates, "true": truths},
        ),
        f"The posteriors are equal on the line x2 = {-b / w2:.2f} - {w1 / w2:.2f} x1. Drew {options.output}.",
    )
