"""Test error and log-loss of one tuned Gaussian a class, beside simple peers, over repeated splits.

    python benchmarks/accuracy.py [FOLDER]

FOLDER holds CSV files whose last column is the class. Without it, scikit-learn's bundled sets are used.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import markdown
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gausskit as gk

GAUSSIAN_PEERS = {
    "LDA": LinearDiscriminantAnalysis,
    "Shrunk LDA": partial(LinearDiscriminantAnalysis, solver="lsqr", shrinkage="auto"),
    "Shrunk QDA": partial(QuadraticDiscriminantAnalysis, solver="eigen", shrinkage="auto", tol=0),
    "GaussianNB": GaussianNB,
}
MODELS = {
    "AutoGDA": partial(gk.AutoGDA, boundary="quadratic"),
    **GAUSSIAN_PEERS,
    "Logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)),
}
SPLITS = 20


def load(folder: str | None) -> dict[str, tuple[Any, Any]]:
    if folder is None:
        return {
            name: getattr(datasets, f"load_{name}")(return_X_y=True)
            for name in ("breast_cancer", "digits", "iris", "wine")
        }
    tables = {path.stem: pd.read_csv(path).dropna() for path in sorted(Path(folder).glob("*.csv"))}
    return {name: (t.iloc[:, :-1].to_numpy(float), t.iloc[:, -1].to_numpy(str)) for name, t in tables.items()}


def judge(make: Callable[[], Any], X: Any, y: Any, splits: list[Any]) -> Any:
    """Mean test error and log-loss; for AutoGDA, also its own estimate and its false alarms."""
    rows = []
    for train, test in splits:
        model = make().fit(X[train], y[train])
        p = model.predict_proba(X[test])[np.arange(len(test)), model.classes_.searchsorted(y[test])]
        rows.append([1 - model.score(X[test], y[test]), -np.log(np.maximum(p, 1e-15)).mean()])
        if isinstance(model, gk.AutoGDA):
            rows[-1] += [
                model._fitted.estimate.held_out_error,
                model.estimated_error_,
                np.mean(model.typicality(X[test]) < 0.05),
            ]
    return np.mean(rows, axis=0)


def halves(y: Any) -> list[Any]:
    return list(StratifiedShuffleSplit(SPLITS, train_size=min(len(y) // 2, 800), random_state=1).split(y, y))


def few_rows(y: Any, count: int) -> list[Any]:
    rng, members = np.random.default_rng(count), [np.flatnonzero(y == label) for label in np.unique(y)]
    trains = [
        np.concatenate([rng.choice(rows, count, replace=False) for rows in members])
        for _ in range(3 * SPLITS)
    ]
    return [(train, np.setdiff1d(np.arange(len(y)), train)) for train in trains]


def main(folder: str | None = None) -> None:
    warnings.simplefilter("ignore")
    sets = load(folder)
    found = {
        name: {m: judge(make, X, y, halves(y)) for m, make in MODELS.items()} for name, (X, y) in sets.items()
    }
    means = {m: np.mean([scores[m] for scores in found.values()], axis=0) for m in MODELS}
    rows = [
        [name, *(f"{s[0]:.3f} / {s[1]:.2f}" for s in scores.values())]
        for name, scores in (found | {"**Mean**": means}).items()
    ]
    print(markdown(["Error / log-loss", *MODELS], rows))

    error, log_loss, held_out, estimate, alarms = means["AutoGDA"]
    best_error, best_loss = np.min([means[m] for m in GAUSSIAN_PEERS], axis=0)
    each = [scores["AutoGDA"][4] for scores in found.values()]
    print(f"\nOf the best setting: error {error / best_error:.3f}x, log-loss {log_loss / best_loss:.3f}x.")
    print(f"Leave-one-out error {held_out:.3f}, corrected estimate {estimate:.3f}, test error {error:.3f}.")
    print(f"Typicality under 0.05: {alarms:.3f} of new rows ({min(each):.3f} to {max(each):.3f}).\n")

    rows = []
    for name in sorted({"digits", "sonar"} & set(sets)):
        for count in 5, 10, 20:
            splits = few_rows(sets[name][1], count)
            ours, *theirs = (
                judge(make, *sets[name], splits)[0] for make in (MODELS["AutoGDA"], *GAUSSIAN_PEERS.values())
            )
            rows.append([name, str(count), f"{ours:.3f}", f"{min(theirs):.3f}"])
    print(markdown(["Data", "Rows in each class", "AutoGDA's error", "Best scikit-learn setting"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
