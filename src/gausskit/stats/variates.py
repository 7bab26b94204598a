"""Tables of the canonical variates: how much each separates, and what it is made of."""

from typing import Any

import numpy as np
import scipy

from gausskit.model.canonical import CanonicalAxes, by_variate, variate_names
from gausskit.model.parameters import kept_names
from gausskit.stats.study import Study
from gausskit.stats.table import Styled, Table
from gausskit.types import Floats


def canonical(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """The eigenvalues e of W^-1 B, their shares, and the canonical correlations sqrt(e / (1 + e)).

    Each row tests that this variate and all later ones separate nothing, by Bartlett's
    chi-square = -(N - 1 - (d + K) / 2) log lambda.
    """
    study = Study.of(X, y, sample_weight)
    roots = study.canonical.eigenvalues
    log_lambdas = -np.cumsum(np.log1p(roots)[::-1])[::-1]
    earlier = np.arange(len(roots))
    chi_square = -(study.n_rows - 1 - (study.n_columns + study.between_df + 1) / 2) * log_lambdas
    df = (study.n_columns - earlier) * (study.between_df - earlier)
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
    return standardised_table(study.canonical, study.notes)


def structure(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """The pooled within-class correlation of each variable j with each variate a: (S a)_j / sqrt(S_jj)."""
    study = Study.of(X, y, sample_weight)
    return structure_table(study.canonical, study.notes)


def standardised_table(axes: CanonicalAxes, notes: tuple[str, ...] = ()) -> Table:
    return Styled("Standardised coefficients", _by_variable(axes, axes.standardised), notes)


def structure_table(axes: CanonicalAxes, notes: tuple[str, ...] = ()) -> Table:
    return Styled("Structure matrix", _by_variable(axes, axes.loadings), notes)


def _by_variable(axes: CanonicalAxes, matrix: Floats) -> dict[str, Any]:
    return {"variable": kept_names(axes.pooled)} | by_variate(matrix)
