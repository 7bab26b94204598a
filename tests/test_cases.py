"""Cases that are found without being told: copies, near copies and runs. And intervals from their spread."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from oracles import close, subjects, surveyed, with_gaps
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_wine

import gausskit as gk
from gausskit.data.sample import Sample
from gausskit.io.memory import as_batch
from gausskit.model.recipe import Recipe
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import Precision, t_quantile
from gausskit.validation.judging import Judging
from gausskit.validation.panel import Panel

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


def panel_of(X, y, weights=None, capacity=4000):
    batch = as_batch(X, y, weights)
    return Panel.of(Sample.of(batch, capacity), batch)


def scores(n, d, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    trait = rng.normal(size=(n, 1)) + 1.5 * (y[:, None] - 0.5)
    return (trait + 0.6 * rng.normal(size=(n, d))).round().clip(-2, 2), y


@pytest.mark.parametrize(("noise", "d", "gaps"), [(1e-9, 4, 0), (0.02, 6, 0), (0.2, 30, 0.1), (0.2, 3000, 0)])
def test_replicates_are_found_in_any_order_and_units(noise, d, gaps):
    X, y, who = subjects(60, 3, d, noise=noise)
    rows = np.random.default_rng(0).permutation(len(y))
    X = (with_gaps(X, gaps) + 1000) * np.geomspace(1e-6, 1e6, d)
    codes = panel_of(X[rows], y[rows]).cases.codes
    assert len(set(zip(codes, who[rows], strict=True))) == len(set(codes)) == 60


def natural_tables():
    rng, y = np.random.default_rng(0), np.arange(1500) % 3
    normal = rng.normal(size=(1500, 6))
    yield "normal", normal
    yield "heavy tails", rng.standard_cauchy((1500, 6))
    yield "one dimension", normal[:, :1] + 1e-3 * normal
    yield "rounded", (4 * normal[:, :3]).round()
    yield "gross outliers", normal + 1e4 * rng.normal(size=(1500, 6)) * (rng.random((1500, 1)) < 0.03)
    yield "a few tight clusters", 0.01 * normal + rng.normal(size=(18, 6))[np.arange(1500) % 18]
    yield "a tight class", normal * np.where(y == 0, 1e-3, 1)[:, None]
    yield "mostly flags", np.c_[normal[:, :1], normal[:, 1:] > 0]
    yield "half missing", with_gaps(normal, 0.5)


@pytest.mark.parametrize("table", list(natural_tables()), ids=lambda table: table[0])
def test_independent_rows_stay_cases_of_their_own(table):
    panel = panel_of(table[1], np.arange(1500) % 3)
    assert panel.cases.are_rows and panel.cases.count >= 1490 and panel.in_runs() is None


@pytest.mark.parametrize("d", [2, 3, 6, 10])
def test_scores_that_coincide_by_chance_are_not_copies(d):
    X, y = scores(2000, d)
    assert panel_of(X, y).cases.count > 0.97 * 2000
    cells, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    assert panel_of(cells[:, :-1], cells[:, -1], counts).cases.count == panel_of(X, y).cases.count
    # Doubling the table, or weighting a class, adds no evidence.
    assert panel_of(np.r_[X, X], np.r_[y, y]).cases.count <= 2000
    assert panel_of(X, y, np.where(y, 7.3, 0.4)).cases.count <= 2000


@pytest.mark.parametrize("how", ["copies", "weights"])
def test_oversampled_flags_count_as_the_rows_that_they_came_from(how):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [1000, 40])
    X, rows = rng.random((1040, 30)) < 0.1, np.r_[np.arange(1000), rng.integers(1000, 1040, 1000)]
    panel = panel_of(X[rows], y[rows]) if how == "copies" else panel_of(X, y, np.bincount(rows))
    majority, minority = panel.cases.by_class(panel.sample.codes)
    assert majority > 950 and 35 <= minority <= 42


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_copies_outside_the_sample_are_held_out_too(noise, is_shuffled):
    X, y, _ = subjects(3000, 3, 60, gap=0, noise=noise)
    rows = np.random.default_rng(0).permutation(len(y)) if is_shuffled else np.arange(len(y))
    assert gk.AutoGDA().fit(X[rows], y[rows]).estimated_error_ > 0.46


def test_a_block_of_identical_readings_keeps_a_binomial_interval():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.1
    X = np.abs(rng.normal(size=(3000, 3)) + 2 * y[:, None]).round(3) * (y | (rng.random(3000) > 0.3))[:, None]
    model = gk.AutoGDA().fit(X, y)
    expected = stats.binomtest(round(model.estimated_error_ * 3000), 3000).proportion_ci(method="wilson")
    close(model.error_interval_, expected, 0.001)


def test_coarse_scores_keep_a_binomial_interval():
    model = gk.AutoGDA().fit(*scores(2000, 4))
    expected = stats.binomtest(round(model.estimated_error_ * 2000), 2000).proportion_ci(method="wilson")
    close(model.error_interval_, expected, 0.002)


def test_the_t_quantile():
    for degrees, tolerance in (1, 1e-9), (2, 0.04), (3, 0.004), (9, 1e-4), (1000, 1e-9):
        close(t_quantile(degrees), stats.t.ppf(0.975, degrees), tolerance)


def test_the_standard_error_is_that_of_the_cases_own_rates():
    rng = np.random.default_rng(0)
    mistakes = rng.random((200, 30)) < rng.beta(1, 3, (200, 1))
    precision = Precision.of(
        mistakes.ravel() * 1.0, np.ones(6000), Cases(np.arange(6000) // 30, np.ones(200), likeness=0.2)
    )
    close(precision.standard_error(mistakes.mean()), stats.sem(mistakes.mean(axis=1)), 5e-4)


def test_no_mistakes_on_few_subjects_is_no_proof():
    X, y, who = subjects(10, 50, 5, gap=30, noise=0.1)
    model = gk.AutoGDA().fit(X, y, groups=who)
    assert model.estimated_error_ == 0 and model.error_interval_[1] > 0.25


def test_the_interval_covers_on_noise():
    """Cases that are in each other's fits err together, which a binomial interval does not allow for."""
    covered = []
    for seed in range(150):
        X, y, _ = subjects(80, 1, 10, gap=0, seed=seed)
        fitted = Judging(Recipe()).fit(as_batch(X, y))
        covered.append(fitted.estimate.interval[0] < 0.5 < fitted.estimate.interval[1])
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("trials", [25, 300])
def test_runs_stand_in_for_groups_that_were_not_given(cli, trials):
    X, y, _ = subjects(trials=trials, noise=0.8)
    new, truth, _ = subjects(2000, 1, noise=0.8, seed=1)
    with pytest.warns(gk.RegularizedWarning, match="runs of rows.*groups argument"):
        model = gk.AutoGDA().fit(X, y)
    assert model.estimated_error_ < 0.1
    close(model._fitted.estimate.runs_error, 1 - model.score(new, truth), 0.15)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet("t.parquet")
    for command in "fit --model qda -o m.gk", "report -o r.html":
        out = cli(f"{command} t.parquet --target y").out
        assert "With runs of rows held out" in out and "--group" in out


def test_a_sorted_table_has_no_runs():
    frame, y = surveyed((600, 500))
    for keys in ["a"], ["site"], ["soil", "site", "b"]:
        rows = frame.sort_values(keys).index
        assert panel_of(frame.loc[rows], y[rows]).in_runs() is None
    design = np.array(list(product(range(5), repeat=4)), float)
    assert panel_of(design, design[:, 0] * design[:, 1] > design[:, 2] * design[:, 3]).in_runs() is None


def test_a_category_that_names_the_subjects_shows_runs():
    X, y, who = subjects(30, 20, 3)
    frame = pd.DataFrame(X).add_prefix("x").assign(name=[f"name {i}" for i in who])
    assert panel_of(frame, y).in_runs() is not None


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_replicates_of_real_data_whose_density_varies(load):
    X, y = load(return_X_y=True)
    assert panel_of(X, y).cases.count == len(y)
    X = X.repeat(3, axis=0) * np.random.default_rng(0).normal(1, 0.02, (3 * len(y), X.shape[1]))
    close(panel_of(X, y.repeat(3)).cases.count / len(y), 1, 0.1)
