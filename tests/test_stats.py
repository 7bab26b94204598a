"""Tests and tables, against what R and SPSS print for iris, literal formulae and simulation."""

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, literal_fit
from scipy import stats
from sklearn.datasets import load_iris, load_wine

import gausskit as gk

IRIS = load_iris(return_X_y=True)
X, Y = blobs()


def relative(actual, expected, tolerance=1e-6):
    np.testing.assert_allclose(actual, expected, rtol=tolerance)


def literal_lambda(X, y):
    return np.linalg.det(literal_fit(X, y)[2][0]) / np.linalg.det(np.atleast_2d(np.cov(X.T, bias=True)))


@pytest.mark.parametrize("units", [1, [1e-100, 1e100, 1, 1e-3]])
def test_iris(units):
    X, y = IRIS[0] * units, IRIS[1]
    manova, box, table = gk.stats.wilks(X, y), gk.stats.box_m(X, y), gk.stats.canonical(X, y)
    relative(manova["statistic"], [0.02343863, 1.191899, 32.47732, 32.19193])
    relative(manova["F"], [199.1453, 53.46649, 580.5321, 1166.957])
    relative(manova["p"], [1.365006e-112, 9.742163e-53, 6.436176e-172, 3.787298e-109])
    relative([box.statistic, *box["value"], box["df2"][0]], [146.6632, 7.045, 140.943, 77566.75], 1e-4)
    relative(table["eigenvalue"], [32.19193, 0.285391])
    relative([*table["chi-square"], *table["correlation"]], [546.115, 36.530, 0.98482, 0.47120], 1e-4)
    close(gk.stats.coefficients(X, y)["CV1"], [-0.427, -0.521, 0.947, 0.575], 1e-3)


def test_tables_match_their_definitions():
    relative(gk.stats.f_tests(X, Y)["p"], stats.f_oneway(*(X[Y == k] for k in range(3))).pvalue)
    model = gk.LDA(unbiased=True).fit(X, Y)
    within = X - model.means_[Y]
    close(gk.stats.structure(X, Y)["CV2"], np.corrcoef(within.T, within @ model.scalings_[:, 1])[-1, :-1])
    close(gk.stats.distances(X, Y)["distance"], model.mahalanobis(model.means_)[np.triu_indices(3, 1)])
    two = X[Y < 2], Y[Y < 2]
    relative(gk.stats.distances(*two)["p"], gk.stats.wilks(*two).pvalue)


@pytest.mark.parametrize("shape", [(300, 3), (40, 8)])
def test_mardia_equals_the_sum_over_pairs(shape):
    rows = np.random.default_rng(0).exponential(size=shape)
    centred = rows - rows.mean(axis=0)
    dots = centred @ np.linalg.solve(np.cov(rows.T, bias=True), centred.T)
    result = gk.stats.mardia(rows)
    relative(result["b"], [np.mean(dots**3), np.mean(dots.diagonal() ** 2)])
    relative(gk.stats.mardia(np.column_stack([rows, rows.sum(axis=1)]))["value"], result["value"])
    assert result.pvalue < 0.001


@pytest.mark.parametrize("name", ["wilks", "box_m", "mardia"])
def test_false_alarms_come_at_the_stated_rate(name):
    rng, labels = np.random.default_rng(0), [] if name == "mardia" else [np.arange(45) % 3]
    p = np.array([getattr(gk.stats, name)(rng.normal(size=(45, 3)), *labels).pvalue for _ in range(1200)])
    assert 0.033 < np.mean(p < 0.05) < 0.067


def test_weights_moments_and_incomplete_rows():
    weights = np.arange(len(Y)) % 3
    repeated = X.repeat(weights, axis=0), Y.repeat(weights)
    holed = np.where(weights[:, None] == 0, np.nan, X)
    for test in gk.stats.wilks, gk.stats.box_m:
        relative(test(X, Y, weights).pvalue, test(*repeated).pvalue)
        relative(test(gk.Moments.of(X, Y)).pvalue, test(X, Y).pvalue)
        relative(test(holed, Y).pvalue, test(X[weights > 0], Y[weights > 0]).pvalue)
        assert "leaves out 44" in str(test(holed, Y))
    relative(gk.stats.mardia(X, weights).pvalue, gk.stats.mardia(repeated[0]).pvalue)


def test_stepwise_makes_the_greedy_choice_at_each_step():
    X, y = load_wine(return_X_y=True)
    steps, chosen = gk.stats.stepwise(X, y), []
    for variable, lambda_ in zip(steps["variable"], steps["Wilks"], strict=True):
        options = {j: literal_lambda(X[:, [*chosen, j]], y) for j in range(13) if j not in chosen}
        assert variable == min(options, key=options.get)
        relative(lambda_, options[variable])
        chosen.append(variable)
    assert steps.selected == chosen and 5 < len(chosen) < 13


def test_stepwise_drops_a_variable_that_later_ones_replace():
    rng, y = np.random.default_rng(1), np.arange(600) % 2
    causes = rng.normal(size=(600, 2)) + y[:, None]
    X = np.column_stack([causes.sum(axis=1) + rng.normal(0, 0.8, 600), causes])
    steps = gk.stats.stepwise(X, y)
    assert list(steps["step"]) == ["entered"] * 3 + ["removed"] and sorted(steps.selected) == [1, 2]
    relative(steps["Wilks"][-1], literal_lambda(causes, y))


def test_wide_data_gets_what_applies_and_a_reason_for_the_rest():
    X, y = blobs((15, 15), 3000)
    X[:, 77] += 9 * y
    assert gk.stats.f_tests(X, y)["F"].argmax() == gk.stats.stepwise(X, y, enter=30).selected[0] == 77
    with pytest.raises(ValueError, match="too few"):
        gk.stats.wilks(X, y)


def test_degenerate_data_is_set_aside_or_named():
    padded = gk.stats.wilks(np.column_stack([X, X[:, 0], X[:, 0] * 0]), Y)
    relative(padded.pvalue, gk.stats.wilks(X, Y).pvalue)
    assert len(padded.notes) == 2
    with pytest.raises(ValueError, match="separated perfectly by column 4"):
        gk.stats.wilks(np.column_stack([X, Y]), Y)
    with pytest.raises(ValueError, match="class 2 is singular"):
        gk.stats.box_m(*blobs((30, 30, 4)))


def test_tables_print_and_convert():
    table = gk.stats.f_tests(pd.DataFrame(X, columns=["长度", "<b>", "c\x1b[2J", "dddddddddd"]), Y)
    lines = str(table).splitlines()
    assert len(lines[3]) + 2 == len(lines[4]) and "\x1b" not in str(table)
    assert "&lt;b&gt;" in table._repr_html_()
    assert table.to_pandas().loc["<b>", "F"] == table.to_polars()["F"][1] == table["F"][1]


def test_stepwise_selection_runs_out_of_rows_on_wide_noise():
    X, y = blobs((70, 70, 60), 1000)
    steps = gk.stats.stepwise(X, y)
    assert len(steps.selected) <= len(y) - 3 and steps["Wilks"][-1] < 1e-20
    assert steps["Wilks"][4] == pytest.approx(gk.stats.wilks(X[:, steps["variable"][:5]], y).statistic)
