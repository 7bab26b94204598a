"""The untuned model beside scikit-learn's general classifiers, on tables as they come.

    python benchmarks/tables.py FOLDER [SPLITS]

FOLDER holds CSV files, perhaps gzipped, whose last column is the class.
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
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import gausskit as gk


def prepared(make: Callable[[], Any]) -> Any:
    """A peer behind mean imputation, scaling and one-hot coding."""
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, make())


PEERS = {
    "Forest": partial(prepared, partial(RandomForestClassifier, random_state=0)),
    "Boosting": partial(prepared, partial(HistGradientBoostingClassifier, random_state=0)),
    "SVM": partial(prepared, partial(CalibratedClassifierCV, SVC(), ensemble=False)),
}


def losses(model: Any, X: Any, y: Any) -> list[float]:
    p = model.predict_proba(X)
    truth = model.classes_.searchsorted(y)
    return [
        np.mean(p.argmax(axis=1) != truth),
        -np.log(np.maximum(p[np.arange(len(y)), truth], 1e-15)).mean(),
    ]


def judge(path: Path, n_splits: int) -> Any:
    """The error and log-loss of AutoGDA, of its tuned GDA and of each peer; and AutoGDA's stated error."""
    table = pd.read_csv(path)
    y = table.pop(table.columns[-1]).to_numpy(str)
    found = []
    for train, test in StratifiedShuffleSplit(n_splits, train_size=len(y) // 2, random_state=0).split(y, y):
        ours, *peers = (make().fit(table.iloc[train], y[train]) for make in (gk.AutoGDA, *PEERS.values()))
        each = (losses(model, table.iloc[test], y[test]) for model in (ours, ours.best_estimator_, *peers))
        found.append([*np.ravel(list(each)), ours.estimated_error_])
    return np.mean(found, axis=0)


def main(folder: str, n_splits: str = "2") -> None:
    warnings.simplefilter("ignore")
    paths = sorted(Path(folder).glob("*.csv*"))
    found = {path.name.split(".")[0]: judge(path, int(n_splits)) for path in paths}
    found["**Mean**"] = means = np.mean(list(found.values()), axis=0)
    rows = [
        [name, *(f"{error:.3f} / {loss:.2f}" for error, loss in row[:-1].reshape(-1, 2)), f"{row[-1]:.3f}"]
        for name, row in found.items()
    ]
    print(markdown(["Error / log-loss", "AutoGDA", "Its GDA alone", *PEERS, "Stated error"], rows))
    error, log_loss = means[:2] / means[4:-1].reshape(-1, 2).min(axis=0)
    print(f"\nOf the best peer's mean: error {error:.3f}x, log-loss {log_loss:.3f}x.")


if __name__ == "__main__":
    main(*sys.argv[1:])
