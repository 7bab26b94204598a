"""The closed form against literal refits."""

import numpy as np
import pytest
from oracles import blobs, close, literal_fit, posteriors, target_of, with_gaps

import gausskit as gk

quiet = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


def refits(X, y, weights, tails=None, temperature=1.0, **settings):
    """Each row's posteriors without it, at the full data's priors and target."""
    owners = np.arange(len(y)).repeat(weights)
    priors = np.bincount(y, weights) / weights.sum()
    T = target_of(X[owners], y[owners], settings.get("target", "variance"), settings.get("unbiased", False))
    fits = (
        literal_fit(X[owners[owners != i]], y[owners[owners != i]], **settings, T=T) for i in range(len(y))
    )
    return np.vstack([posteriors(priors, *fit[1:], X[[i]], tails, temperature) for i, fit in enumerate(fits)])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pooling": 0, "unbiased": True},
        {"pooling": 0.4, "tails": 5, "temperature": 2},
        {"pooling": 0, "diagonal": True},
        {"pooling": 0.5, "diagonal": True, "shrinkage": 0.3, "target": "range"},
        {"pooling": 0.2, "shrinkage": 0.3, "unbiased": True},
    ],
)
def test_it_equals_refitting(settings, weighted):
    X, y = blobs((25, 20, 15))
    X[0] += 50
    weights = np.random.default_rng(0).integers(0, 4, len(y)) if weighted else np.ones(len(y), int)
    close(gk.leave_one_out(gk.GDA(**settings), X, y, weights), refits(X, y, weights, **settings), 1e-8)


@pytest.mark.parametrize("pooling", [0.3, 1])
def test_wide_data_equals_refitting(pooling):
    X, y = blobs((7, 6, 2), 140)
    settings = {"pooling": pooling, "shrinkage": 0.6, "temperature": 20}
    close(gk.leave_one_out(gk.GDA(**settings), X, y), refits(X, y, np.ones(15, int), **settings), 1e-8)


@quiet
@pytest.mark.parametrize("d", [30, 60, 400])
def test_noise_scores_no_better_than_chance(make, d):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    hits = [gk.leave_one_out(make(), rng.normal(size=(40, d)), y).argmax(axis=1) == y for _ in range(10)]
    assert 0.3 < np.mean(hits) < 0.58


@quiet
def test_classes_of_one_and_two_rows(make):
    X, y = blobs((30, 2, 1))
    p = gk.leave_one_out(make(), X, y)
    close(p.sum(axis=1), np.ones(33))
    assert p[y == 2, 2] == 0


@quiet
def test_a_row_that_alone_holds_up_a_column():
    X, y = blobs()
    padded = np.column_stack([X, np.arange(len(y)) == 0])
    expected = gk.LDA(priors=np.bincount(y) / len(y)).fit(X[1:], y[1:]).predict_proba(X[:1])
    close(gk.leave_one_out(gk.LDA(), padded, y)[:1], expected)


def test_missing_cells_come_close_to_refitting(make):
    X, y = blobs((90, 70))
    X, priors = with_gaps(X, 0.1), [9 / 16, 7 / 16]
    others = (np.arange(len(y)) != i for i in range(20))
    expected = np.vstack(
        [make(priors=priors).fit(X[rows], y[rows]).predict_proba(X[~rows]) for rows in others]
    )
    close(gk.leave_one_out(make(), X, y)[:20], expected, 0.02)


@quiet
@pytest.mark.parametrize(
    ("n", "d", "missing"), [(20, 5000, 0), (40, 2000, 0.2), (60, 300, 0.05), (60, 30, 0.3)]
)
def test_a_left_out_row_leaves_no_trace_of_its_label(n, d, missing):
    y, errors = np.arange(n) % 2, []
    for seed in range(5):
        X = with_gaps(np.random.default_rng(seed).normal(size=(n, d)), missing, seed + 99)
        errors.append(
            [
                np.mean(gk.leave_one_out(gk.LDA(), X, y).argmax(1) != y),
                gk.AutoGDA().fit(X, y).estimated_error_,
            ]
        )
    assert np.mean(errors, axis=0).min() > 0.42


@quiet
def test_very_wide_data_comes_close_to_refitting_the_target_too():
    y = np.arange(16) % 2
    X = np.random.default_rng(0).normal(size=(16, 3000)) + 0.15 * y[:, None]
    model = gk.LDA(shrinkage=0.8, priors="equal", temperature=30)
    others = (np.arange(16) != i for i in range(16))
    expected = np.vstack([model.fit(X[rows], y[rows]).predict_proba(X[~rows]) for rows in others])
    close(gk.leave_one_out(model, X, y), expected, 0.02)
