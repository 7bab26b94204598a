"""Tables with categories, beside scikit-learn's OneHotEncoder and classifiers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from harness import Case, classes, near, scratch
from library_cases import PEERS
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import gausskit as gk

FIT = """
import pickle, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
table = pd.read_csv("data.csv")
encoder = OneHotEncoder(drop="first", sparse_output=False), [name for name in table if name[0] == "c"]
model = make_pipeline(make_column_transformer(encoder, remainder="passthrough"),
                      LinearDiscriminantAnalysis(solver="lsqr"))
pickle.dump(model.fit(table.drop(columns="y"), table.y), open("m.pkl", "wb"))
"""


def mixed(n_rows: int, n_numbers: int, n_categories: int, n_levels: int) -> tuple[pd.DataFrame, Any]:
    """Three classes, each of which favours one level of every category."""
    X, y = classes(n_rows, n_numbers, 3)
    rng = np.random.default_rng(1)
    names = pd.array([f"level {level}" for level in range(n_levels)], "str")
    columns = {
        f"c{j}": names.take(np.where(rng.random(n_rows) < 0.05, y, rng.integers(n_levels, size=n_rows)))
        for j in range(n_categories)
    }
    return pd.DataFrame(X).add_prefix("x").assign(**columns), y


def _encoding(make: Any, table: Any) -> Any:
    columns = [name for name in table.columns if name.startswith("c")]
    encoder = OneHotEncoder(drop="first", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, columns), remainder="passthrough"), make())


def _fitted(make: Any, table: Any, y: Any) -> Any:
    model = make().fit(table, y)
    model.predict(table[:1])
    return model


def _fitting(model: str, table: Any, y: Any, label: str, target: float = 2) -> Case:
    peers = {
        f"one-hot, {name}": partial(_fitted, partial(_encoding, make, table), table, y)
        for name, make in PEERS[model].items()
        if name != "svd"  # several times slower than the others here
    }

    def agree(ours: Any, theirs: Any) -> bool:
        return near(ours.predict_proba(table[:200]), theirs.predict_proba(table[:200]))

    return Case(f"{model} fit, {label}", partial(_fitted, getattr(gk, model), table, y), peers, agree, target)


def _scoring(table: Any, y: Any, queries: Any, label: str) -> Case:
    ours = gk.LDA().fit(table, y).predict_proba
    theirs = _encoding(PEERS["LDA"]["lsqr"], table).fit(table, y).predict_proba
    return Case(
        f"LDA predict_proba, {label}", partial(ours, queries), {"one-hot": partial(theirs, queries)}, near
    )


def categories() -> Iterator[Case]:
    table, y = mixed(1_000_000, 10, 10, 20)
    label = "1,000,000 x 10 numbers and 10 categories of 20"
    yield _fitting("LDA", table, y, f"{label}, pandas text", 5)
    yield _fitting(
        "LDA", table.astype({f"c{j}": "category" for j in range(10)}), y, f"{label}, categorical", 5
    )
    yield _fitting("LDA", pl.from_pandas(table), y, f"{label}, polars text", 5)
    yield _fitting("QDA", table, y, label)
    yield _scoring(table, y, table, label)
    with scratch() as folder:
        pl.from_pandas(table.round(6).assign(y=y)).write_csv(folder / "data.csv")
        ours = folder.command("fit data.csv --target y --model lda -o m.gk")
        peers = {"script": folder.script(FIT)}

        def agree(*_: bytes) -> bool:
            theirs = pd.read_pickle(folder / "m.pkl").predict_proba(table[:200])
            return near(gk.load(folder / "m.gk").predict_proba(table[:200]), theirs)

        yield Case(f"gausskit fit, {label}, CSV", ours, peers, agree)
    yield _fitting("LDA", *mixed(100_000, 5, 1, 800), "100,000 x 5 numbers and a category of 800")
    yield _fitting("LDA", *mixed(20_000, 1, 60, 4), "20,000 x 1 number and 60 categories of 4")
    table, y = mixed(600, 4, 3, 4)
    yield _fitting("LDA", table, y, "600 x 4 numbers and 3 categories of 4")
    yield _scoring(table, y, table[:1], "one row with 3 categories")
