"""Tests of significance when cells are missing."""

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, with_gaps
from scipy import stats

import gausskit as gk

X, Y = blobs()


def test_each_variable_is_tested_on_its_own_values(tmp_path):
    holed = with_gaps(X, 0.3)
    holed[Y == 2, 0] = np.nan
    expected = [
        stats.f_oneway(*(v for k in range(3) if len(v := column[(Y == k) & ~np.isnan(column)]))).pvalue
        for column in holed.T
    ]
    frame = pd.DataFrame(holed, columns=list("abcd")).assign(y=Y)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for given in (holed, Y), (holed * 1e-60, Y), (tmp_path / "t.csv", "y"):
        close(np.log(gk.stats.f_tests(*given)["p"]), np.log(expected))
    means = gk.stats.class_means(frame, "y")
    for name, figure in ("n", "count"), ("mean", "mean"), ("sd", "std"):
        np.testing.assert_allclose(means[name], frame.groupby("y").agg(figure).T.to_numpy().ravel())


def test_a_category_is_tested_on_its_own_values():
    site = pd.Series(np.random.default_rng(0).choice(["p", "q", "r", None], len(Y)))
    frame = pd.DataFrame({"a": with_gaps(X, 0.5)[:, 0], "site": site})
    known = site.notna()
    close(gk.stats.f_tests(frame, Y)["p"][1], gk.stats.f_tests(frame[known][["site"]], Y[known])["p"][0])
    close(gk.stats.class_means(frame, Y)["mean"][3:6], pd.crosstab(Y, site, normalize="index")["p"])


def test_weights_are_rows():
    holed, weights = with_gaps(X, 0.15), np.arange(len(Y)) % 3
    for test in gk.stats.f_tests, gk.stats.wilks:
        close(test(holed, Y, weights)["F"], test(holed.repeat(weights, axis=0), Y.repeat(weights))["F"], 1e-5)


def test_a_few_incomplete_rows_are_left_out_as_in_r():
    holed = X.copy()
    holed[::20, 1] = np.nan
    found = gk.stats.wilks(holed, Y)
    complete = ~np.isnan(holed[:, 1])
    assert found.pvalue == pytest.approx(gk.stats.wilks(X[complete], Y[complete]).pvalue)
    assert "leaves out 7" in found.notes[0]


def test_many_incomplete_rows_give_ems_estimates_and_a_lower_count():
    holed = with_gaps(X, 0.2)
    model = gk.LDA().fit(holed, Y)
    between = np.cov(model.means_[Y].T, bias=True)
    found = gk.stats.wilks(holed, Y)
    close(found.statistic, np.linalg.det(model.covariance_) / np.linalg.det(model.covariance_ + between))
    count = found["df2"][-1] + 5  # Roy's has N - 1 - d
    assert (~np.isnan(holed).any(axis=1)).sum() < count < (~np.isnan(holed)).sum(axis=0).min()
    assert f"as {count:.0f} complete rows" in found.notes[0]


@pytest.mark.parametrize("kind", ["scattered", "in one class", "of a sum"])
def test_the_count_is_conservative(kind):
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    p_values = []
    for _ in range(80):
        X = rng.normal(size=(90, 3))
        if kind == "of a sum":
            X[:, 2] = X[:, 0] + X[:, 1] + 0.2 * X[:, 2]
        gaps = rng.random(X.shape) < (np.outer(y, [0.7, 0, 0]) if kind == "in one class" else 0.15)
        p_values.append(gk.stats.wilks(np.where(gaps, np.nan, X), y).pvalue)
    assert stats.kstest(p_values, "uniform", alternative="greater").pvalue > 0.05


def test_with_hardly_a_complete_row_the_useful_variables_are_still_found():
    y = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 20)) + np.outer(y, np.arange(20) < 3) * 1.5
    holed = with_gaps(X, 0.15)
    assert gk.stats.wilks(holed, y).pvalue < 1e-4
    assert sorted(gk.stats.stepwise(holed, y).selected[:3]) == [0, 1, 2]


def test_a_nearly_empty_column_is_left_out_of_the_joint_tests():
    sparse = np.where(np.arange(len(Y)) % 10 == 0, X[:, 0] ** 2, np.nan)
    padded = np.column_stack([sparse, X])
    found = gk.stats.wilks(padded, Y)
    assert found.pvalue == pytest.approx(gk.stats.wilks(X, Y).pvalue)
    assert found.notes == ("Leaves out column 0: too few values.",)
    assert list(gk.stats.structure(padded, Y)["variable"]) == [1, 2, 3, 4]
