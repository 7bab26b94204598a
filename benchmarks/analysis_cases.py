"""Distances, tests and plots beside what users would write, and the few calls that have no peer."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from harness import Case, Work, classes, near
from library_cases import PEERS, fitting, scoring, size_of
from matplotlib.figure import Figure
from scipy import linalg, special, stats
from sklearn.calibration import CalibrationDisplay
from sklearn.covariance import EmpiricalCovariance
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay

import gausskit as gk

SHAPES = [(600, 6, 3), (400_000, 24, 4)]


def analysis() -> Iterator[Case]:
    for shape in SHAPES:
        yield from _of_a_model(*classes(*shape))
        yield from _tests(*classes(*shape))
    X, y = classes(3000, 10, 3)
    yield Case(
        "stats.mardia, 3,000 x 10",
        lambda: gk.stats.mardia(X).statistic,
        {"NumPy": partial(_skewness, X)},
        near,
    )
    selector = SequentialFeatureSelector(PEERS["LDA"]["lsqr"](), tol=1e-3)
    yield Case(
        f"stats.stepwise, {size_of(X, y)}",
        lambda: set(gk.stats.stepwise(X, y).selected),
        {"SequentialFeatureSelector": lambda: set(selector.fit(X, y).get_support(indices=True))},
        set.__ge__,
    )
    X, y = classes(40_000, 256, 500)
    yield fitting("LDA", X, y, size_of(X, y))
    yield scoring("LDA", "predict", X, y, size_of(X, y))


def _of_a_model(X: Any, y: Any) -> Iterator[Case]:
    model = gk.QDA().fit(X, y)
    laws = [stats.multivariate_normal(g.mean, g.cov) for g in model.gaussians_.values()]
    fits = [EmpiricalCovariance().fit(X[y == k]) for k in model.classes_]

    def evidence() -> Any:
        return special.logsumexp([law.logpdf(X) for law in laws], axis=0, b=model.priors_[:, None])

    def squared_distances() -> Any:
        return np.array([fit.mahalanobis(X) for fit in fits]).T

    def draws() -> Any:
        rng = np.random.default_rng(0)
        counts = rng.multinomial(len(X), model.priors_)
        rows = [rng.multivariate_normal(law.mean, law.cov, n) for law, n in zip(laws, counts, strict=True)]
        return rng.permutation(np.vstack(rows))

    def case(name: str, ours: Work, peer: str, theirs: Work, agree: Any = near) -> Case:
        return Case(f"QDA {name}, {size_of(X, y)}", ours, {peer: theirs}, agree)

    yield case("score_samples", partial(model.score_samples, X), "SciPy", evidence)
    yield case(
        "mahalanobis", partial(model.mahalanobis, X), "scikit-learn", lambda: squared_distances() ** 0.5
    )
    yield case(
        "typicality",
        partial(model.typicality, X),
        "scikit-learn and chi-square",
        lambda: stats.chi2.sf(squared_distances().min(axis=1), X.shape[1]),
        partial(near, tolerance=0.05),
    )
    yield case(
        "sample",
        partial(model.sample, len(X), 0),
        "NumPy",
        draws,
        lambda a, b: near(a[0].std(), b.std(), 0.1),
    )


def _tests(X: Any, y: Any) -> Iterator[Case]:
    frame = pd.DataFrame(X)
    sizes = np.bincount(y)

    def scatters() -> Any:
        return np.array([np.cov(X[y == k], rowvar=False) * (n - 1) for k, n in enumerate(sizes)])

    def eigenvalues() -> Any:
        within = scatters().sum(axis=0)
        return linalg.eigvalsh(np.cov(X, rowvar=False) * (len(X) - 1) - within, within)[::-1]

    def box_m() -> float:
        own = scatters()
        pooled = np.linalg.slogdet(own.sum(axis=0) / (sizes - 1).sum())[1]
        return (sizes - 1) @ (pooled - np.linalg.slogdet(own / (sizes - 1)[:, None, None])[1])

    def distances() -> Any:
        precision = np.linalg.inv(scatters().sum(axis=0) / (sizes - 1).sum())
        means = [X[y == k].mean(axis=0) for k in range(len(sizes))]
        return np.sqrt([(a - b) @ precision @ (a - b) for a, b in combinations(means, 2)])

    def describe() -> Any:
        return frame.cov(), stats.t.interval(0.95, len(X) - 1, frame.mean(), frame.sem())[0]

    def class_means() -> Any:
        return frame.groupby(y).agg(["count", "mean", "std"])

    works: dict[str, tuple[Work, str, Work]] = {
        "Moments.of": (lambda: gk.Moments.of(X, y).scatter, "NumPy", scatters),
        "stats.f_tests": (lambda: gk.stats.f_tests(X, y)["F"], "f_classif", lambda: f_classif(X, y)[0]),
        "stats.wilks": (
            lambda: gk.stats.wilks(X, y).statistic,
            "NumPy",
            lambda: 1 / (1 + eigenvalues()).prod(),
        ),
        "stats.canonical": (
            lambda: gk.stats.canonical(X, y)["eigenvalue"][0],
            "NumPy",
            lambda: eigenvalues()[0],
        ),
        "stats.box_m": (lambda: gk.stats.box_m(X, y).statistic, "NumPy", box_m),
        "stats.distances": (lambda: gk.stats.distances(X, y)["distance"], "NumPy", distances),
        "stats.describe": (lambda: gk.stats.describe(X).means["lower"], "pandas", lambda: describe()[1]),
    }
    for name, (ours, peer, theirs) in works.items():
        yield Case(f"{name}, {size_of(X, y)}", ours, {peer: theirs}, near)
    yield Case(
        f"stats.class_means, {size_of(X, y)}",
        partial(gk.stats.class_means, X, y),
        {"pandas": class_means},
        lambda ours, theirs: near(ours["mean"][0], theirs[0, "mean"][0]),
    )


def _skewness(X: Any) -> float:
    offsets = X - X.mean(axis=0)
    products = offsets @ np.linalg.solve(offsets.T @ offsets / len(X), offsets.T)
    return np.mean(products * products * products)


def _drawn(plot: Any, *arguments: Any, **settings: Any) -> bytes:
    figure = Figure()
    plot(*arguments, ax=figure.add_subplot(), **settings)
    figure.savefig(picture := io.BytesIO())
    return picture.getvalue()


def plots() -> Iterator[Case]:
    """Both sides spend most of their time in matplotlib, so the target is only to be no slower."""
    for n_rows in 600, 400_000:
        X, y = classes(n_rows, 2, 2)
        ours = gk.QDA().fit(X, y)
        theirs = PEERS["QDA"]["eigen"]().fit(X, y)
        chances = ours.predict_proba(X)
        predicted = ours.predict(X)

        def regions(ax: Any, X: Any = X, y: Any = y, model: Any = theirs) -> None:
            DecisionBoundaryDisplay.from_estimator(model, X, ax=ax)
            ax.scatter(*X.T, c=y)

        for name, plot, peer in (
            ("regions", (ours, X, y), (regions,)),
            ("roc", (y, chances), (RocCurveDisplay.from_predictions, y, chances[:, 1])),
            ("calibration", (y, chances), (CalibrationDisplay.from_predictions, y, chances[:, 1])),
            ("confusion", (y, predicted), (ConfusionMatrixDisplay.from_predictions, y, predicted)),
        ):
            yield Case(
                f"plot.{name}, {n_rows:,} rows",
                partial(_drawn, getattr(gk.plot, name), *plot),
                {"scikit-learn": partial(_drawn, *peer)},
                lambda ours, theirs: ours[:4] == theirs[:4] == b"\x89PNG",
                1,
            )


def unrivalled(n_rows: int, n_features: int) -> dict[str, Work]:
    X, y = classes(n_rows, n_features, 4)
    model = gk.AutoGDA().fit(X, y)
    return {
        "`leave_one_out`, QDA": partial(gk.leave_one_out, gk.QDA(), X, y),
        "`stats.mardia`": partial(gk.stats.mardia, X),
        "`plot.canonical`": partial(_drawn, gk.plot.canonical, model, X, y),
        "`plot.qq`": partial(_drawn, gk.plot.qq, model, X, y),
        "`report`": partial(gk.report, X, y),
    }
