"""Whole commands beside the scripts that users would otherwise write."""

import json
import pickle
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
from harness import Case, Folder, Work, classes, near, scratch
from sklearn.naive_bayes import GaussianNB

import gausskit as gk

FIT = """
import pickle, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
table = pd.{reading}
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
{more}
scores.to_csv("theirs.csv", index=False)
"""
VARIATES = "scores[['CV1', 'CV2']] = X.to_numpy() @ model.coef_[:2].T"
EVALUATE = "print(model.score(X, table.y))"
ROC = """
from matplotlib import pyplot
from sklearn.metrics import RocCurveDisplay
ax = pyplot.gca()
for label, chances in zip(model.classes_, model.predict_proba(X).T):
    RocCurveDisplay.from_predictions(table.y == label, chances, ax=ax)
pyplot.savefig("theirs.png")
"""
DESCRIBE = """
import json, pandas as pd
from scipy import stats
def described(X):
    intervals = stats.t.interval(0.95, len(X) - 1, X.mean(), X.sem())
    return X.cov(ddof=0).to_numpy().tolist()
table = pd.read_csv("data.csv")
"""
WHOLE = "print(described(table.drop(columns='y')))"
BY_GROUP = "print(json.dumps({y: described(own.drop(columns='y')) for y, own in table.groupby('y')}))"
SHOW = "import pickle; print(pickle.load(open('m.pkl', 'rb')).classes_)"
UPDATE = """
import pickle, pandas as pd
model, table = pickle.load(open("naive.pkl", "rb")), pd.read_csv("data.csv")
pickle.dump(model.partial_fit(table.drop(columns="y"), table.y), open("more.pkl", "wb"))
"""


def write_table(path: Path, megabytes: float) -> None:
    """A CSV file of 20 features and 3 named classes."""
    n_rows = round(megabytes * 1e6 / 196)
    X, y = classes(min(n_rows, 200_000), 20, 3)
    rng = np.random.default_rng(1)
    with path.open("wb") as file:
        for start in range(0, n_rows, len(y)):
            # Shuffled within each class and column, lest the rows be copies of earlier ones.
            for k in range(3):
                X[y == k] = rng.permuted(X[y == k], axis=0)
            frame = pl.DataFrame(X.round(6)).with_columns(y=pl.Series(["ash", "elm", "oak"]).gather(y))
            frame[: n_rows - start].write_csv(file, include_header=start == 0)


def commands() -> Iterator[Case]:
    for label, megabytes, target in ("200 rows", 0.0392, 2), ("300 MB CSV", 300, 4):
        with scratch() as folder:
            write_table(folder / "data.csv", megabytes)
            yield from _cases(folder, label, target)
    with scratch() as folder:
        write_table(folder / "data.csv", 40)
        yield from _formats(folder, pl.read_csv(folder / "data.csv"))


def _fitting(folder: Folder, name: str, reading: str, label: str) -> Case:
    def same_means(*_: bytes) -> bool:
        return near(
            gk.load(folder / "m.gk").means_, pickle.loads((folder / "m.pkl").read_bytes()).means_, 1e-9
        )

    ours = folder.command(f"fit {name} --target y --model lda -o m.gk")
    peer = folder.script(FIT.format(reading=f"{reading}({name!r})"))
    return Case(f"gausskit fit, {label}", ours, {"script": peer}, same_means)


def _cases(folder: Folder, label: str, target: float) -> Iterator[Case]:
    def case(name: str, line: str, script: str, agree: object) -> Case:
        return Case(
            f"gausskit {name}, {label}", folder.command(line), {"script": folder.script(script)}, agree
        )

    def same_scores(*_: bytes) -> bool:
        ours, theirs = (
            pl.read_csv(folder / name, n_rows=1000)[:, 1:4] for name in ("ours.csv", "theirs.csv")
        )
        return np.allclose(ours, theirs, atol=1e-6)

    def same_accuracy(ours: bytes, theirs: bytes) -> bool:
        return np.isclose(json.loads(ours)["accuracy"], float(theirs))

    def same_covariance(ours: bytes, theirs: bytes) -> bool:
        return np.allclose(json.loads(ours)["cov"], json.loads(theirs))

    def same_groups(ours: bytes, theirs: bytes) -> bool:
        return np.allclose(json.loads(ours)["groups"]["elm"]["cov"], json.loads(theirs)["elm"])

    def same_counts(*_: bytes) -> bool:
        return near(
            gk.load(folder / "more.gk").priors_, pickle.loads((folder / "more.pkl").read_bytes()).class_prior_
        )

    # The later cases use the models that the first one writes.
    yield replace(_fitting(folder, "data.csv", "read_csv", label), target=target)
    predict = "predict m.gk data.csv -o ours.csv"
    yield replace(case("predict", predict, LOAD + PREDICT.format(more=""), same_scores), target=target)
    yield case("predict --scores", f"{predict} --scores", LOAD + PREDICT.format(more=VARIATES), same_scores)
    evaluate = "evaluate m.gk data.csv --json"
    yield case("evaluate", evaluate, LOAD + EVALUATE, same_accuracy)
    yield case("evaluate --roc", f"{evaluate} --roc ours.png", LOAD + EVALUATE + ROC, same_accuracy)
    yield case("describe", "describe data.csv --json", DESCRIBE + WHOLE, same_covariance)
    yield case("describe --by", "describe data.csv --by y --json", DESCRIBE + BY_GROUP, same_groups)
    yield case("show", "show m.gk", SHOW, lambda ours, theirs: b"elm" in ours and b"elm" in theirs)

    head = pl.read_csv(folder / "data.csv", n_rows=200).to_pandas()
    gk.NaiveBayes().fit(head, "y").save(folder / "naive.gk")
    (folder / "naive.pkl").write_bytes(pickle.dumps(GaussianNB().fit(head.drop(columns="y"), head.y)))
    yield case("update", "update naive.gk data.csv -o more.gk", UPDATE, same_counts)


def _formats(folder: Folder, table: pl.DataFrame) -> Iterator[Case]:
    frame = table.to_pandas()
    table.write_parquet(folder / "data.parquet")
    frame.to_csv(folder / "data.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    frame[:10_000].to_excel(folder / "data.xlsx", index=False)
    frame.to_stata(folder / "data.dta", write_index=False, version=118)
    pyreadstat.write_sav(frame, folder / "data.sav")
    for ending, reading in {
        "parquet": "read_parquet",
        "csv.gz": "read_csv",
        "xlsx": "read_excel",
        "dta": "read_stata",
        "sav": "read_spss",
    }.items():
        yield _fitting(
            folder,
            f"data.{ending}",
            reading,
            f"{10_000 if ending == 'xlsx' else len(table):,} rows of .{ending}",
        )


def unrivalled_commands(folder: Folder, megabytes: float) -> dict[str, Work]:
    write_table(folder / "data.csv", megabytes)
    folder.command("fit data.csv --target y --model qda -o m.gk")()
    return {
        "`gausskit report --rows`": folder.command("report data.csv --target y -o r.html --rows r.csv"),
        "`gausskit predict --reject`": folder.command("predict m.gk data.csv --reject 0.05 -o out.csv"),
        "`gausskit merge`": folder.command("merge m.gk m.gk -o both.gk"),
        "`gausskit export`": folder.command("export m.gk -o m.onnx"),
    }
