"""Sensitivity, specificity, AUC and kappa, against scikit-learn, literal formulae and simulation."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from oracles import blobs, close
from scipy import stats
from sklearn import metrics

import gausskit as gk
from gausskit.stats import evaluation
from gausskit.stats.ranking import Ranking, odds
from gausskit.validation.cases import Cases


def overlapping(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 2)) + 0.7 * y[:, None]
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=y)


def each_row(n):
    return Cases.sharing(np.arange(n))


def evaluated(cli, table, options=""):
    table.to_csv("new.csv", index=False)
    return json.loads(cli(f"evaluate m.gk new.csv --target y --json {options}").out)


@pytest.mark.parametrize("sizes", [(90, 40), (50, 30, 70)])
def test_evaluate_agrees_with_scikit_learn(sizes, cli):
    model = gk.QDA().fit(overlapping(sizes), "y")
    model.save("m.gk")
    new = overlapping(sizes, seed=1)
    found = evaluated(cli, new)
    predicted, posteriors = model.predict(new), model.predict_proba(new)
    close(found["kappa"], metrics.cohen_kappa_score(new.y, predicted))
    close(found["balanced_accuracy"], metrics.balanced_accuracy_score(new.y, predicted))
    precisions = metrics.precision_score(new.y, predicted, average=None, zero_division=np.nan)
    np.testing.assert_allclose(np.array(found["precision"], float), precisions)
    close(found["auc"], metrics.roc_auc_score(np.eye(len(sizes))[new.y], posteriors))
    for k, ((passed, false_alarms), (missed, hits)) in enumerate(
        metrics.multilabel_confusion_matrix(new.y, predicted)
    ):
        for name, right, wrong in ("sensitivity", hits, missed), ("specificity", passed, false_alarms):
            close(found[name][k], right / (right + wrong))
            close(
                found[f"{name}_interval"][k],
                stats.binomtest(right, right + wrong).proportion_ci(method="wilson"),
            )
    said = cli("evaluate m.gk new.csv --target y --roc roc.svg").out
    assert f"{found['kappa']:.3f}" in said and f"{found['specificity'][0]:.1%}" in said
    assert f"AUC {found['class_auc'][1]:.3f}" in Path("roc.svg").read_text()


def test_a_weight_is_so_many_rows(cli):
    table = overlapping((60, 40)).assign(n=np.arange(100) % 3)
    gk.LDA().fit(table[["a", "b", "y"]], "y").save("m.gk")
    weighted = evaluated(cli, table, "--weights n")
    for name, value in evaluated(cli, table.loc[table.index.repeat(table.n)]).items():
        close(weighted[name], value)


def test_a_class_without_rows_has_no_figures(cli):
    table = overlapping((30, 30))
    gk.LDA().fit(table, "y").save("m.gk")
    found = evaluated(cli, table[table.y == 0])
    assert found["sensitivity"][1] is found["auc"] is None
    assert found["balanced_accuracy"] == found["sensitivity"][0] == pytest.approx(found["accuracy"])


def test_only_the_area_of_a_long_file_comes_from_a_sample(cli, monkeypatch):
    monkeypatch.setattr(evaluation, "_MOST_ROWS", 2000)
    table = overlapping((20_000, 500))
    model = gk.LDA(priors="equal").fit(table, "y")
    model.save("m.gk")
    found = evaluated(cli, table)
    close(found["sensitivity"], metrics.recall_score(table.y, model.predict(table), average=None))
    low, high = found["auc_interval"]
    assert low < metrics.roc_auc_score(table.y, model.decision_function(table)) < high < low + 0.06


def test_the_standard_error_is_delongs():
    rng = np.random.default_rng(0)
    is_member = np.arange(70) < 25
    scores = (rng.normal(size=70) + is_member).round(1)
    wins = np.heaviside(scores[is_member, None] - scores[~is_member], 0.5)
    ranking = Ranking.of(scores, is_member, np.ones(70))
    close(ranking.area, wins.mean())
    close(
        ranking.standard_error(each_row(70)),
        np.hypot(stats.sem(wins.mean(axis=1)), stats.sem(wins.mean(axis=0))),
    )


@pytest.mark.parametrize("area,rows_in_a_case", [(0.7, 1), (0.97, 1), (0.8, 8)])
def test_the_interval_of_an_area_covers_it(area, rows_in_a_case):
    rng = np.random.default_rng(0)
    who = np.arange(60).repeat(rows_in_a_case)
    covered = []
    for _ in range(500):
        scores = 0.8 * rng.normal(size=60)[who] + 0.6 * rng.normal(size=len(who))
        ranking = Ranking.of(
            scores + (who < 25) * np.sqrt(2) * stats.norm.ppf(area), who < 25, np.ones(len(who))
        )
        low, high = ranking.precision(Cases.sharing(who)).interval(ranking.area)
        covered.append(low <= area <= high)
    assert np.mean(covered) > 0.92


def test_probabilities_that_round_to_one_still_rank():
    posteriors = np.array([[1e-30, 1], [1e-20, 1], [0.5, 0.5]])
    assert Ranking.of(odds(posteriors)[:, 1], np.array([True, False, False]), np.ones(3)).area == 1


def test_the_plot_draws_scikit_learns_curve():
    table = overlapping((80, 50))
    weights = np.arange(130) % 3 + 1
    p = gk.LDA().fit(table, "y").predict_proba(table).round(2)
    expected = metrics.roc_curve(table.y, p[:, 1], sample_weight=weights, drop_intermediate=False)[:2]
    ax = Figure().add_subplot()
    for given in p, p[:, 1]:
        close(gk.plot.roc(table.y, given, sample_weight=weights, ax=ax).lines[-1].get_data(), expected)
    label = f"1 (AUC {metrics.roc_auc_score(table.y, p[:, 1], sample_weight=weights):.3f})"
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [label] * 2
    with pytest.raises(ValueError, match="must be probabilities"):
        gk.plot.roc(table.y, table.a)


def test_of_many_classes_the_plot_names_the_weakest():
    X, y = blobs((30,) * 12, 2)
    posteriors = gk.leave_one_out(gk.LDA(), X, y)
    legend = gk.plot.roc(y, posteriors, ax=Figure().add_subplot()).get_legend()
    areas = metrics.roc_auc_score(np.eye(12)[y], posteriors, average=None)
    assert [int(text.get_text().split()[0]) for text in legend.get_texts()] == list(areas.argsort()[:5])
