"""Columns, and pairs of columns, that few rows have; and columns whose values come late."""

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, log_densities, with_gaps

import gausskit as gk
from gausskit.fitting import tally
from gausskit.model.estimate import STALE

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


def shifted(n, d, seed, correlation=0.0):
    """Two classes that differ in their first three columns."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.normal(size=(n, d)) + 1.5 * np.outer(y, np.arange(d) < 3)
    return X * (1 - correlation) ** 0.5 + correlation**0.5 * rng.normal(size=(n, 1)), y


def only_first(X, count, columns=-1):
    X = X.copy()
    X[count:, columns] = np.nan
    return X


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [2, 5, 13])
def test_a_nearly_empty_column_of_noise_changes_no_posterior(make, count, seed):
    X, y = shifted(300, 10, seed)
    X[:count, -1] = np.resize([0.3, 0.3, -1, -1, 2], count) + 0.1 * y[:count]
    model = make().fit(only_first(X, count), y)
    close(model.predict_proba(X), make().fit(X[:, :-1], y).predict_proba(X[:, :-1]), 1e-6)
    assert len(model.notes_) == 1 and "Too few rows have a value in column 9" in model.notes_[0]


@pytest.mark.parametrize("shape", [(300, 6), (40, 200)])
def test_a_few_values_that_separate_by_chance_decide_nothing(make, shape):
    X, y = shifted(*shape, 0)
    X[:4, -1] = y[:4]
    queries = X + np.eye(shape[1])[-1] * (1 - 2 * y[:, None])
    model = make().fit(only_first(X, 4), y)
    assert np.mean(model.predict(queries) == make().fit(X[:, :-1], y).predict(X[:, :-1])) == 1


@pytest.mark.parametrize("model", [gk.LDA(), gk.QDA(), gk.NaiveBayes(), gk.AutoGDA()], ids=repr)
def test_a_thin_column_that_plainly_separates_earns_its_say(model):
    (X, y), (T, t) = shifted(300, 10, 0), shifted(3000, 10, 1)
    X[:, -1] += 6 * y
    T[:, -1] += 6 * t
    assert model.fit(only_first(X, 20), y).score(T, t) > 0.98  # the other columns alone reach 0.90


@pytest.mark.parametrize("shape,boundary", [((200, 20), "any"), ((60, 200), "quadratic")])
def test_many_thin_columns_neither_mislead_the_tuning_nor_flatter_its_estimate(shape, boundary):
    (X, y), (T, t) = shifted(*shape, 0), shifted(3000, shape[1], 1)
    half = shape[1] // 2
    rng = np.random.default_rng(0)
    for j in range(half, shape[1]):
        X[rng.permutation(len(y))[4:], j] = np.nan
    model, without = (gk.AutoGDA(boundary=boundary).fit(table, y) for table in (X, X[:, :half]))
    assert model.score(T, t) > without.score(T[:, :half], t) - 0.03
    assert abs(model.estimated_error_ - without.estimated_error_) < 0.05


def test_a_class_with_few_values_borrows_from_the_others():
    (X, y), (T, t) = shifted(600, 10, 0), shifted(3000, 10, 1)
    X[25::2, -1] = np.nan
    model = gk.QDA().fit(X, y)
    assert model.score(T, t) > gk.QDA().fit(X[:, :-1], y).score(T[:, :-1], t) - 0.01
    assert model.notes_ == [
        "There are few values of column 9 in class 1, so the other classes partly stand in."
    ]


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
@pytest.mark.parametrize("correlation", [0, 0.7])
@pytest.mark.parametrize("overlap", [6, 26])
def test_blocks_that_hardly_overlap_are_no_worse_than_blocks_that_never_do(corner, overlap, correlation):
    (X, y), (T, t) = shifted(600, 20, 0, correlation), shifted(3000, 20, 1, correlation)
    X[overlap:310, 10:] = X[310:, :10] = np.nan
    model = corner().fit(X, y)
    assert model.score(T, t) > corner().fit(X[overlap:], y[overlap:]).score(T, t) - 0.015
    assert len(model.notes_) == 1 and "direct links" in model.notes_[0]
    assert model.notes_ == model.partial_fit(X[-2:], y[-2:]).notes_


def test_blocks_that_never_overlap_are_independent_given_the_common_columns():
    X, y = shifted(2000, 4, 0, correlation=0.6)
    X[:1000, 2] = X[1000:, 3] = np.nan
    precision = np.linalg.inv(gk.LDA().fit(X, y).covariance_)
    close(precision[2, 3], 0, 1e-6)
    assert (precision[:2, 2:] < -0.2).all()


def andersons(X, y, pooled):
    """The maximum-likelihood means and covariances when only the last column has gaps."""
    classes, seen = np.unique(y), ~np.isnan(X[:, -1])
    if not pooled:
        parts = [andersons(X[y == k], y[y == k], pooled=True) for k in classes]
        return np.vstack([means for means, _ in parts]), np.array([cov for _, cov in parts])
    indicators, known = (y[:, None] == classes) * 1.0, X[:, :-1]
    design = np.column_stack([known, indicators])
    coefficients = np.linalg.lstsq(design[seen], X[seen, -1])[0]
    residual = np.mean((X[seen, -1] - design[seen] @ coefficients) ** 2)
    fitted = np.column_stack([known, design @ coefficients])
    means = np.linalg.lstsq(indicators, fitted)[0]
    cov = np.cov((fitted - indicators @ means).T, bias=True)
    cov[-1, -1] += residual
    return means, cov


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
@pytest.mark.parametrize("kept", [2**22, 2000])
def test_a_sparse_column_with_enough_values_is_exact(corner, kept, monkeypatch):
    monkeypatch.setattr(tally, "_INCOMPLETE_CELLS", kept)
    X, y = blobs((20_000, 20_000))
    X[np.where(X[:, 0] > 0, np.arange(len(y)) % 100, np.arange(len(y)) % 400) > 0, -1] = np.nan
    model = corner().fit(X, y)
    means, covariance = andersons(X, y, pooled=corner is gk.LDA)
    close(model.means_, means)
    close(model.covariance_, covariance)
    assert model.notes_ == []


def test_several_tiers_of_sparse_columns_reach_a_maximum_of_the_likelihood(make):
    X, y = blobs((3000, 3000), 5)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) > [0.9, 0.1, 1, 0.45, 0.4]] = np.nan
    model = make().fit(X, y)
    assert model.notes_ == []
    push, bend = rng.normal(size=(2, 5)), rng.normal(size=model.covariance_.shape)
    bend = (bend + bend.mT) * (np.eye(5) if model.diagonal else 1)
    lower, middle, upper = (
        log_densities(model.means_ + h * push, np.broadcast_to(model.covariance_ + h * bend, (2, 5, 5)), X)[
            np.arange(len(y)), y
        ].sum()
        for h in (-1e-6, 0, 1e-6)
    )
    assert abs(upper - lower) / 2e-6 < 1e-2 and max(lower, upper) < middle


LATE, LATE_Y = blobs((1200, 1000, 800), 5)
LATE[:, -1] += 100 + 3 * LATE_Y
LATE[:2400, -1] = np.nan


def test_a_late_column_in_a_long_stream_is_as_in_one_fit(make, monkeypatch):
    expected = make().fit(LATE, LATE_Y)
    monkeypatch.setattr(tally, "_INCOMPLETE_CELLS", 1000)
    monkeypatch.setattr("gausskit.fitting.incremental._WAITING_CELLS", 1)
    model = make()
    for rows in np.split(np.arange(3000), 10):
        model.partial_fit(LATE[rows], LATE_Y[rows])
    close(model.means_, expected.means_)
    close(model.covariance_, expected.covariance_)
    assert model.notes_ == []


@pytest.mark.parametrize("model", ["lda", "qda", "naive"])
def test_a_column_that_a_saved_model_never_saw_comes_into_use(cli, model):
    for name, rows in ("early", slice(2400)), ("late", slice(2400, None)), ("all", slice(None)):
        table = np.column_stack([LATE, LATE_Y])[rows]
        np.savetxt(f"{name}.csv", table, "%.17g", ",", header="a,b,c,d,e,y", comments="")
        cli(f"fit {name}.csv --columns a b c d e --target y --model {model} -o {name}.gk")
    cli("merge early.gk late.gk -o merged.gk")
    cli("update early.gk late.csv")
    for joined in gk.load("merged.gk"), gk.load("early.gk"):
        close(joined.predict_proba(LATE), gk.load("all.gk").predict_proba(LATE))
        assert joined.notes_ == [STALE]


@pytest.mark.parametrize("kind", [gk.LDA, gk.QDA, gk.NaiveBayes, gk.AutoGDA])
def test_a_column_that_a_first_file_left_empty_joins_when_a_later_one_fills_it(kind, cli):
    frame = pd.DataFrame(LATE[:, ::-1], columns=list("edcba")).assign(y=LATE_Y, remarks=None)
    frame[:2400].to_csv("early.csv", index=False)
    frame[2400:].assign(remarks=[f"seen {i} times" for i in range(600)]).to_csv("late.csv", index=False)
    model = kind().partial_fit("early.csv", "y")
    assert model.notes_ == ["Left out 'e' and 'remarks': no values."]
    model.save("m.gk")
    from_a_frame = gk.load("m.gk").partial_fit(frame[2400:], "y")
    kind().fit(frame[2400:].drop(columns="remarks"), "y").save("late.gk")
    cli("merge m.gk late.gk -o merged.gk")
    assert "Added column 'e'" in cli("update m.gk late.csv").err
    expected = kind().fit(frame.drop(columns="remarks"), "y")
    for found in model.partial_fit("late.csv", "y"), gk.load("m.gk"), from_a_frame, gk.load("merged.gk"):
        assert list(found.feature_names_in_) == list("dcbae")
        assert [note for note in found.notes_ if note != STALE] == ["Left out 'remarks': no values."]
        close(found.means_[:, -1], expected.means_[:, 0], 0.05 if kind is gk.AutoGDA else 1e-9)
    close(model.predict_proba(frame), expected.predict_proba(frame), 1e-7)


def test_a_few_early_values_do_not_outvote_many_later_ones(make):
    X = LATE.copy()
    X[:3, -1] = 99, 105, 107
    model = make().fit(X[:2400], LATE_Y[:2400])
    assert "Too few rows" in model.notes_[0]
    close(model.partial_fit(X[2400:], LATE_Y[2400:]).means_, make().fit(X, LATE_Y).means_, 0.05)
    assert model.notes_ == []


def test_updates_that_bring_no_values_do_not_shrink_a_thin_column_again(tmp_path):
    X, y = shifted(3000, 6, 0, correlation=0.6)
    X = only_first(X, 30)
    model = gk.LDA()
    for rows in np.split(np.arange(3000), 20):
        model.partial_fit(X[rows], y[rows]).save(tmp_path / "m.gk")
        model = gk.load(tmp_path / "m.gk")
    close(model.covariance_, gk.LDA().fit(X, y).covariance_, 0.05)


def test_a_class_gets_its_own_mean_when_its_values_come(make):
    X, y = blobs((600, 600, 600))
    X[:, -1] += 10 * y
    X[:1200, -1] = np.where(y[:1200] == 2, np.nan, X[:1200, -1])
    model = make().fit(X[:1200], y[:1200])
    assert "no value of column 3 in class 2" in model.notes_[0]
    close(model.partial_fit(X[1200:], y[1200:]).means_, make().fit(X, y).means_, 0.02)
    assert model.notes_ == []


def test_a_late_column_of_wide_data():
    X, y = blobs((40, 40), 300)
    X[:, -1] += 100
    X[:30, -1] = np.nan
    model = gk.LDA(shrinkage=0.5).fit(X[:30], y[:30]).partial_fit(X[30:], y[30:])
    close(model.predict_log_proba(X), gk.LDA(shrinkage=0.5).fit(X, y).predict_log_proba(X), 1e-7)
    close(model.means_[:, -1], [np.nanmean(X[y == k, -1]) for k in (0, 1)])


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
@pytest.mark.parametrize("lost", [0.2, 0.8])
def test_of_two_copies_the_fuller_is_kept(corner, lost):
    X, y = blobs((600, 400))
    padded = np.column_stack([with_gaps(1.8 * X[:, 0] + 32, lost), X])
    model = corner().fit(padded, y)
    assert model.set_aside_ == {0: "redundant"}
    close(model.predict_proba(padded), corner().fit(X, y).predict_proba(X), 1e-7)


def test_thin_evidence_obeys_the_laws(make):
    X, y = blobs((120, 90, 70), 6)
    X[9:, 0] = X[4:140, 1] = X[140:, 2] = np.nan
    X[y == 1, 3] = np.nan
    queries, _ = blobs((9, 9, 9), 6, seed=1)
    expected = make().fit(X, y).predict_proba(queries)
    units = np.array([1e-9, 1, 1e9, 1e3, 1e-3, 5])
    close(make().fit((X + 1e3) * units, y).predict_proba((queries + 1e3) * units), expected, 1e-7)
    close(make().fit(X[::-1, ::-1], y[::-1]).predict_proba(queries[:, ::-1]), expected, 1e-7)
    close(make().fit(X, y, np.full(len(y), 1 / len(y))).predict_proba(queries), expected, 1e-7)
    weights = np.arange(len(y)) % 3
    repeated = make().fit(X.repeat(weights, axis=0), y.repeat(weights))
    close(make().fit(X, y, weights).predict_proba(queries), repeated.predict_proba(queries), 1e-7)


def test_one_gaussian_keeps_a_thin_columns_spread_and_says_so():
    X, _ = shifted(300, 10, 0)
    with pytest.warns(gk.RegularizedWarning, match="Too few rows have a value in column 9"):
        gaussian = gk.Gaussian.fit(only_first(X, 6))
    assert gaussian.rank == 10
    close(gaussian.variances[-1] / X[:6, -1].var(ddof=1), 1, 0.1)
    close(gaussian.cov[:-1, :-1], np.cov(X[:, :-1].T, bias=True))
