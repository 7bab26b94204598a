"""Holding out whole groups, beside scikit-learn's cross-validation by group."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from harness import Case, Folder, classes, near, scratch
from library_cases import PEERS
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict

import gausskit as gk

SCRIPT = """
import pickle, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score
table, model = pd.read_csv("data.csv"), LinearDiscriminantAnalysis(solver="lsqr")
X = table.drop(columns=["y", "who"])
print(1 - cross_val_score(model, X, table.y, groups=table.who, cv=GroupKFold(5)).mean())
pickle.dump(model.fit(X, table.y), open("m.pkl", "wb"))
"""


def grouped(n_rows: int, n_features: int, n_classes: int, n_groups: int) -> tuple[Any, Any, Any]:
    """Each group has every class, and an offset of its own."""
    X, y = classes(n_rows, n_features, n_classes)
    rng = np.random.default_rng(1)
    who = rng.integers(n_groups, size=n_rows)
    return X + rng.normal(0, 0.5, (n_groups, n_features))[who], y, who


def groups() -> Iterator[Case]:
    for n_rows, n_features, n_groups, target in (10_000, 30, 100, 10), (600, 6, 20, 2), (200_000, 50, 40, 2):
        X, y, who = grouped(n_rows, n_features, 3, n_groups)
        refit = partial(
            cross_val_predict, X=X, y=y, groups=who, cv=LeaveOneGroupOut(), method="predict_proba"
        )
        for model in "LDA", "QDA":
            yield Case(
                f"{model} leave_one_out, {n_groups} groups of {n_rows:,} x {n_features}",
                partial(gk.leave_one_out, getattr(gk, model)(), X, y, groups=who),
                {name: partial(refit, make()) for name, make in PEERS[model].items() if name != "svd"},
                partial(near, tolerance=0.05),  # the peer refits the priors too
                target,
            )
    for n_rows, n_features, n_groups in (1000, 30, 40), (200_000, 50, 1000):
        yield _tuning(*grouped(n_rows, n_features, 3, n_groups))
    for n_rows in 1000, 1_000_000:
        with scratch() as folder:
            yield _command(folder, *grouped(n_rows, 20, 3, n_rows // 20))


def _tuning(X: Any, y: Any, who: Any) -> Case:
    search = GridSearchCV(PEERS["LDA"]["lsqr"](), {"shrinkage": np.linspace(0, 0.9, 10)}, cv=GroupKFold(5))
    return Case(
        f"Quadratic AutoGDA fit, {len(set(who)):,} groups of {len(y):,} x {X.shape[1]}",
        partial(gk.AutoGDA(boundary="quadratic").fit, X, y, groups=who),
        {"GridSearchCV": partial(search.fit, X, y, groups=who)},
        lambda ours, theirs: ours.estimated_error_ < 1 - theirs.best_score_ + 0.03,
    )


def _command(folder: Folder, X: Any, y: Any, who: Any) -> Case:
    table = pl.DataFrame(X.round(6)).with_columns(y=y, who="S" + pl.Series(who).cast(pl.String))
    table.write_csv(folder / "data.csv")
    line = "fit data.csv --target y --group who --model lda -o m.gk"
    return Case(
        f"gausskit fit --group, {len(y):,} x 20 CSV",
        folder.command(line),
        {"script": folder.script(SCRIPT)},
        lambda _, theirs: abs(gk.load(folder / "m.gk").estimated_error_ - float(theirs)) < 0.03,
    )
