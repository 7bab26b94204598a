"""Tests of whether the class means differ: on all variables, on each, and for each pair of classes."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from gausskit.data.categories import Variables
from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.rank import RESOLUTION
from gausskit.model.class_moments import require_classes
from gausskit.stats.marginals import Marginals
from gausskit.stats.rao import rao_test
from gausskit.stats.study import MORE_ROWS_THAN_CLASSES, Study
from gausskit.stats.table import Table, TestResult
from gausskit.types import Floats, Indices


class _Criterion(NamedTuple):
    statistic: float
    ratio: float
    """The ratio of sums of squares that the statistic amounts to."""
    df1: float
    df2: float


def wilks(X: Any, y: Any = None, sample_weight: Any = None) -> TestResult:
    """The four MANOVA tests that the class means are equal, from the eigenvalues e of W^-1 B.

    Wilks' lambda = prod 1 / (1 + e) is the `statistic`, with Rao's F for the `pvalue`. The others are
    Pillai's sum e / (1 + e), Hotelling-Lawley's sum e, and Roy's max e, whose p is a lower bound.
    """
    study = Study.of(X, y, sample_weight)
    criteria = _criteria(study.canonical.eigenvalues, study.n_columns, study.between_df, study.within_df)
    values, ratios, df1, df2 = np.array(list(criteria.values())).T
    tests = _f_columns(ratios, df1, np.where(df2 > 0, df2, np.nan))
    return TestResult(
        "Tests that the class means are equal",
        {"test": list(criteria), "statistic": values} | tests,
        study.notes,
        statistic=float(values[0]),
        pvalue=float(tests["p"][0]),
    )


def _criteria(roots: Floats, p: int, q: int, v: float) -> dict[str, _Criterion]:
    """The standard F approximations, for p variables and q and v degrees of freedom between and within."""
    least = min(p, q)
    most = max(p, q)
    log_lambda = -np.log1p(roots).sum()
    pillai = (roots / (1 + roots)).sum()
    return {
        "Wilks": _Criterion(np.exp(log_lambda), *rao_test(log_lambda, p, q, v)),
        "Pillai": _Criterion(pillai, pillai / (1 / (1 + roots)).sum(), p * q, least * (v - p + least)),
        "Hotelling-Lawley": _Criterion(roots.sum(), roots.sum() / least, p * q, least * (v - p - 1) + 2),
        "Roy": _Criterion(roots[0], roots[0], most, v - most + q),
    }


def f_tests(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """One-way analysis of variance for each variable: F = (B_jj / (K - 1)) / (W_jj / (n - K)).

    Each is tested on all its n values, whatever else their rows lack, among the classes that have any.
    A category is one variable, with Wilks' lambda of its indicators and Rao's F.
    """
    found = Marginals.of(X, y, sample_weight)
    observed = found.observed
    require_classes(found.classes)
    if observed.totals.sum() < len(found.classes) + 1:
        raise ValueError(MORE_ROWS_THAN_CLASSES)
    variables = Variables.of(found.columns)
    n_values = found.n_values[variables.firsts]
    n_classes = np.count_nonzero(observed.counts, axis=0)[variables.firsts]
    between_df = np.maximum(n_classes - 1, 0)
    within_df = n_values - n_classes
    sizes = np.ones(len(n_values))
    with np.errstate(divide="ignore", invalid="ignore"):
        log_lambdas = -np.log1p(observed.between_squares / observed.within_squares)[variables.firsts]
        for j, positions in variables.categories.items():
            log_lambdas[j], sizes[j] = _of_category(
                observed.counts[:, positions] * observed.means[:, positions]
            )
        # With more levels than rows, any labels would separate.
        log_lambdas[(sizes > within_df) | (between_df == 0)] = np.nan
        tests = _f_columns(*rao_test(log_lambdas, sizes, between_df, within_df))
    columns = {"variable": variables.names, "n": n_values, "Wilks": np.exp(log_lambdas)}
    return Table("Tests of each variable alone", columns | tests)


def strongest_first(tests: Table) -> Indices:
    """The rows of `f_tests` by p-value, since a category's F has degrees of freedom of its own."""
    return np.lexsort((tests["Wilks"], tests["p"]))


def _of_category(counts: Floats) -> tuple[float, int]:
    """log lambda and the number of free indicators, from the rows of each class in each level."""
    counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
    if min(counts.shape) <= 1:
        return np.nan, 1
    # After the first, which is 1, the singular values are the canonical correlations.
    scaled = counts / np.sqrt(np.outer(counts.sum(axis=1), counts.sum(axis=0)))
    unexplained = 1 - np.linalg.svd(scaled, compute_uv=False)[1:] ** 2
    log_lambda = -np.inf if unexplained.min() < RESOLUTION else float(np.log(unexplained).sum())
    return log_lambda, counts.shape[1] - 1


def distances(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """The Mahalanobis distance D between each pair of class means, under S = W / (N - K).

    Hotelling's T^2 = D^2 n_a n_b / (n_a + n_b) tests that they are equal. P-values are not adjusted.
    """
    study = Study.of(X, y, sample_weight)
    means = study.model.ellipsoids.means
    counts = study.moments.counts
    classes = study.moments.classes
    white = study.model.covariances.factor.whiten(means - middle(means))
    squares = np.concatenate([squared_norms(white[k + 1 :] - point) for k, point in enumerate(white)])
    a, b = np.triu_indices(len(classes), 1)
    ratios = squares / (1 / counts[a] + 1 / counts[b]) / (counts.sum() - len(classes))
    p = means.shape[1]
    return Table(
        "Distances between class means",
        {"class": classes[a], "other class": classes[b].astype(object), "distance": np.sqrt(squares)}
        | _f_columns(ratios, p, study.within_df - p + 1),
        study.notes,
    )


def _f_columns(ratios: Any, df1: Any, df2: Any) -> dict[str, Any]:
    """The F test of ratios of sums of squares."""
    f, df1, df2 = np.broadcast_arrays(ratios * df2 / df1, df1, df2)
    return {"F": f, "df1": df1, "df2": df2, "p": scipy.special.fdtrc(df1, df2, f)}
