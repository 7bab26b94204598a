"""Intervals, regions and Bayes' rule for one Gaussian."""

import numpy as np
import pytest
from oracles import blobs, close, log_densities, with_gaps
from scipy import stats

import gausskit as gk

X = blobs((25,), 3)[0]
TRUTH = gk.Gaussian([1, -2], [[1, 0.8], [0.8, 4]])
PRIOR = gk.stats.NormalInverseWishart([1, 0, -1], 2, np.diag([1.0, 2, 3]), 6)


def test_figures_match_scipy():
    found = gk.stats.describe(X, level=0.9)
    close([found.means["lower"], found.means["upper"]], stats.ttest_1samp(X, 0).confidence_interval(0.9))
    close(found.means["std error"], stats.sem(X))
    close([found.variances["ML"], found.variances["unbiased"]], [X.var(axis=0), X.var(axis=0, ddof=1)])
    likelihood = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T, bias=True)).logpdf(X).sum()
    close([found.aic, found.bic], np.array([18, 9 * np.log(25)]) - 2 * likelihood)
    assert found.bias_factor == 24 / 25
    close(gk.stats.describe(X[:, 0]).confidence_region.pvalue(0.3), stats.ttest_1samp(X[:, 0], 0.3).pvalue)


@pytest.mark.parametrize(("n", "missing"), [(6, 0), (60, 0.2)])
def test_coverage(n, missing):
    rng, hits = np.random.default_rng(0), []
    for seed in range(300 if missing else 2000):
        found = gk.stats.describe(with_gaps(TRUTH.sample(n, rng), missing, seed), level=0.9)
        pairs = (found.means, TRUTH.mean), (found.variances, TRUTH.variances)
        regions = (found.confidence_region, TRUTH.mean), (found.prediction_region, TRUTH.sample(1, rng)[0])
        hits.append([table["lower"][1] < truth[1] < table["upper"][1] for table, truth in pairs])
        hits[-1] += [region.contains(point) for region, point in regions]
    close(np.mean(hits, axis=0), [0.9] * 4, 3 * np.sqrt(0.09 / len(hits)))


def test_with_missing_cells_the_likelihood_is_of_what_was_seen():
    holed = with_gaps(blobs((80,), 3)[0])
    found = gk.stats.describe(holed)
    close(found.log_likelihood, log_densities([found.mle.mean], [found.mle.cov], holed).sum())
    close(found.means["n"], (~np.isnan(holed)).sum(axis=0))


def test_too_few_rows_have_intervals_but_no_regions():
    found = gk.stats.describe(X[:3])
    assert np.isfinite(found.means["lower"]).all() and "radius" not in str(found)
    with pytest.raises(ValueError, match="more rows than columns"):
        found.confidence_region.contains(X)


def belief(law, mean, cov):
    return stats.invwishart(law.df, law.scale).logpdf(cov) + stats.multivariate_normal(
        law.mean, cov / law.rows
    ).logpdf(mean)


def test_the_posterior_is_prior_times_likelihood():
    posterior = PRIOR.update(X)
    points = [(X[i], np.cov(X[i : i + 9].T)) for i in range(4)]
    evidence = [
        belief(PRIOR, *p) + stats.multivariate_normal(*p).logpdf(X).sum() - belief(posterior, *p)
        for p in points
    ]
    # The same evidence is the product of each row's predictive density, given the rows before it.
    chained = PRIOR.predictive.logpdf(X[0]) + sum(
        PRIOR.update(X[:i]).predictive.logpdf(X[i]) for i in range(1, 25)
    )
    close(evidence, [chained] * 4)
    close(PRIOR.update(X[:10]).update(X[10:]).scale, posterior.scale)


def test_the_map_is_the_peak():
    posterior = PRIOR.update(X)
    mean, cov = posterior.map.mean, posterior.map.cov
    nearby = [(mean + 1e-3, cov), (mean - 1e-3, cov), (mean, cov * 1.001), (mean, cov * 0.999)]
    assert max(belief(posterior, *point) for point in nearby) < belief(posterior, mean, cov)


def test_predictive_intervals_hold_their_share_of_draws():
    law = gk.stats.NormalInverseWishart.around(TRUTH, rows=3).predictive
    draws, (low, high) = law.sample(100_000, rng=0), law.interval(0.8)
    close(((low < draws) & (draws < high)).mean(axis=0), [0.8, 0.8], 0.005)
