"""Tuning, its error estimate, and typicality."""

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, with_gaps
from scipy import stats
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
X, Y = blobs()


def test_it_equals_a_gda_with_its_settings():
    for table in X, with_gaps(X):
        model = gk.AutoGDA(priors="equal", boundary="quadratic").fit(table, Y)
        again = gk.GDA(**model.best_params_, priors="equal").fit(table, Y)
        close(model.predict_proba(X), again.predict_proba(X), 1e-7)
        close(model.best_estimator_.predict_proba(X), model.predict_proba(X))
    search = pd.DataFrame(model.search_)
    assert {"pooling", "shrinkage", "target", "tails", "log_loss"} <= set(search) and len(search) > 100


def test_it_ignores_units_order_and_batching():
    expected, moved = gk.AutoGDA().fit(X, Y).predict_proba(X), (X + 100) * [1e-8, 1, 1e3, 1e8]
    close(gk.AutoGDA().fit(moved[::-1], Y[::-1]).predict_proba(moved), expected, 1e-6)
    close(gk.AutoGDA().partial_fit(X[:50], Y[:50]).partial_fit(X[50:], Y[50:]).predict_proba(X), expected)


def test_it_finds_the_structure_of_the_data():
    rng, y = np.random.default_rng(0), np.arange(6000) % 3
    noise = rng.normal(size=(6000, 6))
    assert gk.AutoGDA().fit(noise + y[:, None] / 2, y).pooling_ == 1
    assert gk.AutoGDA().fit(noise * (1 + y[:, None]), y).pooling_ < 0.1
    heavy = noise / np.sqrt(rng.chisquare(3, (6000, 1)) / 3) + y[:, None]
    assert gk.AutoGDA().fit(heavy, y).best_params_["tails"] < 10


def test_it_beats_shrunk_lda_on_digits():
    X, y = datasets.load_digits(return_X_y=True)
    ours = gk.AutoGDA().fit(X[::2], y[::2])
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(X[::2], y[::2])
    errors = [1 - model.score(X[1::2], y[1::2]) for model in (ours, theirs)]
    losses = [log_loss(y[1::2], model.predict_proba(X[1::2])) for model in (ours, theirs)]
    assert errors[0] < errors[1] / 2 and losses[0] < losses[1] / 2


def test_the_estimated_error_is_not_optimistic():
    gaps = []
    for seed in range(30):
        X, y = blobs((1000, 1000), 8, seed)
        model = gk.AutoGDA().fit(X[:80], y[:80])
        gaps.append(model.estimated_error_ - (1 - model.score(X[80:], y[80:])))
    assert abs(np.mean(gaps)) < 0.02


@pytest.mark.parametrize("d", [3, 300])
def test_noise_is_not_mistaken_for_signal(d):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    assert np.mean([gk.AutoGDA().fit(rng.normal(size=(60, d)), y).estimated_error_ for _ in range(10)]) > 0.42


def test_typicality_is_the_predictive_f_test():
    model, (n, d) = gk.QDA(unbiased=True).fit(X, Y), (np.bincount(Y), 4)
    ratios = model.mahalanobis(X * 2) ** 2 * n * (n - d) / ((n + 1) * (n - 1) * d)
    close(model.typicality(X * 2), stats.f(d, n - d).sf(ratios).max(axis=1))
    close(gk.QDA().fit(X, Y).typicality(X * 2), model.typicality(X * 2))


def test_tuned_typicality_is_calibrated_on_heavy_tails():
    rng, y = np.random.default_rng(0), np.arange(8000) % 2
    X = rng.standard_t(3, (8000, 5)) + 6 * y[:, None]
    model = gk.AutoGDA().fit(X[:3000], y[:3000])
    assert 0.035 < np.mean(model.typicality(X[3000:]) < 0.05) < 0.065
    assert (model.typicality(X[:100] + np.array([90, -90, 0, 0, 0])) < 0.01).all()


def test_repeats_and_weights_are_left_out_together():
    X, y = blobs((500, 500), 30)
    plain = gk.AutoGDA().fit(X[:60], y[:60])
    for model in gk.AutoGDA().fit(X[:60], y[:60], 3), gk.AutoGDA().fit(X[:60].repeat(3, 0), y[:60].repeat(3)):
        close(model.estimated_error_, plain.estimated_error_, 0.08)
        assert np.mean(model.typicality(X[60:]) < 0.05) < 0.12


def test_a_table_of_counts_is_left_out_a_case_at_a_time():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 2, np.repeat([0, 1], 4)
    model = gk.AutoGDA().fit(X, y, [700, 150, 100, 50, 50, 100, 150, 700])
    close(model.estimated_error_, 0.15, 0.01)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_typicality_is_calibrated_on_wide_data(missing):
    rng, y, alarms = np.random.default_rng(0), np.arange(240) % 2, []
    for seed in range(5):
        X = with_gaps(rng.normal(size=(240, 2000)), missing, seed)
        alarms.append(np.mean(gk.AutoGDA().fit(X[:40], y[:40]).typicality(X[40:]) < 0.05))
    assert np.mean(alarms) < 0.12


def test_many_classes_of_two_rows():
    rng, y = np.random.default_rng(0), np.arange(1000) % 100
    X = rng.normal(size=(100, 16))[y] + rng.normal(size=(1000, 16))
    model = gk.AutoGDA().fit(X[:200], y[:200])
    accuracy = model.score(X[200:], y[200:])
    assert accuracy > gk.LDA().fit(X[:200], y[:200]).score(X[200:], y[200:]) - 0.01
    assert model.estimated_error_ > 1 - accuracy - 0.03


def test_oversampling_beyond_the_scoring_sample_does_not_fool_it():
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(5000), rng.integers(5000, 5040, 5000)]
    assert gk.AutoGDA().fit(rng.normal(size=(5040, 20))[rows], rows >= 5000).estimated_error_ > 0.4


def test_classes_of_one_repeated_row():
    X, y = np.repeat([[0.0], [1.0]], 20, axis=0), np.repeat([0, 1], 20)
    model = gk.AutoGDA().fit(X, y)
    assert model.score(X, y) == 1 and model.estimated_error_ == 0
    assert "misclassify 0.0%" in str(gk.report(X, y))


@pytest.mark.parametrize("size", [1, 3])
def test_a_tiny_class_does_not_claim_every_stranger(make, size):
    model = make(shrinkage=0.1).fit(*blobs((40, 40, size)))
    assert model.typicality([[900, 0, -500, 0]]) < 1e-4 < model.typicality(model.means_[2:] + 0.5)
