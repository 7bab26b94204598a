"""Distances, densities and tests beside their peers, and the calls that have no peer."""

import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Case, Work, classes
from library_cases import fitting, near, scoring
from matplotlib.figure import Figure
from scipy import special, stats
from sklearn.covariance import EmpiricalCovariance
from sklearn.feature_selection import f_classif

import gausskit as gk


def analysis() -> Iterator[Case]:
    X, y = classes(400_000, 24, 4)
    model, label = gk.QDA().fit(X, y), "400,000 x 24, 4 classes"
    laws = [stats.multivariate_normal(g.mean, g.cov) for g in model.gaussians_.values()]
    fits = [EmpiricalCovariance().fit(X[y == k]) for k in model.classes_]

    def evidence() -> Any:
        return special.logsumexp([law.logpdf(X) for law in laws], axis=0, b=model.priors_[:, None])

    def distances() -> Any:
        return np.sqrt([fit.mahalanobis(X) for fit in fits]).T

    yield Case(f"QDA score_samples, {label}", partial(model.score_samples, X), {"SciPy": evidence}, near)
    yield Case(f"QDA mahalanobis, {label}", partial(model.mahalanobis, X), {"scikit-learn": distances}, near)
    peer = {"f_classif": lambda: f_classif(X, y)[0]}
    yield Case(f"stats.f_tests, {label}", lambda: gk.stats.f_tests(X, y)["F"], peer, near)
    X, y = classes(40_000, 256, 500)
    yield fitting("LDA", X, y, "40,000 x 256, 500 classes")
    yield scoring("LDA", "predict", X, y, "40,000 x 256, 500 classes")


def unrivalled(n_rows: int, n_features: int) -> dict[str, Work]:
    X, y = classes(n_rows, n_features, 4)
    model, gaussian, holed = gk.AutoGDA().fit(X, y), gk.Gaussian.fit(X), X.copy()
    holed[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan

    def draw(plot: Any, *arguments: Any) -> None:
        plot(*arguments, ax=Figure().add_subplot()).figure.savefig(io.BytesIO())

    def save_and_load() -> None:
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "m.gk"))
            gk.load(Path(folder, "m.gk")).predict(X[:1])

    tests = ("wilks", "box_m", "canonical", "distances", "stepwise")
    return {
        "`Moments.of`": partial(gk.Moments.of, X, y),
        "`AutoGDA.fit`, quadratic": partial(gk.AutoGDA(boundary="quadratic").fit, X, y),
        "`AutoGDA.fit`": partial(gk.AutoGDA().fit, X, y),
        "`leave_one_out`, QDA": partial(gk.leave_one_out, gk.QDA(), X, y),
        "`typicality`": partial(model.typicality, X),
        "`predict_proba`, 5% missing": partial(model.predict_proba, holed),
        "`Gaussian.impute`, 5% missing": partial(gaussian.impute, holed),
        "`sample`": partial(model.sample, n_rows),
        "`save` and `load`": save_and_load,
        **{f"`stats.{name}`": partial(getattr(gk.stats, name), X, y) for name in tests},
        "`stats.mardia`": partial(gk.stats.mardia, X),
        "`stats.describe`": lambda: str(gk.stats.describe(X)),
        **{
            f"`plot.{name}`": partial(draw, getattr(gk.plot, name), model, X, y)
            for name in ("regions", "canonical", "qq")
        },
        "`report`": partial(gk.report, X, y),
    }
