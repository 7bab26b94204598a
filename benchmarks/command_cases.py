"""Whole commands beside the scripts that users would otherwise write."""

import compileall
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Case, classes

import gausskit

GAUSSKIT = Path(sys.executable).with_name("gausskit")

FIT = """
import pickle, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
table = pd.read_csv("data.csv")
model = LinearDiscriminantAnalysis(solver="lsqr").fit(table.drop(columns="y"), table.y)
pickle.dump(model, open("m.pkl", "wb"))
"""
LOAD = """
import pickle, pandas as pd
model, table = pickle.load(open("m.pkl", "rb")), pd.read_csv("data.csv")
X = table.drop(columns="y")
"""
PREDICT = """
scores = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
scores.insert(0, "predicted", model.classes_[scores.to_numpy().argmax(axis=1)])
scores.to_csv("theirs.csv", index=False)
"""
EVALUATE = "print(model.score(X, table.y))"
DESCRIBE = """
import pandas as pd
from scipy import stats
X = pd.read_csv("data.csv").drop(columns="y")
intervals = stats.t.interval(0.95, len(X) - 1, X.mean(), X.sem())
print(X.cov(ddof=0).to_numpy().tolist())
"""


def write_table(path: Path, megabytes: float) -> None:
    """A CSV file of 20 features and 3 named classes."""
    n_rows = round(megabytes * 1e6 / 196)
    X, y = classes(min(n_rows, 200_000), 20, 3)
    frame = pl.DataFrame(X.round(6)).with_columns(y=pl.Series(["ash", "elm", "oak"]).gather(y))
    with path.open("wb") as file:
        for start in range(0, n_rows, len(frame)):
            frame[: n_rows - start].write_csv(file, include_header=start == 0)


def commands() -> Iterator[Case]:
    # As installing does, and as the scripts' libraries have had done.
    compileall.compile_dir(Path(gausskit.__file__).parent, quiet=1)
    for label, megabytes, target in ("200 rows", 0.0392, 2), ("300 MB CSV", 300, 4):
        with tempfile.TemporaryDirectory() as folder:
            write_table(Path(folder, "data.csv"), megabytes)
            yield from _cases(Path(folder), label, target)


def _cases(folder: Path, label: str, target: float) -> Iterator[Case]:
    run = partial(subprocess.check_output, cwd=folder, stderr=subprocess.DEVNULL)

    def case(line: str, script: str, agree: object, target: float) -> Case:
        ours, peer = partial(run, [GAUSSKIT, *line.split()]), partial(run, [sys.executable, "-c", script])
        return Case(f"gausskit {line.split()[0]}, {label}", ours, {"script": peer}, agree, target)

    def same_scores(*_: bytes) -> bool:
        ours, theirs = (pl.read_csv(folder / name, n_rows=1000)[:, 1:] for name in ("ours.csv", "theirs.csv"))
        return np.allclose(ours, theirs, atol=1e-6)

    def same_accuracy(ours: bytes, theirs: bytes) -> bool:
        return np.isclose(json.loads(ours)["accuracy"], float(theirs))

    def same_covariance(ours: bytes, theirs: bytes) -> bool:
        return np.allclose(json.loads(ours)["cov"], json.loads(theirs))

    # The next two cases check the models that the first one writes.
    yield case(
        "fit data.csv --target y --model lda -o m.gk", FIT, lambda *_: (folder / "m.gk").exists(), target
    )
    yield case("predict m.gk data.csv -o ours.csv", LOAD + PREDICT, same_scores, target)
    yield case("evaluate m.gk data.csv --json", LOAD + EVALUATE, same_accuracy, 2)
    yield case("describe data.csv --json", DESCRIBE, same_covariance, 2)
