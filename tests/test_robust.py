"""Robust fits, and the rows that they set aside."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from oracles import apart, close, with_gaps
from sklearn.covariance import MinCovDet
from sklearn.datasets import load_iris

import gausskit as gk

MIXING = np.eye(4) + np.random.default_rng(0).uniform(-0.4, 0.4, (4, 4))


def contaminated(n, share=0.2, d=4, seed=0):
    X = np.random.default_rng(seed).standard_normal((n, d))
    X[: round(share * n)] = 5 + X[: round(share * n)] / 2
    return X


def spoilt_classes(n=800):
    """A sixth of the first class lies beyond the second."""
    X, y = apart(n)
    X[: n // 6 : 2, :3] += 12
    return X, y


@pytest.mark.parametrize("d", [1, 2, 8])
def test_it_is_consistent_on_clean_rows(d):
    found = gk.Gaussian.fit(np.random.default_rng(d).standard_normal((60_000, d)), robust=True)
    close(found.cov, np.eye(d), 0.025)
    close(len(found.outliers) / 60_000, 0.01, 0.003)


@pytest.mark.parametrize(("n", "d"), [(20, 2), (50, 4), (100, 20)])
def test_few_clean_rows_are_not_taken_for_outliers(n, d):
    samples = np.random.default_rng(0).standard_normal((40, n, d))
    assert np.mean([len(gk.Gaussian.fit(X, robust=True).outliers) for X in samples]) < 0.02 * n


@pytest.mark.parametrize(("n", "d", "share"), [(300, 4, 0.2), (3000, 12, 0.2), (30_000, 4, 0.35)])
def test_rows_from_elsewhere_are_listed_and_have_no_say(n, d, share):
    X, bad = contaminated(n, share, d), round(share * n)
    found = gk.Gaussian.fit(X, robust=True)
    assert found.outliers[:bad].tolist() == list(range(bad)) and len(found.outliers) < bad + 0.025 * n
    close(found.mean, X[bad:].mean(axis=0), 0.04)
    close(found.cov, np.cov(X[bad:].T), 2.5 / n**0.5)


def test_it_agrees_with_scikit_learn():
    X = contaminated(1000, 0.1) @ MIXING
    ours, theirs = gk.Gaussian.fit(X, robust=True), MinCovDet(random_state=0).fit(X)
    close(ours.mean, theirs.location_, 0.03)
    close(ours.cov, theirs.covariance_, 0.1)


@pytest.mark.parametrize("n", [200, 3000])
def test_units_order_and_weights(n):
    X, rng = contaminated(n) @ MIXING, np.random.default_rng(1)
    expected = gk.Gaussian.fit(X, robust=True)
    units = np.array([1e-9, 1, 1e3, 1e9])
    close(gk.Gaussian.fit((X + 7) * units, robust=True).cov / np.outer(units, units), expected.cov)
    close(gk.Gaussian.fit(rng.permutation(X), robust=True).cov, expected.cov)
    weights = rng.integers(3, size=n)
    repeated = gk.Gaussian.fit(X.repeat(weights, axis=0), robust=True)
    close(gk.Gaussian.fit(X, weights, robust=True).mean, repeated.mean)


def test_gaps_copies_and_an_enormous_row():
    X = with_gaps(contaminated(2000), 0.15)
    X[-1] = 1e120
    found = gk.Gaussian.fit(X, robust=True)
    assert np.isin([*np.flatnonzero(np.isfinite(X[:400]).sum(axis=1) > 1), 1999], found.outliers).all()
    close(found.cov, np.eye(4), 0.15)
    X = contaminated(500)
    with_a_sum = gk.Gaussian.fit(np.column_stack([X, X[:, 0] + X[:, 1], np.ones(500)]), robust=True)
    close(with_a_sum.cov[:4, :4], gk.Gaussian.fit(X, robust=True).cov, 0.02)


def test_a_coarse_column_makes_no_outliers_and_hides_none():
    X, y = load_iris(return_X_y=True)
    X = np.column_stack([X, np.arange(150) % 5 == 0])
    X[7, 3] = 2
    assert gk.QDA(robust=True).fit(X, y).outliers_[0] == 7
    assert len(gk.QDA(robust=True).fit(X, y).outliers_) < 5


def test_classifiers(make):
    (X, y), new = spoilt_classes(), apart(4000, seed=1)
    model = make(robust=True).fit(X, y)
    assert model.score(*new) > 0.89 > make().fit(X, y).score(*new) + 0.03
    assert np.isin(np.arange(0, 133, 2), model.outliers_).all()
    kept = np.delete(np.arange(800), model.outliers_)
    close(model.means_, make().fit(X[kept], y[kept]).means_)
    assert not hasattr(make().fit(X, y), "outliers_")


def test_small_classes_borrow_the_pooled_shape_and_keep_half_their_rows():
    X, y = apart(300)
    y[:10], y[10:12], y[12] = 2, 3, 4
    X[:10] += 20
    X[0] -= 40
    model = gk.LDA(robust=True).fit(X, y)
    assert model.classes_.tolist() == [0, 1, 2, 3, 4] and model.outliers_[0] == 0
    close(model.means_[2], X[1:10].mean(axis=0))


def test_every_source_sets_the_same_rows_aside(cli):
    X, y = spoilt_classes()
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.resize(["a", "b", "c"], 800), y=y)
    frame[:300].to_csv("a.csv", index=False)
    frame[300:].to_csv("b.csv", index=False)
    expected = gk.QDA(robust=True).fit(frame, "y")
    out = cli("fit a.csv b.csv --target y --model qda --robust -o m.gk").out
    assert f"set aside {len(expected.outliers_)} rows, beginning with 1, 3, 5" in out
    for model in gk.load("m.gk"), gk.QDA(robust=True).fit(dd.from_pandas(frame, npartitions=3), "y"):
        assert model.robust and model.outliers_.tolist() == expected.outliers_.tolist()
        close(model.predict_proba(frame), expected.predict_proba(frame))
    # New rows would include such outliers, which no model gets right.
    close(gk.load("m.gk").estimated_error_, 1 - expected.score(frame, "y"), 0.02)


def test_held_out_rows_are_judged_by_robust_fits():
    X, y = spoilt_classes()
    wrong = gk.leave_one_out(gk.LDA(robust=True), X, y).argmax(axis=1) != y
    assert wrong[:133:2].all() and wrong[133:].mean() < 0.12


def test_describe(cli):
    X = contaminated(500)
    pd.DataFrame(X).add_prefix("x").to_csv("data.csv", index=False)
    outcome = cli("describe data.csv --robust --json")
    expected = gk.Gaussian.fit(X, robust=True)
    close(json.loads(outcome.out)["cov"], expected.cov)
    close(
        json.loads(outcome.out)["log_likelihood"], expected.logpdf(np.delete(X, expected.outliers, 0)).sum()
    )
    assert f"set aside {len(expected.outliers)} rows" in outcome.err


def test_what_it_cannot_do_is_refused(cli):
    X, y = apart(100)
    model = gk.LDA(robust=True).fit(X, y)
    for learner in model, gk.LDA(robust=True), gk.LDA().fit(X, y).set_params(robust=True):
        with pytest.raises(ValueError, match="all its rows at once"):
            learner.partial_fit(X, y)
    with pytest.raises(ValueError, match="5 columns of numbers needs 14 rows"):
        gk.LDA(robust=True).fit(X[:13], y[:13])
    with pytest.raises(ValueError, match="at most 1,000 columns"):
        gk.Gaussian.fit(np.ones((5, 1001)), robust=True)
    with pytest.raises(ValueError, match="robust must be True or False"):
        gk.LDA(robust="yes").fit(X, y)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("data.csv", index=False)
    assert "--model lda" in cli("fit data.csv --target y --robust -o m.gk", fail=True).err
    model.save("robust.gk")
    gk.LDA().fit(X, y).save("plain.gk")
    assert "differ in their kind" in cli("merge plain.gk robust.gk -o m.gk", fail=True).err
    cli("merge robust.gk robust.gk -o m.gk")
    close(gk.load("m.gk").covariance_, model.covariance_)
    assert not hasattr(gk.load("m.gk"), "outliers_")


def test_a_cluster_of_outliers_cannot_hide_from_the_report():
    X, y = apart(400)
    X[:40, 3:] += 9
    assert "lists 40 rows far from every class" in repr(gk.report(X, y))
