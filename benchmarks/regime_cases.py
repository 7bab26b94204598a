"""Robust fits, wild cells, gene panels, spectra and embeddings, each beside what its users now run."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import Case, Folder, scratch
from sklearn.covariance import MinCovDet
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NearestCentroid

import gausskit as gk

ROBUST_TARGET = 20
SLACK = 0.05
"""How far above a peer's an error may be, for the two to count as doing the same job."""

SCRIPT = """
import pandas as pd
from sklearn.covariance import MinCovDet
print(MinCovDet(random_state=0).fit(pd.read_csv("data.csv")).location_.max())
"""


def contaminated(n_rows: int, n_columns: int) -> Any:
    """A fifth of the rows come from elsewhere."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    X[: n_rows // 5] += 6
    return X


def genes(rng: Any, n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """Ten of the columns are of use."""
    y = np.arange(n_rows) % 2
    X = rng.normal(size=(n_rows, n_columns))
    X[:, :10] += 1.1 * y[:, None]
    return X, y


def spectra(rng: Any, n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """Each class has a faint band, under broad ones that are fifty times as strong."""
    axis = np.linspace(0, 1, n_columns)
    broad = np.exp(-(((axis - np.linspace(0, 1, 12)[:, None]) / 0.15) ** 2))
    faint = 0.02 * np.exp(-(((axis - np.array([[0.25], [0.5], [0.8]])) / 0.05) ** 2))
    y = np.arange(n_rows) % 3
    return rng.normal(size=(n_rows, 12)) @ broad + faint[y] + 0.002 * rng.normal(size=(n_rows, n_columns)), y


def embeddings(rng: Any, n_rows: int, n_columns: int) -> tuple[Any, Any]:
    y = np.arange(n_rows) % 50
    means = np.random.default_rng(0).normal(size=(50, n_columns))
    return 0.3 * means[y] + rng.normal(size=(n_rows, n_columns)), y


def with_codes(rng: Any, n_rows: int, n_columns: int) -> tuple[Any, Any]:
    """One cell in fifty is -9999."""
    X, y = genes(rng, n_rows, n_columns)
    return np.where(rng.random(X.shape) < 0.02, -9999, X), y


def shrunken_centroids() -> Any:
    return GridSearchCV(NearestCentroid(), {"shrink_threshold": [None, 0.25, 0.5, 1, 1.5, 2, 3]})


def shrunk_lda() -> Any:
    shrinkages = [1e-6, 1e-4, 0.01, 0.1, 0.5, 0.9]
    return GridSearchCV(LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": shrinkages})


def regimes() -> Iterator[Case]:
    for shape in (150, 4), (2000, 5), (20_000, 10), (5000, 40):
        X = contaminated(*shape)
        yield Case(
            f"Gaussian.fit(robust=True), {shape[0]:,} x {shape[1]}",
            partial(gk.Gaussian.fit, X, robust=True),
            {"MinCovDet": partial(MinCovDet(random_state=0).fit, X)},
            lambda ours, theirs: abs(ours.mean).max() < abs(theirs.location_).max() + 0.1,
            ROBUST_TARGET,
        )
    with scratch() as folder:
        yield _command(folder, contaminated(20_000, 10))
    for name, make, peer, shapes in (
        ("genes", genes, shrunken_centroids, [(100, 3000), (300, 20_000)]),
        ("spectra", spectra, shrunk_lda, [(120, 300), (600, 700)]),
        ("embeddings", embeddings, shrunk_lda, [(250, 384), (2000, 384)]),
    ):
        for shape in shapes:
            yield _tuned(name, make, peer(), *shape)
    for n_rows in 500, 20_000:
        yield from _wild(*with_codes(np.random.default_rng(0), n_rows, 12))


def _tuned(name: str, make: Any, peer: Any, n_rows: int, n_columns: int) -> Case:
    rng = np.random.default_rng(1)
    X, y = make(rng, n_rows, n_columns)
    new = make(rng, 500, n_columns)
    return Case(
        f"AutoGDA fit, {name}, {n_rows:,} x {n_columns:,}",
        partial(gk.AutoGDA().fit, X, y),
        {f"{type(peer.estimator).__name__}, grid search": partial(peer.fit, X, y)},
        lambda ours, theirs: ours.score(*new) > theirs.score(*new) - SLACK,
    )


def _wild(X: Any, y: Any) -> Iterator[Case]:
    name = f"2% of cells at -9999, {len(y):,} x {X.shape[1]}"
    yield Case(
        f"AutoGDA fit, {name}",
        partial(gk.AutoGDA().fit, X, y),
        {"forest, 5 folds": partial(cross_val_score, RandomForestClassifier(), X, y, n_jobs=-1)},
        lambda ours, theirs: ours.estimated_error_ < 1 - theirs.mean() + SLACK,
    )
    queries, truth = with_codes(np.random.default_rng(1), *X.shape)
    yield Case(
        f"AutoGDA predict, {name}",
        partial(gk.AutoGDA().fit(X, y).predict, queries),
        {"forest": partial(RandomForestClassifier(n_jobs=-1).fit(X, y).predict, queries)},
        lambda ours, theirs: np.mean(ours != truth) < np.mean(theirs != truth) + SLACK,
    )


def _command(folder: Folder, X: Any) -> Case:
    pd.DataFrame(X).add_prefix("x").to_csv(folder / "data.csv", index=False)
    return Case(
        f"gausskit describe --robust, {len(X):,} x {X.shape[1]}",
        folder.command("describe data.csv --robust --json"),
        {"MinCovDet script": folder.script(SCRIPT)},
        lambda ours, theirs: max(json.loads(ours)["mean"]) < float(theirs) + 0.1,
    )
