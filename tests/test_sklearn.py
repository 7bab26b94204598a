"""scikit-learn's conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
ESTIMATORS = [
    gk.GDA(max_features=2, predictive=True),
    gk.GDA(pooling=0.5),
    gk.LDA(),
    gk.QDA(),
    gk.NaiveBayes(),
    gk.MDA(),
    gk.AutoGDA(),
    gk.AutoGDA(boundary="linear"),
]
X, Y = blobs()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_output_and_feature_name_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_in_a_pipeline_under_grid_search():
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler(), gk.GDA()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"gda__pooling": [0, 0.5, 1]}, scoring="neg_log_loss").fit(frame, Y)
    expected = gk.GDA(search.best_params_["gda__pooling"]).fit(X, Y)
    close(search.predict_proba(frame), expected.predict_proba(X))
    assert list(search.transform(frame).columns) == ["gda0", "gda1"]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_used_model_pickles(estimator):
    expected = estimator.fit(X, Y).typicality(X)
    assert np.array_equal(pickle.loads(pickle.dumps(estimator)).typicality(X), expected)
