"""One Gaussian, and moments."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import blobs, close, log_densities, with_gaps
from scipy import stats

import gausskit as gk

X, Y = blobs()
G = gk.Gaussian.fit(X)


@pytest.mark.parametrize(("centre", "digits"), [(1.2, 14), (1000000.2, 9), (10000000.2, 8)])
def test_nist_numerical_accuracy_sets(centre, digits):
    # NIST's NumAcc2 to NumAcc4: a centre, then 500 pairs 0.1 either side of it. The certified sd is 0.1.
    values = np.array([centre, *[round(centre - 0.1, 1), round(centre + 0.1, 1)] * 500])
    fitted = gk.Gaussian.fit(values, unbiased=True)
    assert fitted.mean[0] == pytest.approx(centre, rel=1e-15)
    assert fitted.cov[0, 0] ** 0.5 == pytest.approx(0.1, rel=10.0**-digits)


def test_estimates_and_densities_match_numpy_and_scipy():
    close(G.cov, np.cov(X.T, bias=True), 1e-13)
    close(gk.Gaussian.fit(X, unbiased=True).cov, np.cov(X.T), 1e-13)
    law = stats.multivariate_normal(G.mean, G.cov)
    close(G.logpdf(X), law.logpdf(X))
    close(G.pdf(X[0]), law.pdf(X[0]))
    close(G.entropy(), law.entropy())
    close(G.cdf(X[:3]), law.cdf(X[:3]), 1e-4)
    close(G.mahalanobis(X) ** 2, np.einsum("ni,ij,nj->n", X - G.mean, np.linalg.inv(G.cov), X - G.mean))


def test_univariate():
    g, x = gk.Gaussian(3, 4), np.array([-40.0, 0, 3, 9])
    assert (g.mean.shape, g.cov.shape, np.ndim(g.pdf(1.0))) == ((1,), (1, 1), 0)
    close(g.logpdf(x), stats.norm(3, 2).logpdf(x))
    np.testing.assert_allclose(g.cdf(x), stats.norm(3, 2).cdf(x), rtol=1e-12)
    close(g.kl(gk.Gaussian(0, 1)), (4 + 9 - 1 - np.log(4)) / 2)


def test_it_is_immutable():
    cov = np.eye(2)
    g = gk.Gaussian([0, 0], cov)
    cov[0, 0] = 9
    assert g.cov[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        g.mean[0] = 1


@pytest.mark.parametrize(("cov", "word"), [([[1, 0.5], [0, 1]], "symmetric"), ([[1, 2], [2, 1]], "definite")])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_impossible_covariances_are_refused(cov, word, unit):
    with pytest.raises(ValueError, match=word):
        gk.Gaussian([0, 0], np.multiply(cov, unit))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_conditioning_by_name(frame):
    g = gk.Gaussian.fit(frame(dict(zip("abcd", X.T, strict=True))))
    given = g.condition({"d": 1.0, "b": -0.5})
    slopes = G.cov[np.ix_([0, 2], [3, 1])] @ np.linalg.inv(G.cov[np.ix_([3, 1], [3, 1])])
    assert given.names == ("a", "c")
    close(given.mean, G.mean[[0, 2]] + slopes @ ([1, -0.5] - G.mean[[3, 1]]))
    close(given.cov, G.cov[np.ix_([0, 2], [0, 2])] - slopes @ G.cov[np.ix_([3, 1], [0, 2])])
    close(g.marginal(["c", "a"]).cov, G.cov[np.ix_([2, 0], [2, 0])])
    close(g.kl(g.marginal(list("dcba"))), 0)


def test_samples_have_the_right_moments():
    draws = G.sample(200_000, rng=0)
    close(draws.mean(axis=0), G.mean, 0.02)
    close(np.cov(draws.T), G.cov, 0.03)


@pytest.mark.parametrize("units", [[1, 1, 1, 1], [1e-9, 1e9, 1, 1e3]])
def test_a_singular_gaussian_lives_on_its_subspace(units):
    flat = np.column_stack([X[:, :2], X[:, 0] + X[:, 1], np.full(len(X), 0.1)]) * units
    g, free = gk.Gaussian.fit(flat), gk.Gaussian.fit(X[:, :2])
    assert g.rank == 2
    close(g.mahalanobis(flat), free.mahalanobis(X[:, :2]), 1e-7)
    assert np.isfinite(g.logpdf(flat)).all() and np.isfinite(g.logpdf(g.sample(50, rng=0))).all()
    assert (g.logpdf(flat[0] + np.diag(units) * 1e-3) == -np.inf).all()
    given = g.condition({0: 1.0 * units[0], 1: 2.0 * units[1]})
    assert given.rank == 0
    close(given.mean / units[2:], [3, 0.1])
    close(g.impute(np.array([1, np.nan, 3, np.nan]) * units) / units, [1, 2, 3, 0.1], 1e-7)
    close(g.kl(g), 0, 1e-7)
    assert g.kl(gk.Gaussian.fit(X * units)) == np.inf


def test_singular_density_matches_scipy():
    flat = X[:, :2] @ [[1, 0, 2], [0, 1, -1]]
    g = gk.Gaussian.fit(flat)
    close(g.logpdf(flat), stats.multivariate_normal(g.mean, g.cov, allow_singular=True).logpdf(flat))


def test_wide_rows_are_all_on_the_subspace():
    wide = np.random.default_rng(0).normal(size=(10, 500))
    g = gk.Gaussian.fit(wide)
    close(g.mahalanobis(wide) ** 2, np.full(10, 9.0))
    assert g.logpdf(wide[0] + 0.01) == -np.inf


def test_missing_cells_are_marginalised():
    queries = with_gaps(X, 0.4)
    close(G.logpdf(queries), log_densities([G.mean], [G.cov], queries)[:, 0])
    close(G.impute([np.nan, 1, np.nan, 2])[[0, 2]], G.condition({1: 1, 3: 2}).mean)


def test_moments_add_up_by_label_and_by_name():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(list("zyx"))[Y])
    parts = [frame[Y == 0], frame[Y != 0][:30][list("dcbay")], frame[Y != 0][30:]]
    total = sum(gk.Moments.of(part, "y") for part in parts)
    assert list(total.classes) == list("xyz")
    close(total.counts, [30, 40, 60])
    close(total.means, [X[Y == k].mean(axis=0) for k in (2, 1, 0)])
    close(total.scatter, [np.cov(X[Y == k].T) * (sum(Y == k) - 1) for k in (2, 1, 0)])
    close(total.ranges, [X.min(axis=0), X.max(axis=0)], 0)


def test_moments_refuse_missing_cells():
    with pytest.raises(ValueError, match="Row 1 has no value in column 0"):
        gk.Moments.of([[1, 2], [np.nan, 3]])


@pytest.mark.parametrize(("origin", "units"), [(0, 1), (1e8, 1), (3, [1e-12, 1, 1e12])])
def test_a_small_array_gives_what_any_other_input_does(origin, units):
    rows = (np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=1) + origin) * units
    quick, usual = gk.Gaussian.fit(rows, unbiased=True), gk.Gaussian.fit(rows.tolist(), unbiased=True)
    assert quick.mean == pytest.approx(usual.mean, rel=1e-14) and quick.cov == pytest.approx(
        usual.cov, rel=1e-12
    )
    close(quick.logpdf(rows), quick.logpdf(rows.tolist()), 1e-12)
