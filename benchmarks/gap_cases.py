"""Missing cells, beside scikit-learn's imputers, which are approximate where gausskit is exact."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import Case, classes
from library_cases import PEERS, size_of
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import gausskit as gk

SLACK = 0.02
"""How far above a peer's an error may be, for the two to count as doing the same job."""


def holed(
    n_rows: int, n_features: int, n_classes: int, share: float, mixing: float = 0
) -> tuple[Any, Any, Any]:
    """Rows with gaps, their labels, and the whole rows. `mixing` correlates the columns, which slows EM."""
    X, y = classes(n_rows, n_features, n_classes)
    rng = np.random.default_rng(0)
    X = X @ (np.eye(n_features) + mixing * rng.normal(size=(n_features, n_features)))
    return np.where(rng.random(X.shape) < share, np.nan, X), y, X


def gaps() -> Iterator[Case]:
    for shape in (400_000, 20, 4, 0.06), (600, 6, 3, 0.06), (30_000, 100, 3, 0.1):
        for model in PEERS if shape[1] < 100 else ["QDA"]:
            yield _scoring(model, *holed(*shape, mixing=0.4 / shape[1] ** 0.5), shape[-1])
    yield _fitting(*holed(100_000, 30, 3, 0.1)[:2], "10% missing", 30)
    yield _fitting(*holed(20_000, 20, 3, 0.1, mixing=0.15)[:2], "10% missing, correlated", 2)
    yield _fitting(*holed(600, 6, 3, 0.1, mixing=0.15)[:2], "10% missing, correlated", 2)
    for n_rows in 600, 100_000:
        yield _imputing(*holed(n_rows, 12, 1, 0.1, mixing=0.15)[::2])
    X, y, _ = holed(5000, 12, 3, 0.1, mixing=0.15)
    yield Case(
        f"AutoGDA fit, {size_of(X, y)}, 10% missing",
        partial(gk.AutoGDA().fit, X, y),
        {"forest, 5 folds": partial(cross_val_score, RandomForestClassifier(), X, y, n_jobs=-1)},
        lambda ours, theirs: ours.estimated_error_ < 1 - theirs.mean() + SLACK,
    )


def _scoring(model: str, X: Any, y: Any, whole: Any, share: float) -> Case:
    ours = getattr(gk, model)().fit(whole, y)
    theirs = make_pipeline(SimpleImputer(), next(iter(PEERS[model].values()))()).fit(whole, y)
    return Case(
        f"{model} predict_proba, {size_of(X, y)}, {share:.0%} missing",
        partial(ours.predict_proba, X),
        {"SimpleImputer": partial(theirs.predict_proba, X)},
        lambda a, b: np.mean(a.argmax(axis=1) != y) < np.mean(b.argmax(axis=1) != y) + SLACK,
    )


def _fitting(X: Any, y: Any, label: str, target: float) -> Case:
    peer = make_pipeline(IterativeImputer(), PEERS["LDA"]["lsqr"]())
    return Case(
        f"LDA fit, {size_of(X, y)}, {label}",
        partial(gk.LDA().fit, X, y),
        {"IterativeImputer": partial(peer.fit, X, y)},
        lambda ours, theirs: ours.score(X, y) > theirs.score(X, y) - SLACK,
        target,
    )


def _imputing(X: Any, whole: Any) -> Case:
    return Case(
        f"Gaussian impute, {len(X):,} x {X.shape[1]}, 10% missing",
        partial(gk.Gaussian.fit(X).impute, X),
        {"IterativeImputer": partial(IterativeImputer().fit(X).transform, X)},
        lambda ours, theirs: np.std(ours - whole) < (1 + SLACK) * np.std(theirs - whole),
    )
