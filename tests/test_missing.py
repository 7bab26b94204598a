"""Missing cells: EM in fitting, marginals in scoring."""

import numpy as np
import pytest
from oracles import blobs, close, literal_fit, log_densities, posteriors, with_gaps

import gausskit as gk
from gausskit.fitting import tally

FULL, Y = blobs((120, 90, 70))
X = with_gaps(FULL)


def test_monotone_gaps_have_andersons_closed_form():
    a, b = FULL[:, 0], FULL[:, 1].copy()
    b[a > 0.3] = np.nan
    slope, intercept = np.polyfit(a[a <= 0.3], b[a <= 0.3], 1)
    residual = np.nanvar(b - slope * a)
    fitted = gk.Gaussian.fit(np.column_stack([a, b]))
    close(fitted.mean, [a.mean(), intercept + slope * a.mean()], 1e-7)
    close(fitted.cov, a.var() * np.outer([1, slope], [1, slope]) + np.diag([0, residual]), 1e-7)


def test_the_fit_is_a_stationary_point_of_the_observed_likelihood(make):
    model, rng = make().fit(X, Y), np.random.default_rng(0)
    covariances = np.broadcast_to(model.covariance_, (3, 4, 4))
    for _ in range(3):
        push, bend = rng.normal(size=(3, 4)), rng.normal(size=model.covariance_.shape)
        bend = (bend + bend.mT) * (np.eye(4) if model.diagonal else 1)
        lower, middle, upper = (
            log_densities(model.means_ + h * push, covariances + h * bend, X)[np.arange(len(Y)), Y].sum()
            for h in (-1e-5, 0, 1e-5)
        )
        assert abs(upper - lower) / 2e-5 < 1e-3 and max(lower, upper) < middle


@pytest.mark.parametrize("tails", [None, 5])
@pytest.mark.parametrize("d", [4, 200])
def test_scoring_marginalises_exactly(make, tails, d):
    train, y = blobs((30, 20, 20), d)
    model, queries = make(shrinkage=0.3, tails=tails).fit(train, y), with_gaps(train[:12] / 9, 0.4)
    queries[0] = np.nan
    parts = literal_fit(train, y, model.pooling, 0.3, diagonal=model.diagonal)
    close(model.predict_proba(queries), posteriors(*parts, queries, tails), 1e-8)
    close(model.predict_proba(queries)[0], model.priors_)


def test_imputed_cells_are_conditional_means(make):
    model, row = make().fit(FULL, Y), np.array([[np.nan, 1, np.nan, -1]])
    by_class = [gaussian.condition({1: 1, 3: -1}).mean for gaussian in model.gaussians_.values()]
    close(model.impute(row)[0, [0, 2]], model.predict_proba(row)[0] @ by_class)
    close(model.impute(FULL), FULL, 0)


def test_batches_equal_one_fit(make):
    model = make()
    for rows in np.array_split(np.argsort(Y), 9):
        model.partial_fit(X[rows], Y[rows])
    close(model.predict_proba(X), make().fit(X, Y).predict_proba(X), 1e-7)


def test_more_incomplete_rows_than_are_kept(make, monkeypatch):
    X, y = blobs((3000, 2000))
    X = with_gaps(X)
    expected = make().fit(X, y).predict_proba(X)
    monkeypatch.setattr(tally, "_INCOMPLETE_CELLS", 1200)
    close(make().fit(X, y).predict_proba(X), expected, 1e-7)
    model = make()
    for rows in np.array_split(np.arange(len(y)), 10):
        model.partial_fit(X[rows], y[rows])
    # Batches cannot be read again, so this is incremental EM: far nearer than the sampling error of 0.02.
    close(model.predict_proba(X), expected, 0.005)


def test_units_do_not_matter(make):
    moved = (X + 1e4) * [1e-9, 1, 1e3, 1e9]
    close(make().fit(moved, Y).predict_proba(moved), make().fit(X, Y).predict_proba(X), 1e-7)


@pytest.mark.parametrize("filler", [np.nan, 0.1])
def test_an_empty_or_constant_column_changes_nothing(make, filler):
    padded = np.column_stack([X, with_gaps(np.full(len(X), filler), seed=1)])
    with pytest.warns(gk.RegularizedWarning, match="column 4"):
        model = make().fit(padded, Y)
    close(model.predict_proba(padded), make().fit(X, Y).predict_proba(X), 1e-7)


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
def test_a_copy_with_the_same_gaps_changes_nothing(corner):
    padded = np.column_stack([X, 2 * X[:, 0]])
    with pytest.warns(gk.RegularizedWarning, match="column 4"):
        model = corner().fit(padded, Y)
    close(model.predict_proba(padded), corner().fit(X, Y).predict_proba(X), 1e-6)


def test_a_column_that_one_class_never_has(make):
    holed = np.where((Y == 2)[:, None] & (np.arange(4) == 0), np.nan, FULL)
    with pytest.warns(gk.RegularizedWarning, match="no value of column 0 in class 2"):
        model = make().fit(holed, Y)
    assert model.score(FULL, Y) > make().fit(FULL[:, 1:], Y).score(FULL[:, 1:], Y) - 0.05


@pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
def test_no_complete_row_is_needed(make):
    full, y = blobs((1500, 1500), 6)
    holed = full.copy()
    holed[np.arange(len(y)), np.arange(len(y)) % 6] = np.nan
    close(make().fit(holed, y).covariance_, make().fit(full, y).covariance_, 0.12)


def test_changing_to_a_diagonal_model_between_batches():
    model = gk.GDA(pooling=0).partial_fit(X[:99], Y[:99])
    model.predict(X)
    model.set_params(diagonal=True).partial_fit(X[99:], Y[99:])
    close(model.predict_proba(X), gk.NaiveBayes().fit(X, Y).predict_proba(X), 1e-7)


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
def test_a_sum_that_is_missing_with_its_parts_changes_nothing(corner):
    padded = np.column_stack([X, X[:, 0] + X[:, 1]])
    with pytest.warns(gk.RegularizedWarning, match="column 4: determined"):
        model = corner().fit(padded, Y)
    close(model.predict_proba(padded), corner().fit(X, Y).predict_proba(X), 1e-6)


def test_wide_data_with_gaps_keeps_its_variances():
    rows = with_gaps(np.random.default_rng(0).normal(size=(50, 1000)), 0.3, seed=1)
    with pytest.warns(gk.RegularizedWarning, match="class means"):
        close(gk.Gaussian.fit(rows, unbiased=True).variances.mean(), 1, 0.02)


@pytest.mark.parametrize("far", [0, 1e6])
def test_many_classes_with_one_covariance_are_marginalised_exactly(far):
    train, y = blobs((30,) * 12, 5)
    train[y == 0] += far
    queries = with_gaps(train[y > 0], 0.4)
    close(gk.LDA().fit(train, y).predict_proba(queries), posteriors(*literal_fit(train, y), queries), 1e-8)


@pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
def test_empty_columns_change_neither_leave_one_out_nor_the_tests():
    padded = np.column_stack([X, np.full((len(X), 5), np.nan)])
    close(gk.leave_one_out(gk.LDA(), padded, Y), gk.leave_one_out(gk.LDA(), X, Y), 1e-7)
    close(gk.stats.wilks(padded, Y).statistic, gk.stats.wilks(X, Y).statistic)
    close(gk.stats.mardia(padded).statistic, gk.stats.mardia(X).statistic)
