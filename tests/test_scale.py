"""Memory: no copy of X, no needless square matrix, no N x K scores."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import blobs, close, literal_fit, posteriors
from scipy import sparse

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
RNG = np.random.default_rng(0)


def peak_mb(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def tall():
    return RNG.standard_normal((1_000_000, 40), np.float32), RNG.integers(0, 3, 1_000_000)


@pytest.mark.parametrize(
    "container",
    [
        np.asarray,
        np.asfortranarray,
        pd.DataFrame,
        lambda X: pd.DataFrame(dict(enumerate(X.T)), copy=False),
        pl.DataFrame,
    ],
)
def test_x_is_not_copied(tall, container):
    table, y = container(tall[0]), tall[1]
    assert peak_mb(lambda: gk.QDA().fit(table, y).predict(table)) < tall[0].nbytes / 2e6


@pytest.mark.parametrize("model", [gk.LDA(), gk.QDA(), gk.AutoGDA()], ids=repr)
def test_wide_data_forms_no_square_matrix(model):
    y = np.arange(200) % 4
    X = RNG.normal(size=(200, 20_000)) + RNG.normal(size=(4, 20_000))[y] / 3

    def work():
        assert model.fit(X[8:], y[8:]).score(X[:8], y[:8]) == 1
        assert model.transform(X).shape == (200, 3) and model.typicality(X[:8]).min() > 1e-6
        assert (gk.leave_one_out(model, X, y).argmax(axis=1) == y).mean() > 0.95

    assert peak_mb(work) < 300


@pytest.mark.parametrize(("pooling", "target"), [(1, "variance"), (0.3, "range"), (0, "variance")])
def test_the_wide_answer_is_exact(pooling, target):
    X, y = blobs((9, 8, 7), 200)
    model = gk.GDA(pooling, 0.3, target, temperature=30)
    expected = posteriors(*literal_fit(X, y, pooling, 0.3, target), X / 9, temperature=30)
    close(model.fit(X, y).predict_proba(X / 9), expected)


def test_a_thousand_classes_hold_no_table_of_scores():
    y = np.arange(60_000) % 1000
    X = RNG.normal(size=(1000, 64))[y] * 2 + RNG.normal(size=(60_000, 64))
    model = gk.LDA()
    assert peak_mb(lambda: model.fit(X, y).predict(X)) < 60  # the scores would take 480 MB
    assert model.score(X, y) > 0.99


def test_sparse_rows_are_densified_a_block_at_a_time():
    cells = RNG.integers(0, 200_000, 400_000), RNG.integers(0, 300, 400_000)
    X, y = sparse.csr_array((RNG.random(400_000), cells)), RNG.integers(0, 2, 200_000)
    assert peak_mb(lambda: gk.LDA().fit(X, y[: X.shape[0]]).predict(X)) < 100  # dense, it takes 480 MB


def test_one_row_updates_equal_one_fit():
    X, y = blobs((700, 600), 20)
    model = gk.QDA().fit(X[:100], y[:100])
    for i in range(100, len(y)):
        model.partial_fit(X[[i]], y[[i]])
    close(model.predict_proba(X), gk.QDA().fit(X, y).predict_proba(X))
