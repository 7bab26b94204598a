"""Box's test that the classes share one covariance."""

from typing import Any

import numpy as np
import scipy

from gausskit.data.categories import indicator_groups, number_positions
from gausskit.data.source import Source
from gausskit.features.indicators import OnlyCategories, numbers_alone
from gausskit.linalg.scatter import ClassScatter
from gausskit.messages import listing
from gausskit.model.discriminant import Discriminant
from gausskit.model.recipe import Recipe
from gausskit.stats.inputs import moments_or_source
from gausskit.stats.reading import Reading, measurements_note
from gausskit.stats.study import Study
from gausskit.stats.table import TestResult
from gausskit.types import Floats

_LEAST_EXCESS = 1e-15
"""With no excess the second degrees of freedom are infinite. This makes them merely huge."""


def box_m(X: Any, y: Any = None, sample_weight: Any = None) -> TestResult:
    """Box's test that the classes share one covariance: M = sum (n_k - 1) (log det S - log det S_k).

    The `statistic` is M, and the `pvalue` comes from Box's (1949) F approximation. The test also rejects
    for heavy tails, and in large samples for differences too small to matter. Categories are left out,
    since their variances differ wherever their shares do. So are rows that lack a number.
    """
    given = moments_or_source(X, y, sample_weight)
    if isinstance(given, Source):
        study = Study.of_complete_rows(Reading.of(given.map(numbers_alone), ClassScatter))
        categories = given.categories
    else:
        if len(numbers := number_positions(given.names, given.n_features)) == 0:
            raise OnlyCategories
        study = Study(given.select(numbers))
        categories = list(indicator_groups(given.names))
    pooled = study.model.covariances
    own = Discriminant.build(study.moments, Recipe(pooling=0.0, unbiased=True)).covariances
    size = study.n_columns
    degrees = study.moments.counts - 1
    if (singular := (own.pooling > 0) | (degrees < size)).any():
        raise ValueError(
            f"Box's M needs every class's own covariance, and that of "
            f"{listing('class', study.moments.classes[singular])} is singular: too few rows, or no spread in "
            "some direction."
        )
    m = max(0.0, float(degrees @ (pooled.factor.log_det - own.factor.log_det)))
    chi_square, f, df1, df2 = _approximations(m, size, degrees)
    p = float(scipy.special.fdtrc(df1, df2, f))
    columns = {
        "approximation": ["F", "chi-square"],
        "M": [m, m],
        "value": [f, chi_square],
        "df1": [df1, df1],
        "df2": [df2, np.nan],
        "p": [p, float(scipy.special.chdtrc(df1, chi_square))],
    }
    notes = study.notes + measurements_note(categories)
    return TestResult("Box's test that the covariances are equal", columns, notes, statistic=m, pvalue=p)


def _approximations(m: float, size: int, degrees: Floats) -> tuple[float, float, float, float]:
    """M as a chi-square and as an F, and their degrees of freedom, by the formulae of Box (1949)."""
    between_df = len(degrees) - 1

    def correction(power: int) -> float:
        return float((degrees**-power).sum() - degrees.sum() ** -power) / (6 * between_df)

    first = correction(1) * ((2 * size**2 + 3 * size - 1) / (size + 1))
    second = correction(2) * (size - 1) * (size + 2)
    excess = second - first**2
    df1 = between_df * size * (size + 1) / 2
    df2 = (df1 + 2) / max(abs(excess), _LEAST_EXCESS)
    if excess >= 0:
        f = m * (1 - first - df1 / df2) / df1
    else:
        ceiling = df2 / (1 - first + 2 / df2)
        f = df2 * m / (df1 * (ceiling - m)) if m < ceiling else np.inf
    return m * (1 - first), f, df1, df2
