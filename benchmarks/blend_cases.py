"""AutoGDA and MDA beside a default random forest, whose cross-validation also gives a model its error."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import Case, Folder, classes, scratch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import gausskit as gk

SIZES = (400, 2000, 20_000)
SLACK = 0.03
"""How far above the forest's an error may be, for the two to count as doing the same job."""

SCRIPT = """
import pickle, pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
X = pd.read_csv("data.csv")
y = X.pop("y")
print(1 - cross_val_score(RandomForestClassifier(), X, y, n_jobs=-1).mean())
pickle.dump(RandomForestClassifier(n_jobs=-1).fit(X, y), open("m.pkl", "wb"))
"""


def lumpy(n_rows: int) -> tuple[Any, Any]:
    return make_classification(
        n_rows, 20, n_informative=8, n_classes=4, n_clusters_per_class=3, random_state=0
    )


def with_categories(n_rows: int) -> tuple[Any, Any]:
    """Four skewed numbers and four categories, which act on the class together."""
    rng = np.random.default_rng(0)
    numbers, levels = rng.lognormal(size=(n_rows, 4)), rng.integers(4, size=(n_rows, 4))
    score = (
        np.log(numbers[:, 0]) * (levels[:, 0] - 1.5) + (numbers[:, 1] > 1) + (levels[:, 1] == levels[:, 2])
    )
    table = pd.DataFrame(np.hstack([numbers, levels])).add_prefix("x")
    table[table.columns[4:]] = np.array(["ash", "elm", "oak", "yew"])[levels]
    return table, score + 0.5 * rng.normal(size=n_rows) > 0.75


KINDS = {
    "Gaussian classes, 30 columns": partial(classes, n_features=30, n_classes=3),
    "lumpy classes, 20 columns": lumpy,
    "4 numbers and 4 categories": with_categories,
}


def forest(X: Any, n_jobs: int) -> Any:
    model = RandomForestClassifier(n_jobs=n_jobs, random_state=0)
    if not isinstance(X, pd.DataFrame):
        return model
    coding = (OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number"))
    return make_pipeline(make_column_transformer(coding, remainder="passthrough"), model)


def blends() -> Iterator[Case]:
    for name, make in KINDS.items():
        for n_rows in SIZES:
            X, y = make(2 * n_rows)
            yield from _beside_a_forest(
                f"{n_rows:,} rows, {name}", X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]
            )
    for n_rows in SIZES[0], SIZES[-1]:
        yield _mixture(*lumpy(n_rows))
        with scratch() as folder:
            yield _command(folder, *lumpy(n_rows))


def _beside_a_forest(name: str, X: Any, y: Any, queries: Any, truth: Any) -> Iterator[Case]:
    yield Case(
        f"AutoGDA fit, {name}",
        partial(gk.AutoGDA().fit, X, y),
        {"forest, 5 folds": partial(cross_val_score, forest(X, 1), X, y, n_jobs=-1)},
        lambda ours, theirs: ours.estimated_error_ < 1 - theirs.mean() + SLACK,
    )

    def error(posteriors: Any) -> float:
        return np.mean(posteriors.argmax(axis=1) != truth)

    forests = {"forest": forest(X, 1), "forest, 2 jobs": forest(X, -1)}
    yield Case(
        f"AutoGDA predict_proba, {name}",
        partial(gk.AutoGDA().fit(X, y).predict_proba, queries),
        {peer: partial(model.fit(X, y).predict_proba, queries) for peer, model in forests.items()},
        lambda ours, theirs: error(ours) < error(theirs) + SLACK,
    )


def _mixture(X: Any, y: Any) -> Case:
    def one_for_each_class() -> list[Any]:
        return [GaussianMixture(3, random_state=0).fit(X[y == k]) for k in np.unique(y)]

    def as_accurate(ours: Any, theirs: list[Any]) -> bool:
        queries, truth = ours.sample(5000, rng=0)
        predicted = np.argmax([each.score_samples(queries) for each in theirs], axis=0)
        return ours.score(queries, truth) > np.mean(predicted == truth) - SLACK

    name = f"MDA fit, 3 subclasses, {len(y):,} x {X.shape[1]}"
    return Case(name, partial(gk.MDA(3).fit, X, y), {"GaussianMixture": one_for_each_class}, as_accurate)


def _command(folder: Folder, X: Any, y: Any) -> Case:
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "data.csv", index=False)
    return Case(
        f"gausskit fit, {len(y):,} rows of lumpy classes",
        folder.command("fit data.csv --target y -o m.gk"),
        {"forest script": folder.script(SCRIPT)},
        lambda _, theirs: gk.load(folder / "m.gk").estimated_error_ < float(theirs) + SLACK,
    )
