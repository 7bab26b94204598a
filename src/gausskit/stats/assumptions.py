"""Tests of what the models assume: equal covariances, and normality."""

from functools import partial
from typing import Any

import numpy as np
import scipy

from gausskit.core.blocks import BLOCK_CELLS, add_up, slices, squared_norms
from gausskit.core.messages import counted, listing
from gausskit.core.model import Model
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Batch, Source
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats
from gausskit.estimation.gaussian import Gaussian, from_moments
from gausskit.estimation.inputs import as_table
from gausskit.io.sources import as_source, gather
from gausskit.stats.study import Study, complete_rows, complete_rows_note
from gausskit.stats.table import TestResult

_MOST_CUBED = 200
"""The third moments of this many columns take 64 MB."""


def box_m(X: Any, y: Any = None, sample_weight: Any = None) -> TestResult:
    """Box's test that the classes share one covariance: M = sum (n_k - 1) (log det S - log det S_k).

    The `statistic` is M, and the `pvalue` comes from Box's (1949) F approximation. The test also rejects
    for heavy tails, and in large samples for differences too small to matter.
    """
    study = Study.of(X, y, sample_weight, "classes")
    pooled, own = study.model.covariances, Model.build(study.moments, Recipe(0.0, unbiased=True)).covariances
    size, degrees = len(study.variables), study.moments.counts - 1
    if (singular := (own.pooling > 0) | (degrees < size)).any():
        raise ValueError(
            f"Box's M needs every class's own covariance, and that of "
            f"{listing('class', study.moments.classes[singular])} is singular: too few rows, or no spread in "
            "some direction."
        )
    m = max(0.0, float(degrees @ (pooled.factor.log_det - own.factor.log_det)))
    first, second = (
        float((degrees**-n).sum() - degrees.sum() ** -n) / (6 * study.between_df) for n in (1, 2)
    )
    first *= (2 * size**2 + 3 * size - 1) / (size + 1)
    excess = second * (size - 1) * (size + 2) - first**2
    df1 = study.between_df * size * (size + 1) / 2
    df2 = (df1 + 2) / max(abs(excess), 1e-15)
    if excess >= 0:
        f = m * (1 - first - df1 / df2) / df1
    else:
        ceiling = df2 / (1 - first + 2 / df2)
        f = df2 * m / (df1 * (ceiling - m)) if m < ceiling else np.inf
    p = [float(scipy.special.fdtrc(df1, df2, f)), float(scipy.special.chdtrc(df1, m * (1 - first)))]
    columns = {"approximation": ["F", "chi-square"], "M": [m, m], "value": [f, m * (1 - first)]}
    return TestResult(
        "Box's test that the covariances are equal",
        columns | {"df1": [df1, df1], "df2": [df2, np.nan], "p": p},
        study.notes,
        statistic=m,
        pvalue=p[0],
    )


def mardia(X: Any, sample_weight: Any = None) -> TestResult:
    """Mardia's (1970, 1974) tests of multivariate normality, in time linear in the rows.

    With u the rows whitened by the maximum-likelihood fit, skewness is b1 = mean (u_i . u_j)^3 over all
    pairs and kurtosis is b2 = mean |u_i|^4. Both tests have the small-sample corrections. The `statistic`
    is b1, and the `pvalue` is for either departure: twice the smaller p.
    """
    return normality(as_source(as_table(X)[0], None, sample_weight))


def normality(source: Source) -> TestResult:
    """`mardia`, for rows that are all of one class."""
    source, tally = complete_rows(source, "pooled")
    n = float(tally.moments.counts.sum())
    gaussian = from_moments(tally.moments, unbiased=False) if n else None
    if gaussian is None or gaussian.rank == 0 or n < max(gaussian.rank + 2, 4):
        raise ValueError(
            "Mardia's test needs a column that varies, and two more complete rows than columns. There are "
            f"{counted(n, 'complete row')} and {counted(tally.moments.n_features, 'column')}."
        )
    d = gaussian.rank
    cubes, fourths = _whitened_sums(source, gaussian, tally.moments.support.sum())
    b1, b2, df = cubes / n**2, fourths / n, d * (d + 1) * (d + 2) / 6
    chi_square = b1 * (d + 1) * (n + 1) * (n + 3) / (6 * ((n + 1) * (d + 1) - 6))
    variance = 8 * d * (d + 2) * (n - 3) * (n - d - 1) * (n - d + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    z = (b2 - d * (d + 2) * (n - 1) / (n + 1)) / np.sqrt(variance)
    p = [float(scipy.special.chdtrc(df, chi_square)), float(2 * scipy.special.ndtr(-abs(z)))]
    notes = complete_rows_note(n, tally.n_incomplete)
    if d < len(gaussian.mean):
        notes += (f"The rows span {d} of {len(gaussian.mean)} dimensions, and are tested within those.",)
    return TestResult(
        "Mardia's tests of normality",
        {"test": ["skewness (chi-square)", "kurtosis (z)"], "b": [b1, b2], "value": [chi_square, z]}
        | {"df": [df, np.nan], "p": p},
        notes,
        statistic=b1,
        pvalue=min(1, 2 * min(p)),
    )


def _whitened_sums(source: Source, gaussian: Gaussian, n_rows: float) -> tuple[float, float]:
    """sum (u_i . u_j)^3 and sum |u_i|^4. The first is also the squared norm of the third moments."""
    if n_rows < gaussian.rank**2:  # few enough for pairs to be cheaper than third moments
        u, weights = _whitened(gaussian, gather(source), slice(None))
        spans = slices(len(u), max(1, 8 * BLOCK_CELLS // len(u)))
        pairs = ((span, u[span] @ u.T) for span in spans)
        cubes = sum(weights[span] @ (dots * dots * dots) @ weights for span, dots in pairs)
        return float(cubes), float(weights @ squared_norms(u) ** 2)
    if gaussian.rank > _MOST_CUBED:
        raise ValueError(f"With so many rows, Mardia's test takes at most {_MOST_CUBED} columns.")
    sums = source.reduce(partial(_third_and_fourth, gaussian), add_up)
    return float(squared_norms(sums[:-1])), float(sums[-1])


def _third_and_fourth(gaussian: Gaussian, batch: Batch) -> Floats:
    """The sums of u_a u_b u_c, flattened, followed by the sum of |u|^4."""
    n_rows, size = batch.rows.shape[0], gaussian.rank

    def lane(spans: list[slice]) -> Floats:
        third, fourth = np.zeros((size, size, size)), 0.0
        for span in spans:
            u, weights = _whitened(gaussian, batch, span)
            fourth += float(weights @ squared_norms(u) ** 2)
            for a in range(size):
                third[a] += (u.T * (u[:, a] * weights)) @ u
        return np.append(third, fourth)

    spans = slices(n_rows, BLOCK_CELLS // size)
    return add_up(parallel_map(lane, [spans[part] for part in slices(len(spans), -(-len(spans) // 4))]))


def _whitened(gaussian: Gaussian, batch: Batch, span: slice) -> tuple[Floats, Floats]:
    """The complete rows of a span, whitened, and their weights."""
    values = batch.rows.view(span)
    weights = np.ones(len(values)) if batch.weights is None else batch.weights[span]
    used = (weights > 0) & ~np.isnan(values).any(axis=1)
    return np.asfortranarray(gaussian._spread.whiten(values[used] - gaussian.mean)[0]), weights[used]
