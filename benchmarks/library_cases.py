"""The Python interface beside scikit-learn, NumPy and SciPy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from harness import Case, classes, near
from scipy import sparse, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import gausskit as gk

PEERS = {
    "LDA": {
        solver: partial(LinearDiscriminantAnalysis, solver=solver) for solver in ("lsqr", "eigen", "svd")
    },
    "QDA": {solver: partial(QuadraticDiscriminantAnalysis, solver=solver) for solver in ("eigen", "svd")},
    "NaiveBayes": {"GaussianNB": GaussianNB},
}
CORE_SHAPES = [(2_000_000, 2, 2), (1_000_000, 16, 5), (200_000, 100, 10), (50_000, 512, 20)]
OTHER_SHAPES = [(20_000, 30, 3), (300_000, 7, 12), (60_000, 240, 2)]


def same_labels(ours: Any, theirs: Any) -> bool:
    return bool(np.mean(ours == theirs) > 0.995)


def size_of(X: Any, y: Any) -> str:
    return f"{X.shape[0]:,} x {X.shape[1]:,}, {len(np.unique(y)):,} classes"


def fitting(model: str, X: Any, y: Any, label: str, target: float = 2, **extra: Any) -> Case:
    """A fit, and one prediction to show that it is ready."""
    head = X[:1]

    def work(make: Any) -> Any:
        fitted = make().fit(X, y, **extra)
        fitted.predict(head)
        return fitted

    def agree(ours: Any, theirs: Any) -> bool:
        return near(ours.predict_proba(X[:200]), theirs.predict_proba(X[:200]))

    peers = {name: partial(work, make) for name, make in PEERS[model].items()}
    case = Case(f"{model} fit, {label}", partial(work, getattr(gk, model)), peers, agree, target)
    return with_floor(case, X, X.shape[1] + 1 if model != "NaiveBayes" else 3, 0)


def scoring(
    model: str, method: str, X: Any, y: Any, label: str, target: float = 2, queries: Any = None
) -> Case:
    """scikit-learn's solvers all score alike; svd is the one that centres its variates and decisions."""
    queries, (name, make) = (
        X if queries is None else queries,
        list(PEERS[model].items())[-(method in ("transform", "decision_function"))],
    )
    ours, theirs = (partial(getattr(m().fit(X, y), method), queries) for m in (getattr(gk, model), make))
    agree = {
        "predict": same_labels,
        "transform": lambda a, b: near(np.abs(a), np.abs(b), 0.05),
        "predict_log_proba": lambda a, b: near(np.exp(a), np.exp(b)),
    }.get(method, near)
    case = Case(f"{model} {method}, {label}", ours, {name: theirs}, agree, target)
    n_classes = len(np.unique(y))
    # QDA's predict screens in float32, whose flops cost half.
    per_class = {"LDA": 2, "NaiveBayes": 4, "QDA": (X.shape[1] + 1) / (2 if method == "predict" else 1)}[
        model
    ]
    return with_floor(case, queries, n_classes * per_class, 1 if method == "predict" else n_classes)


def with_floor(case: Case, X: Any, flops_per_cell: float, outputs_per_row: int) -> Case:
    if isinstance(X, np.ndarray) and X.nbytes > 3e7:
        case.flops, case.size = X.size * flops_per_cell, X.nbytes + 8 * len(X) * (outputs_per_row or 1)
    return case


def core() -> Iterator[Case]:
    for shape in CORE_SHAPES:
        X, y = classes(*shape)
        for model in PEERS:
            yield fitting(model, X, y, size_of(X, y), 3)
            yield scoring(model, "predict_proba", X, y, size_of(X, y))


def shapes() -> Iterator[Case]:
    for shape in OTHER_SHAPES:
        X, y = classes(*shape)
        for model in PEERS:
            yield fitting(model, X, y, size_of(X, y), 3)
            yield scoring(model, "predict_proba", X, y, size_of(X, y))
    X, y = classes(30_000, 400, 4)
    yield fitting("NaiveBayes", X, y, size_of(X, y), 3)
    for shape in [*CORE_SHAPES[:3], (20_000, 512, 8)]:
        X, y = classes(*shape)
        for model in PEERS:
            yield scoring(
                model, "predict", X, y, size_of(X, y), 6 if model == "QDA" and shape[1] >= 100 else 2
            )
    X, y = classes(400_000, 24, 4)
    for method in "predict_log_proba", "decision_function", "transform":
        yield scoring("LDA", method, X, y, size_of(X, y))


def small() -> Iterator[Case]:
    X, y = classes(600, 6, 3)
    frame = pd.DataFrame(X).add_prefix("x")
    for model in PEERS:
        yield fitting(model, X, y, size_of(X, y), 2.5)
        yield scoring(model, "predict", X, y, "one row", 4, X[:1])
        yield scoring(model, "predict_proba", X, y, size_of(X, y))
    yield fitting("LDA", frame, pd.Series(y).map("class {}".format), "600 x 6, pandas, text labels", 3)
    yield scoring("LDA", "predict", frame, y, "one row of pandas", 4, frame[:1])


def containers() -> Iterator[Case]:
    X, y = classes(400_000, 24, 4)
    text, columns = pd.Series(y).map("class {}".format), {f"x{j}": column for j, column in enumerate(X.T)}
    inputs = {
        "Fortran order": (np.asfortranarray(X), y, 2),
        "float32": (X.astype(np.float32), y, 3),
        "int16": ((X * 500).astype(np.int16), y, 2),
        "pandas, text labels": (pd.DataFrame(columns), text, 3),
        "polars, text labels": (pl.DataFrame(columns), pl.Series(text.tolist()), 2),
    }
    for label, (table, labels, target) in inputs.items():
        for model in PEERS:
            yield fitting(model, table, labels, f"400,000 x 24, {label}", target)
        yield scoring("LDA", "predict_proba", table, labels, f"400,000 x 24, {label}")
        yield scoring("QDA", "predict_proba", table, labels, f"400,000 x 24, {label}")
    yield fitting("NaiveBayes", X, y, "400,000 x 24, weights", sample_weight=1 + np.abs(X[:, 0]))
    thin = sparse.csr_array(X * (np.abs(X) > 2))
    yield Case(
        "LDA fit, 400,000 x 24, sparse",
        lambda: gk.LDA().fit(thin, y).means_,
        {"densified, lsqr": lambda: PEERS["LDA"]["lsqr"]().fit(thin.toarray(), y).means_},
        near,
    )


def gaussian() -> Iterator[Case]:
    for shape in (600, 6), (4_000_000, 2), (1_000_000, 20), (100_000, 200):
        yield from _gaussian_cases(classes(*shape, 1)[0])


def _gaussian_cases(X: Any) -> Iterator[Case]:
    fitted, label, exact = gk.Gaussian.fit(X), f"{len(X):,} x {X.shape[1]}", partial(near, tolerance=1e-8)
    frozen = stats.multivariate_normal(fitted.mean, fitted.cov)
    peer = {"numpy.cov": lambda: (X.mean(axis=0), np.cov(X, rowvar=False, bias=True))[1]}
    to_fit, to_score = (1, 1.5) if len(X) < 1000 else (2, 2)
    case = Case(f"Gaussian.fit, {label}", lambda: gk.Gaussian.fit(X).cov, peer, exact, to_fit)
    yield with_floor(case, X, X.shape[1], 0)
    peer = {"SciPy": lambda: frozen.logpdf(X)}
    case = Case(f"Gaussian logpdf, {label}", lambda: fitted.logpdf(X), peer, exact, to_score)
    yield with_floor(case, X, X.shape[1], 1)
    if len(X) == 1_000_000:
        peer = {"SciPy": lambda: frozen.rvs(len(X), np.random.default_rng(0))}
        yield Case(
            f"Gaussian sample, {label}",
            lambda: fitted.sample(len(X), 0),
            peer,
            lambda a, b: near(a.std(0), b.std(0)),
        )


def methods() -> Iterator[Case]:
    lsqr = PEERS["LDA"]["lsqr"]
    X, y = classes(600, 6, 3)
    for model in "LDA", "QDA":
        name, make = next(iter(PEERS[model].items()))
        peer = {name: partial(cross_val_predict, make(), X, y, cv=LeaveOneOut(), method="predict_proba")}
        yield Case(
            f"{model} leave_one_out, 600 x 6",
            partial(gk.leave_one_out, getattr(gk, model)(), X, y),
            peer,
            near,
            300,
        )

    def as_accurate(queries: Any, truth: Any, ours: Any, theirs: Any) -> bool:
        return ours.score(queries, truth) > theirs.score(queries, truth) - 0.02

    def contest(
        name: str, ours: Any, peers: dict[str, Any], X: Any, y: Any, n_rows: int, target: float
    ) -> Case:
        fits = {peer: partial(model.fit, X[:n_rows], y[:n_rows]) for peer, model in peers.items()}
        return Case(
            name,
            partial(ours.fit, X[:n_rows], y[:n_rows]),
            fits,
            partial(as_accurate, X[n_rows:], y[n_rows:]),
            target,
        )

    search = {"GridSearchCV": GridSearchCV(lsqr(), {"shrinkage": np.linspace(0, 0.9, 10)})}
    tuned = partial(gk.AutoGDA, boundary="quadratic")
    yield contest(
        "Quadratic AutoGDA fit, 10,000 x 50, 5 classes", tuned(), search, *classes(15_000, 50, 5), 10_000, 1
    )
    yield contest("Quadratic AutoGDA fit, 150 x 4, 3 classes", tuned(), search, *classes(5000, 4, 3), 150, 2)
    shrunk = {"lsqr": lsqr(shrinkage="auto")}
    yield contest(
        "Shrunk LDA fit, 200 x 5,000", gk.LDA(shrinkage="auto"), shrunk, *classes(3000, 5000, 4), 200, 20
    )
    X, y = classes(100_000, 50, 3)

    def in_batches(model: Any) -> Any:
        for start in range(0, len(y), 200):
            model.partial_fit(X[start : start + 200], y[start : start + 200], classes=[0, 1, 2])
        return model.predict_proba(X[:100])

    peer = {"GaussianNB": lambda: in_batches(GaussianNB())}
    yield Case(
        "NaiveBayes partial_fit, 500 batches of 200 x 50", lambda: in_batches(gk.NaiveBayes()), peer, near
    )
