"""Tests of whether the class means differ: on all variables, on each, and for each pair of classes."""

from typing import Any

import numpy as np
import scipy

from gausskit.core.blocks import squared_norms
from gausskit.core.distances import middle
from gausskit.stats.study import Study
from gausskit.stats.table import Table, TestResult


def wilks(X: Any, y: Any = None, sample_weight: Any = None) -> TestResult:
    """The four MANOVA tests that the class means are equal, from the eigenvalues e of W^-1 B.

    Wilks' lambda = prod 1 / (1 + e) is the `statistic`, with Rao's F for the `pvalue`. The others are
    Pillai's sum e / (1 + e), Hotelling-Lawley's sum e, and Roy's max e, whose p is a lower bound.
    """
    study = Study.of(X, y, sample_weight)
    roots, p, q, v = study.canonical.eigenvalues, len(study.variables), study.between_df, study.within_df
    least, most = min(p, q), max(p, q)
    log_lambda, pillai = -np.log1p(roots).sum(), (roots / (1 + roots)).sum()
    power = np.sqrt(((p * q) ** 2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1
    with np.errstate(over="ignore"):
        rows = [  # the statistic, the ratio of sums of squares that it amounts to, and the degrees of freedom
            (
                np.exp(log_lambda),
                np.expm1(-log_lambda / power),
                p * q,
                (v - (p - q + 1) / 2) * power - p * q / 2 + 1,
            ),
            (pillai, pillai / (1 / (1 + roots)).sum(), p * q, least * (v - p + least)),
            (roots.sum(), roots.sum() / least, p * q, least * (v - p - 1) + 2),
            (roots[0], roots[0], most, v - most + q),
        ]
    values, ratios, df1, df2 = np.array(rows).T
    tests = _f_columns(ratios, df1, np.where(df2 > 0, df2, np.nan))
    return TestResult(
        "Tests that the class means are equal",
        {"test": ["Wilks", "Pillai", "Hotelling-Lawley", "Roy"], "statistic": values} | tests,
        study.notes,
        statistic=float(values[0]),
        pvalue=float(tests["p"][0]),
    )


def f_tests(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """One-way analysis of variance for each variable: F = (B_jj / (K - 1)) / (W_jj / (N - K))."""
    study = Study.of(X, y, sample_weight, "diagonal")
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = squared_norms(study.between_rows.T) / study.moments.scatter.diagonals.sum(axis=0)
    return Table(
        "Tests of each variable alone",
        {"variable": list(study.moments.columns), "Wilks": 1 / (1 + ratios)}
        | _f_columns(ratios, study.between_df, study.within_df),
        study.row_notes,
    )


def distances(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """The Mahalanobis distance D between each pair of class means, under S = W / (N - K).

    Hotelling's T^2 = D^2 n_a n_b / (n_a + n_b) tests that they are equal. P-values are not adjusted.
    """
    study = Study.of(X, y, sample_weight)
    means, counts, classes = study.model.densities.means, study.moments.counts, study.moments.classes
    white = study.model.covariances.factor.whiten(means - middle(means))
    squares = np.concatenate([squared_norms(white[k + 1 :] - point) for k, point in enumerate(white)])
    a, b = np.triu_indices(len(classes), 1)
    ratios, p = squares / (1 / counts[a] + 1 / counts[b]) / study.within_df, means.shape[1]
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
