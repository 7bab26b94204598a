"""Gene panels, spectra and embeddings, where rows are few beside the columns."""

import numpy as np
import pandas as pd
import pytest
from oracles import apart, blobs, close, literal_fit, spectra, with_gaps
from scipy.linalg import helmert
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.covariance import oas
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import gausskit as gk
from gausskit.model.forced_shrinkage import HeldOutError

quiet = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


def embedded(sizes, seed=0, d=200, classes_seed=0):
    """Rows vary in how noisy they are, as sentences do."""
    rng = np.random.default_rng([seed, 1])
    means = 0.45 * np.random.default_rng(classes_seed).standard_normal((len(sizes), d))
    y = np.arange(len(sizes)).repeat(sizes)
    return means[y] + rng.standard_normal((len(y), d)) * rng.uniform(0.7, 1.3, (len(y), 1)), y


def nearest_mean_score(X, y, new, truth):
    return np.mean(cdist(new, [X[y == k].mean(axis=0) for k in np.unique(y)]).argmin(axis=1) == truth)


# Shrinkage


@pytest.mark.parametrize("d", [6, 150])
def test_automatic_shrinkage_is_scikit_learns_oas_on_the_correlation_scale(d):
    X, y = blobs((25, 20, 15), d)
    X = X + X[:, :1]
    contrasts = np.vstack([helmert(np.sum(y == k)) @ X[y == k] for k in range(3)])
    _, expected = oas(contrasts / np.sqrt(np.mean(contrasts**2, axis=0)), assume_centered=True)
    assert 0.01 < expected < 0.9
    close(gk.LDA(shrinkage="auto").fit(X * np.geomspace(1, 1e6, d), y).shrinkage_, expected)


def test_automatic_shrinkage_of_several_covariances_follows_its_formula():
    X, y = blobs()
    deviations = np.sqrt(np.diag(literal_fit(X, y)[2][0]))
    priors, _, covariances = literal_fit(X / deviations, y, pooling=0)
    noise = [(np.sum(S**2) + np.trace(S) ** 2) / n for S, n in zip(covariances, np.bincount(y), strict=True)]
    distance = [np.sum((S - np.eye(4)) ** 2) for S in covariances]
    close(gk.QDA(shrinkage="auto").fit(X, y).shrinkage_, (priors @ noise) / (priors @ distance))


@pytest.mark.parametrize("shrinkage", [1e-6, 0.3, 1])
def test_the_error_from_the_moments_is_that_of_leaving_rows_out(shrinkage):
    found = []
    for seed in range(6):
        X, y = apart(80, 150, seed, useful=20, shift=0.6)
        X += 0.7 * np.random.default_rng(seed + 9).standard_normal((80, 1))
        model = gk.LDA(shrinkage=shrinkage, priors="equal")
        literal = np.mean(cross_val_predict(model, X, y, cv=LeaveOneOut()) != y)
        found.append(
            [HeldOutError(model.fit(X, y)._model.screening.family, "variance").at(shrinkage), literal]
        )
    close(*np.mean(found, axis=0), 0.03)


@quiet
@pytest.mark.parametrize("d", [110, 300])
@pytest.mark.parametrize("model", [gk.LDA(), gk.AutoGDA(boundary="quadratic")], ids=repr)
def test_a_faint_band_is_found(model, d):
    (X, y), new = spectra(90, d), spectra(600, d, seed=1)
    assert model.fit(X, y).score(*new) > 0.97 and model.shrinkage_ < 1e-3
    assert gk.LDA(shrinkage="auto").fit(X, y).score(*new) < 0.7


@quiet
def test_the_forced_amount_is_the_same_in_batches_and_after_loading(tmp_path):
    X, y = spectra(90)
    expected = gk.LDA().fit(X, y)
    gk.LDA().fit(X[:40], y[:40]).save(tmp_path / "m.gk")
    model = gk.load(tmp_path / "m.gk").partial_fit(X[40:], y[40:])
    assert model.shrinkage_ == expected.shrinkage_
    close(model.predict_proba(X), expected.predict_proba(X), 1e-6)


@quiet
@pytest.mark.parametrize("model", [gk.LDA(), gk.AutoGDA()], ids=repr)
def test_gaps_in_spectra_are_filled_from_their_rows(model):
    X, y = spectra(90)
    assert model.fit(with_gaps(X, 0.05), y).score(*spectra(600, seed=1)) > 0.97
    close(model.means_, gk.LDA().fit(X, y).means_, 0.005)


@quiet
def test_copies_do_not_pass_for_smooth_rows():
    X, y = apart(30, 300)
    X = with_gaps(X, 0.05)
    twice = gk.LDA(shrinkage=0.5).fit(X.repeat(2, axis=0), y.repeat(2))
    close(twice.means_, gk.LDA(shrinkage=0.5).fit(X, y, np.full(30, 2)).means_)
    assert "filled with class means" in twice.notes_[0]


@quiet
@pytest.mark.parametrize("n_gaps", [1, 10])
def test_a_few_gaps_do_not_make_wide_noise_separable(n_gaps):
    errors = []
    for seed in range(4):
        X, y = apart(60, 2000, seed, useful=0)
        X[np.arange(n_gaps), np.arange(n_gaps)] = np.nan
        held_out = gk.leave_one_out(gk.LDA(shrinkage=1e-4), X, y)
        errors.append([gk.AutoGDA().fit(X, y).estimated_error_, np.mean(held_out.argmax(axis=1) != y)])
    assert np.mean(errors, axis=0).min() > 0.4


def test_barely_enough_rows_give_the_exact_fit_and_a_warning():
    X, y = apart(46, 40)
    with pytest.warns(gk.RegularizedWarning, match="46 rows in 2 classes are barely enough.*shrinkage"):
        model = gk.LDA().fit(X, y)
    close(model.covariance_, literal_fit(X, y)[2][0])
    assert gk.LDA(shrinkage="auto").fit(X, y).notes_ == gk.LDA().fit(*apart(62, 40)).notes_ == []


# Few useful columns


@pytest.mark.parametrize(("n", "d"), [(40, 300), (90, 12)])
def test_max_features_is_selection_by_f_and_is_held_out_with_the_row(n, d):
    X, y = apart(n, d, useful=4, shift=0.8)
    ours = gk.GDA(pooling=0.5, priors="equal", max_features=5)
    theirs = make_pipeline(SelectKBest(k=5), gk.GDA(pooling=0.5, priors="equal"))
    close(ours.fit(X, y).predict_proba(X), theirs.fit(X, y).predict_proba(X))
    assert ours.selected_ == np.argsort(-theirs[0].scores_)[:5].tolist()
    assert ours.set_aside_ == dict.fromkeys(np.flatnonzero(~theirs[0].get_support()).tolist(), "weak")
    refitted = cross_val_predict(theirs, X, y, cv=LeaveOneOut(), method="predict_proba")
    close(gk.leave_one_out(ours, X, y), refitted, 1e-8)


def test_weak_columns_keep_their_spread():
    X, y = apart(200, 6)
    model = gk.GDA(max_features=3).fit(X, y)
    close(np.diag(model.covariance_), np.diag(gk.LDA().fit(X, y).covariance_))
    close(model.sample(20_000, rng=0)[0].std(axis=0), X.std(axis=0), 0.03)
    with pytest.raises(ValueError, match="max_features must be a positive whole number"):
        gk.GDA(max_features=0.5).fit(X, y)


@pytest.mark.parametrize("boundary", ["any", "linear"])
def test_a_few_genes_are_found_listed_and_judged_honestly(boundary):
    found = []
    for seed in range(3):
        X, y = apart(1100, 1500, seed, useful=8, shift=1.3)
        model = gk.AutoGDA(boundary=boundary).fit(X[:100], y[:100])
        assert set(model.selected_[:6]) < set(range(8)) and len(model.selected_) < 30
        close(gk.GDA(**model.best_params_).fit(X[:100], y[:100]).predict_proba(X), model.predict_proba(X))
        found.append([1 - model.score(X[100:], y[100:]), model.estimated_error_])
    true, stated = np.mean(found, axis=0)
    assert true < 0.06 and abs(stated - true) < 0.03


def test_no_column_is_given_up_where_all_are_of_use():
    assert gk.AutoGDA().fit(*apart(100, 300, useful=300, shift=0.2)).best_params_["max_features"] is None


def test_the_command_lists_the_genes(cli):
    X, y = apart(80, 400, useful=4, shift=1.6)
    pd.DataFrame(X).add_prefix("g").assign(y=y).to_csv("genes.csv", index=False)
    out = cli("fit genes.csv --target y -o m.gk").out
    selected = gk.load("m.gk").selected_
    assert sorted(selected[:4]) == ["g0", "g1", "g2", "g3"] and f"Those are {selected[0]!r}, " in out


# Few rows a class


def test_one_row_a_class():
    (X, y), new = embedded([1] * 40), embedded([50] * 40, seed=1)
    with pytest.warns(gk.RegularizedWarning, match="too few rows to show any spread"):
        model = gk.AutoGDA().fit(X * np.geomspace(1e-6, 1e6, 200), y)
    assert model.score(new[0] * np.geomspace(1e-6, 1e6, 200), new[1]) > nearest_mean_score(X, y, *new)
    with pytest.raises(AttributeError, match="none can be held out"):
        _ = model.estimated_error_


@quiet
def test_one_row_a_class_goes_on_learning_and_the_commands_refuse_it(cli):
    rows = np.array([[0, 1], [1, 5], [10, np.nan]])
    gk.AutoGDA(boundary="linear").fit(rows, list("abc")).save("m.gk")
    model = gk.load("m.gk")
    assert model.predict(rows).tolist() == list("abc") and model.coef_.shape == (3, 2)
    X, y = embedded([1] * 30)
    more = embedded([9] * 30, seed=1)
    expected = gk.LDA(shrinkage="auto").fit(np.vstack([X, more[0]]), np.r_[y, more[1]])
    close(gk.AutoGDA(boundary="linear").fit(X, y).partial_fit(*more).coef_, expected.coef_)
    pd.DataFrame(X[:, :3]).add_prefix("x").assign(y=y).to_csv("data.csv", index=False)
    assert "one sample only" in cli("fit data.csv --target y -o new.gk", fail=True).err


@quiet
def test_a_second_row_in_a_few_classes_does_no_harm():
    (X, y), new = embedded([2] * 3 + [1] * 37), embedded([50] * 40, seed=1)
    assert gk.AutoGDA(priors="equal").fit(X, y).score(*new) > nearest_mean_score(X, y, *new)


def test_predictive_distances():
    X, y = embedded([3, 30, 12], d=100)
    model = gk.GDA(shrinkage=0.9, temperature=20, priors="equal", predictive=True).fit(X, y)
    sizes = np.bincount(y)
    distances = model.mahalanobis(X) ** 2 * (1 + 1 / 30) / (1 + 1 / sizes)
    close(model.predict_proba(X), softmax(-distances / 2 / 20, axis=1))
    plain = gk.GDA(shrinkage=0.9, temperature=20, priors="equal").fit(X, y)
    close(model.score_samples(X), plain.score_samples(X))
    assert not hasattr(model, "coef_") and hasattr(gk.GDA(predictive=True).fit(*blobs()), "coef_")


def test_new_classes_with_few_rows_are_not_swallowed_by_old_ones():
    X, y = embedded([25] * 20 + [2] * 10)
    new, truth = embedded([0] * 20 + [60] * 10, seed=1)
    model = gk.AutoGDA(priors="equal", boundary="quadratic").fit(X[y < 20], y[y < 20])
    assert (
        model.partial_fit(X[y >= 20], y[y >= 20]).score(new, truth)
        > 0.8
        > nearest_mean_score(X, y, new, truth)
    )


def test_two_rows_a_class_are_judged_fairly():
    (X, y), new = embedded([2] * 100), embedded([20] * 100, seed=1)
    model = gk.AutoGDA().fit(X, y)
    close(model.estimated_error_, 1 - model.score(*new), 0.08)


def test_strangers_are_told_from_rows_that_are_merely_noisy(tmp_path):
    X, y = embedded([12] * 30)
    known, strangers = embedded([30] * 30, seed=1)[0], embedded([30] * 30, seed=2, classes_seed=1)[0]
    gk.AutoGDA(boundary="quadratic").fit(X, y).save(tmp_path / "m.gk")
    model = gk.load(tmp_path / "m.gk")
    queries, is_strange = np.vstack([known, strangers]), np.arange(1800) >= 900
    by_distance = roc_auc_score(is_strange, model.mahalanobis(queries).min(axis=1))
    assert roc_auc_score(is_strange, -model.typicality(queries)) > by_distance + 0.1
    close(np.mean(model.typicality(known) < 0.05), 0.05, 0.03)
    assert model.typicality(known[:5] + 30).max() < 0.001 and model.typicality(known[:1] * 1e200) == 0


# Estimates that more rows have outdated


def test_a_stale_estimate_says_so(cli):
    X, y = apart(200)
    model = gk.AutoGDA().fit(X, y)
    stated = model.estimated_error_
    assert model.partial_fit(X, y, sample_weight=np.zeros(200)).notes_ == []
    model.partial_fit(X[:5], y[:5]).save("m.gk")
    for stale in model, gk.load("m.gk"):
        assert len(stale.predict(X)) == 200 and "estimated_error_" in dir(stale)
        with pytest.warns(gk.RegularizedWarning, match="stale"):
            assert stale.estimated_error_ == stated
        assert "stale" in stale.notes_[0]
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("data.csv", index=False)
    assert "stale" not in cli("fit data.csv --target y --model lda -o m.gk").err
    assert "stale" in cli("merge m.gk m.gk -o merged.gk").err and "stale" in cli("update m.gk data.csv").err
    assert gk.AutoGDA().partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:]).notes_ == []
