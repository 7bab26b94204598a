"""Changes to the data that must not change the answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import blobs, close, with_gaps

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
seeds = st.integers(0, 10**6)
full_models = st.builds(
    gk.GDA,
    pooling=st.sampled_from([0, 0.3, 1]),
    shrinkage=st.sampled_from([0, 0.2, "auto"]),
    target=st.sampled_from(["variance", "range"]),
    tails=st.sampled_from([None, 5]),
    unbiased=st.booleans(),
)
models = full_models | st.builds(gk.NaiveBayes) | st.builds(gk.GDA, diagonal=st.just(True))
shapes = st.sampled_from([((40, 30, 20), 4), ((30, 3, 1), 5), ((5, 4), 12), ((8, 6, 5), 150)])


def data(shape, seed):
    X, y = blobs(*shape, seed)
    rng = np.random.default_rng(seed)
    return X, y, X.mean(axis=0) + rng.normal(size=(20, X.shape[1])) / X.shape[1], rng


@given(models, shapes, seeds)
def test_units_and_shifts(model, shape, seed):
    X, y, queries, rng = data(shape, seed)
    units, shifts = 10 ** rng.uniform(-12, 12, X.shape[1]), rng.uniform(-1e4, 1e4, X.shape[1])
    expected = model.fit(X, y).predict_proba(queries)
    close(model.fit((X + shifts) * units, y).predict_proba((queries + shifts) * units), expected, 1e-7)


@given(models, shapes, seeds)
def test_row_and_column_order(model, shape, seed):
    X, y, queries, rng = data(shape, seed)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    expected = model.fit(X, y).predict_proba(queries)
    close(model.fit(X[rows][:, columns], y[rows]).predict_proba(queries[:, columns]), expected)


@given(models, shapes, seeds, st.integers(2, 9))
def test_batches_in_class_order(model, shape, seed, count):
    X, y, queries, _ = data(shape, seed)
    for rows in np.array_split(np.argsort(-y), count):
        model.partial_fit(X[rows], y[rows])
    close(model.predict_proba(queries), model.fit(X, y).predict_proba(queries))


@given(models, seeds, st.booleans())
def test_weights_are_repeats(model, seed, gaps):
    X, y, queries, rng = data(((60, 50), 3), seed)
    X, weights = with_gaps(X, 0.1 * gaps), rng.integers(0, 4, len(y))
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(queries)
    X[weights == 0] = 1e9
    close(model.fit(X, y, sample_weight=weights).predict_proba(queries), expected, 1e-7)


@given(full_models, seeds, st.sampled_from([np.float64, np.float32]))
def test_redundant_and_constant_columns(model, seed, dtype):
    X, y, queries, rng = data(((40, 30, 20), 4), seed)
    mixing = np.hstack([np.eye(4), rng.normal(size=(4, 2)), np.eye(4)[:, :1]])
    expected = model.fit(X, y).predict_proba(queries)
    model.fit(np.insert(X @ mixing, 2, 0.1, axis=1).astype(dtype), y)
    assert model.set_aside_ == {2: "constant", 5: "redundant", 6: "redundant", 7: "redundant"}
    close(model.predict_proba(np.insert(queries @ mixing, 2, 77, axis=1)), expected, 1e-5)


@given(st.sampled_from([gk.LDA, gk.QDA]), seeds)
def test_any_invertible_map(make, seed):
    X, y, queries, rng = data(((40, 30, 20), 4), seed)
    mixing = rng.normal(size=(4, 4))
    expected = make().fit(X, y).predict_proba(queries)
    close(make().fit(X @ mixing, y).predict_proba(queries @ mixing), expected, 1e-7)


def test_many_blocks_give_the_same_moments():
    for n_classes, d in (2, 2), (7, 16), (300, 8), (3, 150):
        X, y = blobs((1_500_000 // (d * n_classes),) * n_classes, d)
        moments = gk.Moments.of(X + 1e3, y)
        close(moments.means - 1e3, [X[y == k].mean(axis=0) for k in range(n_classes)])
        close(moments.scatter[-1] / moments.counts[-1], np.cov(X[y == n_classes - 1].T, bias=True))
