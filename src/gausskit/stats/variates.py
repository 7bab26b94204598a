"""Tables of the canonical variates: how much each separates, and what it is made of."""

from typing import Any

import numpy as np
import scipy

from gausskit.stats.study import Study
from gausskit.stats.table import Table
from gausskit.types import Floats


def canonical(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """The eigenvalues e of W^-1 B, their shares, and the canonical correlations sqrt(e / (1 + e)).

    Each row tests that this variate and all later ones separate nothing, by Bartlett's
    chi-square = -(N - 1 - (d + K) / 2) log lambda.
    """
    study = Study.of(X, y, sample_weight)
    roots = study.canonical.eigenvalues
    n_columns = len(study.variables)
    log_lambdas = -np.cumsum(np.log1p(roots)[::-1])[::-1]
    earlier = np.arange(len(roots))
    chi_square = -(study.n_rows - 1 - (n_columns + study.between_df + 1) / 2) * log_lambdas
    df = (n_columns - earlier) * (study.between_df - earlier)
    columns = {
        "variate": variate_names(len(roots)),
        "eigenvalue": roots,
        "share": study.canonical.shares,
        "correlation": np.sqrt(roots / (1 + roots)),
        "Wilks": np.exp(log_lambdas),
        "chi-square": chi_square,
        "df": df,
        "p": scipy.special.chdtrc(df, chi_square),
    }
    return Table("Canonical variates", columns, study.notes)


def coefficients(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """Each variate's coefficients times the pooled within-class standard deviations, so free of units.

    The raw coefficients are `LDA(unbiased=True).scalings_`.
    """
    study = Study.of(X, y, sample_weight)
    return _by_variable("Standardised coefficients", study, study.canonical.axes * _deviations(study))


def structure(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """The pooled within-class correlation of each variable j with each variate a: (S a)_j / sqrt(S_jj)."""
    study = Study.of(X, y, sample_weight)
    pooled = study.model.screening.family.moments.scatter.pooled_matrix / study.within_df
    return _by_variable("Structure matrix", study, pooled @ study.canonical.axes / _deviations(study))


def variate_names(count: int) -> list[str]:
    return [f"CV{axis + 1}" for axis in range(count)]


def _deviations(study: Study) -> Floats:
    return np.sqrt(study.model.screening.family.variances)[:, None]


def _by_variable(title: str, study: Study, matrix: Floats) -> Table:
    variates = dict(zip(variate_names(matrix.shape[1]), matrix.T, strict=True))
    return Table(title, {"variable": study.variables} | variates, study.notes)
