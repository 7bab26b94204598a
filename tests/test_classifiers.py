"""The discriminant family against its formulae, scikit-learn and published figures."""

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, literal_fit, log_densities, posteriors
from scipy.special import logsumexp
from sklearn import datasets, discriminant_analysis, naive_bayes

import gausskit as gk

X, Y = blobs()
IRIS = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize("d", [1, 5, 70])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pooling": 0},
        {"pooling": 0, "diagonal": True},
        {"pooling": 1, "diagonal": True, "unbiased": True},
        {"pooling": 0.3, "shrinkage": 0.2, "unbiased": True},
        {"pooling": 0.1, "shrinkage": 0.5, "target": "range"},
        {"shrinkage": 1},
    ],
)
@pytest.mark.parametrize(("tails", "temperature"), [(None, 1.0), (None, 2.5), (4, 0.7)])
def test_every_setting_follows_its_formula(d, settings, tails, temperature):
    X, y = blobs((150, 120, 100), d)
    model = gk.GDA(**settings, tails=tails, temperature=temperature).fit(X, y)
    priors, means, covariances = literal_fit(X, y, **settings)
    expected = posteriors(priors, means, covariances, X, tails, temperature)
    close(model.predict_proba(X), expected)
    close(np.exp(model.predict_log_proba(X)), expected)
    assert (model.predict(X) == expected.argmax(axis=1)).all()
    close(model.score_samples(X), logsumexp(np.log(priors) + log_densities(means, covariances, X, tails), 1))
    close(np.broadcast_to(model.covariance_, covariances.shape), covariances)
    close(model.mahalanobis(X)[:, 1], model.gaussians_[1].mahalanobis(X))


def test_it_agrees_with_scikit_learn_where_that_is_right():
    X, y = datasets.load_wine(return_X_y=True)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    close(gk.LDA().fit(X, y).predict_proba(X), theirs.predict_proba(X), 1e-8)
    theirs = naive_bayes.GaussianNB(var_smoothing=0).fit(X, y)
    close(gk.NaiveBayes().fit(X, y).predict_proba(X), theirs.predict_proba(X))


def test_fishers_iris_gives_what_r_prints():
    model = gk.LDA(unbiased=True).fit(*IRIS)
    close(np.abs(model.scalings_[:, 0]), [0.8293776, 1.5344731, 2.2012117, 2.8104603], 1e-7)
    close(model.explained_variance_ratio_, [0.9912, 0.0088], 1e-4)
    assert list(np.flatnonzero(model.predict(IRIS[0]) != IRIS[1]) + 1) == [71, 84, 134]


def test_canonical_variates_are_centred_and_white():
    model = gk.QDA().fit(X, Y)
    variates = model.transform(X)
    close(variates, (X - X.mean(axis=0)) @ model.scalings_)
    close(literal_fit(variates, Y)[2][0], np.eye(2))
    assert (variates[Y == 0].mean(axis=0) < 0).all()
    close(gk.LDA().fit(X[:, ::-1] * -3, Y).transform(X[:, ::-1] * -3), variates)


def test_n_components_leaves_predictions_alone():
    model = gk.LDA(n_components=1).fit(X, Y)
    assert model.transform(X).shape == (len(X), 1)
    close(model.predict_proba(X), gk.LDA().fit(X, Y).predict_proba(X), 0)


@pytest.mark.parametrize("sizes", [(50, 30), (50, 30, 20, 20)])
def test_decision_function_is_the_linear_form(sizes):
    X, y = blobs(sizes)
    model = gk.LDA(temperature=2).fit(X + 5, y)
    close(model.decision_function(X), (X @ model.coef_.T + model.intercept_).squeeze())
    assert not hasattr(gk.QDA().fit(X, y), "coef_")


@pytest.mark.parametrize(
    "priors", [[0.7, 0.2, 0.1], {2: 0.1, 0: 0.7, 1: 0.2}, pd.Series({1: 0.2, 2: 0.1, 0: 0.7})]
)
def test_priors_never_change_a_covariance(priors):
    close(
        gk.LDA(priors=priors).fit(X, Y).predict_proba(X),
        posteriors([0.7, 0.2, 0.1], *literal_fit(X, Y)[1:], X),
    )


def test_costs_minimise_the_expected_cost(make):
    matrix = np.array([[0, 1, 1], [1, 0, 1], [9, 1, 0]])
    expected = (make().fit(X, Y).predict_proba(X) @ matrix).argmin(axis=1)
    assert (make(costs=matrix).fit(X, Y).predict(X) == expected).all()
    assert (make(costs={(2, 0): 9}).fit(X, Y).predict(X) == expected).all()


def test_ties_go_to_the_first_class():
    assert gk.LDA().fit([[-2], [-1], [1], [2]], list("bbaa")).predict([[0]]) == ["a"]


@pytest.mark.parametrize("tails", [None, 10])
def test_samples_come_from_the_model(tails):
    model = gk.QDA(tails=tails).fit(X, Y)
    again = gk.QDA().fit(*model.sample(300_000, rng=0))
    close(again.priors_, model.priors_, 0.01)
    close(again.means_, model.means_, 0.02)
    close(again.covariance_, model.covariance_ * (tails / (tails - 2) if tails else 1), 0.05)


@pytest.mark.parametrize("spread", [0, 1, 30])
def test_screened_labels_equal_the_float64_ones(spread):
    X, y = blobs((300,) * 6, 100)
    X += spread * np.random.default_rng(1).normal(size=(6, 100))[y]
    model = gk.QDA().fit(X, y)
    # Bisect pairs of rows down to the boundary between them, where float32 cannot tell.
    near, far = X[:300], X[300:600]
    for _ in range(30):
        middle = (near + far) / 2
        same = (model.predict_log_proba(middle).argmax(1) == y[:300])[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    queries = np.vstack([X, near, far, X[:50] * 1e30])
    assert (model.predict(queries) == model.predict_log_proba(queries).argmax(axis=1)).all()


def test_automatic_shrinkage_fades_with_more_rows():
    few, many = (gk.LDA(shrinkage="auto").fit(*blobs((n, n), 20)).shrinkage_ for n in (15, 5000))
    assert few > 0.5 and many < 0.05


@pytest.mark.parametrize(
    "settings",
    [
        {"pooling": 2},
        {"shrinkage": "oas"},
        {"target": "identity"},
        {"tails": 0},
        {"temperature": -1},
        {"priors": [0.5, 0.5]},
        {"priors": {0: 0.5, 1: 0.3, 7: 0.2}},
        {"costs": {(0, 7): 2}},
        {"n_components": 3},
    ],
)
def test_bad_parameters_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        gk.GDA(**settings).fit(X, Y)


@pytest.mark.parametrize("n_rows", [255, 300, 512, 1000, 5000])
@pytest.mark.parametrize("d", [24, 100])
def test_blocks_of_any_length_score_alike(make, d, n_rows):
    X, y = blobs((3000, 2000), d)
    model = make().fit(X, y)
    expected = posteriors(*literal_fit(X, y, model.pooling, diagonal=model.diagonal), X[:n_rows])
    close(model.predict_proba(X[:n_rows]), expected)
