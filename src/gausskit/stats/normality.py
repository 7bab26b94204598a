"""Mardia's tests of multivariate normality."""

from functools import partial
from typing import Any

import numpy as np
import scipy

from gausskit.data.batch import Batch
from gausskit.data.source import Source
from gausskit.data.spelling import gather
from gausskit.features.indicators import numbers_alone
from gausskit.gaussian import Gaussian, from_moments
from gausskit.io.points import points_source
from gausskit.linalg.blocks import BLOCK_CELLS, add_up, deal, slices, squared_norms
from gausskit.linalg.scatter import PooledScatter
from gausskit.linalg.threads import parallel_map
from gausskit.messages import counted
from gausskit.stats.reading import Reading, complete_rows_note, few_values_note, measurements_note
from gausskit.stats.table import TestResult
from gausskit.types import Floats

_MOST_CUBED = 200
"""The third moments of this many columns take 64 MB."""

_LEAST_ROWS = 4
"""With fewer, the kurtosis has no variance."""

_PAIRS_AT_A_TIME = 8 * BLOCK_CELLS
"""Bounds the products of pairs of rows to 8 MB."""

_MOST_LANES = 4
"""Each lane holds third moments of its own."""


def mardia(X: Any, sample_weight: Any = None) -> TestResult:
    """Mardia's (1970, 1974) tests of multivariate normality, in time linear in the rows.

    With u the rows whitened by the maximum-likelihood fit, skewness is b1 = mean (u_i . u_j)^3 over all
    pairs and kurtosis is b2 = mean |u_i|^4. Both tests have the small-sample corrections. The `statistic`
    is b1, and the `pvalue` is for either departure: twice the smaller p. Categories are left out.
    """
    return normality(points_source(X, None, sample_weight))


def normality(table: Source) -> TestResult:
    """`mardia`, for rows that are all of one class."""
    read = Reading.of(table.map(numbers_alone), PooledScatter)
    tally = read.tally
    n = float(tally.moments.counts.sum())
    gaussian = from_moments(tally.moments, unbiased=False) if n else None
    if gaussian is None or gaussian.rank == 0 or n < max(gaussian.rank + 2, _LEAST_ROWS):
        raise ValueError(
            "Mardia's test needs a column that varies, and two more complete rows than columns. There are "
            f"{counted(n, 'complete row')} and {counted(tally.moments.n_features, 'column')}."
        )
    d = gaussian.rank
    cubes, fourths = _whitened_sums(read.source, gaussian, tally.moments.support.sum())
    skewness = cubes / n**2
    kurtosis = fourths / n
    chi_square, df = _skewness_test(skewness, n, d)
    z = _kurtosis_test(kurtosis, n, d)
    p = [float(scipy.special.chdtrc(df, chi_square)), float(2 * scipy.special.ndtr(-abs(z)))]
    notes = (
        complete_rows_note(n, tally.n_incomplete)
        + few_values_note(read.left_out)
        + measurements_note(table.categories)
    )
    if d < len(gaussian.mean):
        notes += (f"The rows span {d} of {len(gaussian.mean)} dimensions, and are tested within those.",)
    columns = {
        "test": ["skewness (chi-square)", "kurtosis (z)"],
        "b": [skewness, kurtosis],
        "value": [chi_square, z],
        "df": [df, np.nan],
        "p": p,
    }
    pvalue = min(1, len(p) * min(p))
    return TestResult("Mardia's tests of normality", columns, notes, statistic=skewness, pvalue=pvalue)


def _skewness_test(b1: float, n: float, d: int) -> tuple[float, float]:
    """The chi-square and its degrees of freedom, by the formula of Mardia (1974)."""
    chi_square = b1 * (d + 1) * (n + 1) * (n + 3) / (6 * ((n + 1) * (d + 1) - 6))
    return chi_square, d * (d + 1) * (d + 2) / 6


def _kurtosis_test(b2: float, n: float, d: int) -> float:
    """The normal score, from the exact mean and variance of b2 (Mardia 1974)."""
    mean = d * (d + 2) * (n - 1) / (n + 1)
    variance = 8 * d * (d + 2) * (n - 3) * (n - d - 1) * (n - d + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    return float((b2 - mean) / np.sqrt(variance))


def _whitened_sums(source: Source, gaussian: Gaussian, n_rows: float) -> tuple[float, float]:
    """sum (u_i . u_j)^3 and sum |u_i|^4. The first is also the squared norm of the third moments."""
    if n_rows < gaussian.rank**2:  # few enough for pairs to be cheaper than third moments
        u, weights = _whitened(gaussian, gather(source), slice(None))
        spans = slices(len(u), max(1, _PAIRS_AT_A_TIME // len(u)))
        pairs = ((span, u[span] @ u.T) for span in spans)
        cubes = sum(weights[span] @ (dots * dots * dots) @ weights for span, dots in pairs)
        return float(cubes), float(weights @ squared_norms(u) ** 2)
    if gaussian.rank > _MOST_CUBED:
        raise ValueError(f"With so many rows, Mardia's test takes at most {_MOST_CUBED} columns.")
    sums = source.reduce(partial(_third_and_fourth, gaussian), add_up)
    return float(squared_norms(sums[:-1])), float(sums[-1])


def _third_and_fourth(gaussian: Gaussian, batch: Batch) -> Floats:
    """The sums of u_a u_b u_c, flattened, followed by the sum of |u|^4."""
    size = gaussian.rank

    def lane(spans: list[slice]) -> Floats:
        third = np.zeros((size, size, size))
        fourth = 0.0
        for span in spans:
            u, weights = _whitened(gaussian, batch, span)
            fourth += float(weights @ squared_norms(u) ** 2)
            for a in range(size):
                third[a] += (u.T * (u[:, a] * weights)) @ u
        return np.append(third, fourth)

    spans = slices(batch.rows.shape[0], BLOCK_CELLS // size)
    return add_up(parallel_map(lane, deal(spans, _MOST_LANES)))


def _whitened(gaussian: Gaussian, batch: Batch, span: slice) -> tuple[Floats, Floats]:
    """The complete rows of a span, whitened, and their weights."""
    values = batch.rows.view(span)
    weights = np.ones(len(values)) if batch.weights is None else batch.weights[span]
    used = (weights > 0) & ~np.isnan(values).any(axis=1)
    white, _ = gaussian._normal.covariance.whiten(values[used] - gaussian.mean)
    return np.asfortranarray(white), weights[used]
