"""Mixture discriminant analysis."""

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, chessboard, close, with_gaps
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

import gausskit as gk
from gausskit.fitting import training

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
X, Y = chessboard(900)
NEW, TRUTH = chessboard(2000, seed=1)


def log_densities(model, values, columns=(0, 1)):
    """(N, K), from the public parameters alone."""
    columns = list(columns)

    def of(share, g):
        marginal = multivariate_normal(g.mean[columns], g.cov[np.ix_(columns, columns)])
        return np.log(share) + marginal.logpdf(values[:, columns])

    return np.array([logsumexp([of(*each) for each in own], axis=0) for own in model.mixtures_.values()]).T


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_how_many_clusters_each_class_has(seed):
    model = gk.MDA().fit(*chessboard(900, seed))
    assert model.subclasses_ == {0: 5, 1: 4}
    assert model.score(NEW, TRUTH) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_gaussian_classes_get_one_each(seed):
    assert set(gk.MDA().fit(*blobs((400, 200, 50), seed=seed)).subclasses_.values()) == {1}


@pytest.mark.parametrize("pooling", [1.0, 0.3, 0.0])
@pytest.mark.parametrize("unbiased", [False, True])
def test_one_subclass_is_a_gda(pooling, unbiased):
    values, labels = blobs()
    weights = np.random.default_rng(0).integers(4, size=len(labels))
    settings = {"pooling": pooling, "shrinkage": 0.1, "tails": 7, "temperature": 2, "unbiased": unbiased}
    model = gk.MDA(1, **settings, priors="equal").fit(values, labels, weights)
    expected = gk.GDA(**settings, priors="equal").fit(values, labels, weights)
    for method in "predict_log_proba", "score_samples", "mahalanobis", "typicality", "impute":
        close(getattr(model, method)(with_gaps(values)), getattr(expected, method)(with_gaps(values)))


def test_one_subclass_is_lda_with_gaps_categories_and_a_copied_column():
    values, labels = blobs()
    table = pd.DataFrame(with_gaps(values), columns=list("abcd"))
    table = table.assign(copy=2 * table.a, site=np.resize(["x", "y", "z", None, "x"], len(table)))
    model = gk.MDA(1, pooling=1.0).fit(table, labels)
    close(model.predict_proba(table), gk.LDA().fit(table, labels).predict_proba(table), 1e-6)


def test_scores_follow_from_the_parameters():
    model = gk.MDA(priors=[0.2, 0.8], pooling=0.1).fit(X, Y)
    joint = log_densities(model, NEW) + np.log([0.2, 0.8])
    close(model.predict_proba(NEW), softmax(joint, axis=1))
    close(model.score_samples(NEW), logsumexp(joint, axis=1))
    close(model.decision_function(NEW), joint[:, 1] - joint[:, 0])
    nearest = [np.min([g.mahalanobis(NEW) for _, g in own], axis=0) for own in model.mixtures_.values()]
    close(model.mahalanobis(NEW), np.transpose(nearest))
    marginal = log_densities(model, NEW, [1]) + np.log([0.2, 0.8])
    close(model.predict_proba(NEW * [np.nan, 1]), softmax(marginal, axis=1))
    close(model.predict_proba([[np.nan, np.nan]]), [[0.2, 0.8]])
    close(model.transform(NEW), gk.LDA(priors=[0.2, 0.8]).fit(X, Y).transform(NEW))
    assert not hasattr(model, "coef_")


def test_em_reaches_the_likelihood_that_scikit_learn_does():
    rng = np.random.default_rng(0)
    crossed = np.vstack([rng.normal(size=(1500, 2)) * [2, 0.5], rng.normal(size=(1000, 2)) * [0.5, 1.5] + 2])
    model = gk.MDA(2, pooling=0.0).fit(np.vstack([crossed, -crossed]), np.repeat([0, 1], 2500))
    peer = GaussianMixture(2, tol=1e-8, n_init=3, random_state=0).fit(crossed)
    close(log_densities(model, crossed)[:, 0].mean(), peer.score(crossed), 0.003)


def test_gaps_leave_the_clusters_their_true_spread():
    values, labels = chessboard(6000)
    model = gk.MDA().fit(with_gaps(values, 0.15), labels)
    close(np.diag(model.mixtures_[0][0][1].cov), [0.49, 0.49], 0.06)
    assert model.score(NEW, TRUTH) > 0.98


def test_pooling_follows_how_much_the_clusters_differ():
    assert gk.MDA().fit(X, Y).pooling_ > 0.2
    stretched = np.where(Y[:, None], X, 4 * np.round(X / 4) + (X - 4 * np.round(X / 4)) / 5)
    assert gk.MDA().fit(stretched, Y).pooling_ < 0.02


def test_it_ignores_units_order_and_batching():
    expected, moved = gk.MDA().fit(X, Y).predict_proba(X), (X + 1e4) * [1e-9, 1e7]
    close(gk.MDA().fit(moved[::-1], Y[::-1]).predict_proba(moved), expected, 1e-7)
    close(gk.MDA().partial_fit(X[:70], Y[:70]).partial_fit(X[70:], Y[70:]).predict_proba(X), expected)


def test_a_weight_of_two_is_the_row_twice():
    weights = np.random.default_rng(0).integers(3, size=len(Y))
    repeated = gk.MDA().fit(X.repeat(weights, axis=0), Y.repeat(weights))
    close(gk.MDA().fit(X, Y, weights).predict_proba(NEW), repeated.predict_proba(NEW))


def test_long_data_is_clustered_on_a_sample_and_summed_whole(monkeypatch):
    monkeypatch.setattr(training, "_MOST_ROWS", 400)
    values, labels = chessboard(5000)
    for k, own in gk.MDA().fit(values, labels).mixtures_.items():
        close(sum(share * g.mean for share, g in own), values[labels == k].mean(axis=0))


def test_samples_and_typicality_know_the_gaps_between_clusters():
    model = gk.MDA().fit(X, Y)
    rows, labels = model.sample(2000, rng=0)
    assert np.mean(np.round(rows / 4).sum(axis=1) % 2 == labels) > 0.95
    assert model.typicality([[2, 2]]) < 0.01 < gk.LDA().fit(X, Y).typicality([[2, 2]])


def test_a_flag_that_the_clusters_part_on_leaves_the_other_columns_their_say():
    rng = np.random.default_rng(0)
    labels, flag = np.arange(800) % 2, np.arange(800) // 400
    values = np.column_stack([0.3 * rng.normal(size=800) + 0.6 * labels + 9 * flag, flag])
    model = gk.MDA(2, pooling=1.0).fit(values, labels)
    assert model.notes_ == []
    close(model.predict_proba([[0.6, 0], [9.6, 1]])[:, 1], [1 / (1 + np.exp(-2))] * 2, 0.04)


def test_later_rows_bring_subclasses_where_there_were_none():
    left = X[:, 0] < 2
    assert gk.MDA().fit(X[left], Y[left]).partial_fit(X[~left], Y[~left]).subclasses_ == {0: 5, 1: 4}
    grown = gk.MDA().fit(X, Y).partial_fit(X + np.array([20, 0]), np.full(len(Y), 2))
    assert grown.subclasses_ == {0: 5, 1: 4, 2: 9}
    assert gk.MDA(2).fit(X[left], Y[left]).partial_fit(X[~left], Y[~left]).subclasses_ == {0: 2, 1: 2}


def test_a_column_that_whole_classes_set_aside_is_ignored():
    values = np.column_stack([X, X.sum(axis=1) + 3000]).astype(np.float32)
    model = gk.MDA().fit(values, Y)
    assert model.set_aside_ == {2: "redundant"} and model.influence_[2] == 0
    rows, _ = model.sample(50, rng=0)
    close(rows[:, 2], rows[:, :2].sum(axis=1) + 3000, 1e-2)


def test_weights_that_sum_to_one_on_rows_that_coincide():
    labels = np.arange(20) % 2
    assert gk.MDA().fit(labels[:, None], labels, np.full(20, 1 / 20)).predict([[1]]) == 1


def test_large_weights_are_no_evidence_of_clusters():
    values, labels = blobs(seed=1)
    assert (
        gk.MDA().fit(values, labels, np.full(130, 1000)).subclasses_
        == gk.MDA().fit(values, labels).subclasses_
    )


def test_no_subclass_has_so_few_rows_that_they_would_follow():
    values, labels = blobs((40, 12, 3))
    values[0] += 1000
    model = gk.MDA(50).fit(values, labels)
    assert model.subclasses_[2] == 1
    assert min(share * n for n, k in ((40, 0), (12, 1)) for share, _ in model.mixtures_[k]) >= 4


def test_wide_data(tmp_path):
    rng = np.random.default_rng(0)
    cluster = np.arange(600) % 4
    values = rng.normal(size=(600, 300)) + np.outer([1, 0, -1, 0], np.ones(300))[cluster]
    model = gk.MDA(2).fit(with_gaps(values[:80], 0.02), cluster[:80] % 2)
    assert model.score(values[80:], cluster[80:] % 2) == 1
    model.save(tmp_path / "m.gk")
    close(gk.load(tmp_path / "m.gk").predict_log_proba(values), model.predict_log_proba(values), 1e-6)


def test_it_waits_for_a_second_class():
    waiting = gk.MDA().partial_fit(X[Y == 0], Y[Y == 0])
    assert not hasattr(waiting, "subclasses_")
    assert waiting.partial_fit(X[Y == 1], Y[Y == 1]).subclasses_ == {0: 5, 1: 4}


def test_leave_one_out_refits_the_mixture():
    assert np.mean(gk.leave_one_out(gk.MDA(), X, Y).argmax(axis=1) == Y) > 0.97
    noise = np.random.default_rng(0).normal(size=(300, 6))
    assert np.mean(gk.leave_one_out(gk.MDA(20), noise, Y[:300]).argmax(axis=1) == Y[:300]) < 0.58


@pytest.mark.parametrize(
    "setting", [{"subclasses": 0}, {"subclasses": 2.5}, {"subclasses": True}, {"pooling": 2}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f'{next(iter(setting))} must be .* "auto"'):
        gk.MDA(**setting).fit(X, Y)


def test_the_commands(cli):
    for name, seed in ("a", 0), ("b", 2):
        values, labels = chessboard(900, seed)
        pd.DataFrame(values, columns=["p", "q"]).assign(y=labels).to_csv(f"{name}.csv", index=False)
        said = cli(f"fit {name}.csv --target y --model mixture -o {name}.gk").out
    assert "a mixture of 9 clusters" in said and "plain LDA is 4" in said
    model = gk.load("a.gk")
    assert model.get_params() == gk.MDA().get_params()
    close(model.predict_proba(NEW), gk.MDA().fit(X, Y).predict_proba(NEW))
    close(model.estimated_error_, 1 - model.score(NEW, TRUTH), 0.01)
    close(np.mean(model.typicality(NEW) < 0.05), 0.05, 0.025)

    cli("merge a.gk b.gk -o merged.gk")
    cli("update a.gk b.csv -o updated.gk")
    whole = gk.MDA().fit(["a.csv", "b.csv"], "y")
    for name in "merged", "updated":
        joined = gk.load(f"{name}.gk")
        assert joined.subclasses_ == {0: 5, 1: 4}
        close(joined.score_samples(NEW).mean(), whole.score_samples(NEW).mean(), 0.01)

    cli("fit b.csv --target y --model lda -o lda.gk")
    assert "kind" in cli("merge a.gk lda.gk -o no.gk", fail=True).err
    assert "--model mixture" in cli("fit a.csv --target y --subclasses 2 -o no.gk", fail=True).err


def test_a_merge_keeps_clusters_that_only_one_side_saw_and_the_number_asked_for(cli):
    table = pd.DataFrame(X, columns=["p", "q"]).assign(y=Y)
    for name, part in table.groupby(table.p > 2):
        part.to_csv(f"{name}.csv", index=False)
        cli(f"fit {name}.csv --target y --model mixture -o {name}.gk")
        cli(f"fit {name}.csv --target y --model mixture --subclasses 3 -o {name}3.gk")
    cli("merge True.gk False.gk -o m.gk")
    cli("merge True3.gk False3.gk -o m3.gk")
    assert gk.load("m.gk").score(NEW, TRUTH) > 0.98
    assert gk.load("m3.gk").subclasses_ == {0: 3, 1: 3}
