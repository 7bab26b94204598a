"""Gene panels and spectra: the untuned model and plain LDA, beside what scikit-learn offers for them.

    python benchmarks/wide.py FOLDER [SPLITS]

FOLDER holds CSV files whose last column is the class. Rows that share a `specimen` are never split up.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import markdown
from regime_cases import shrunken_centroids
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedShuffleSplit

import gausskit as gk

TRAINING_SHARE = 0.6
MODELS = {
    "AutoGDA": gk.AutoGDA,
    "LDA": gk.LDA,
    "scikit-learn's LDA": LinearDiscriminantAnalysis,
    "Shrunken centroids": shrunken_centroids,
    "Forest": lambda: RandomForestClassifier(random_state=0),
}


def judge(table: pd.DataFrame, n_splits: int) -> Any:
    """The test error of each model, and then AutoGDA's stated error."""
    y = table.pop(table.columns[-1]).to_numpy(str)
    specimens = table.pop("specimen").to_numpy() if "specimen" in table else np.arange(len(y))
    X = table.to_numpy(float)
    names, firsts = np.unique(specimens, return_index=True)
    splits = StratifiedShuffleSplit(n_splits, train_size=TRAINING_SHARE, random_state=1)
    found = []
    for chosen, _ in splits.split(names, y[firsts]):
        train = np.isin(specimens, names[chosen])
        models = [make().fit(X[train], y[train]) for make in MODELS.values()]
        found.append(
            [*(1 - model.score(X[~train], y[~train]) for model in models), models[0].estimated_error_]
        )
    return np.mean(found, axis=0)


def main(folder: str, n_splits: str = "20") -> None:
    warnings.simplefilter("ignore")
    results = {}
    for path in sorted(Path(folder).glob("*.csv")):
        table = pd.read_csv(path)
        n_columns = table.shape[1] - 1 - ("specimen" in table)
        results[f"{path.stem}, {len(table)} x {n_columns:,}"] = judge(table, int(n_splits))
    results["**Mean**"] = np.mean(list(results.values()), axis=0)
    rows = ([name, *(f"{value:.3f}" for value in values)] for name, values in results.items())
    print(markdown(["Error", *MODELS, "Stated error"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
