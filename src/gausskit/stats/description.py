"""Sampling inference for one Gaussian: estimates, their errors, intervals and regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy

from gausskit.data.batch import Batch
from gausskit.data.categories import number_positions
from gausskit.data.source import Source
from gausskit.features.indicators import OnlyCategories, numbers_alone
from gausskit.fitting.robust import Robust
from gausskit.fitting.tally import Tally, estimate_moments, merge_tallies
from gausskit.gaussian import Gaussian, from_moments
from gausskit.io.points import points_source
from gausskit.linalg.blocks import add_up, slices
from gausskit.linalg.scatter import PooledScatter
from gausskit.messages import counted
from gausskit.model.class_moments import ClassMoments
from gausskit.model.recipe import Recipe
from gausskit.stats.shares import LevelCounts
from gausskit.stats.table import Table
from gausskit.types import Floats

_TWO_ROWS = 2 - 1e-9
"""Fractional weights may add up to two only to within rounding."""

_BLOCKS_AT_A_TIME = 8
"""Rows are scored several blocks at a time, so that every core has one."""


@dataclass(frozen=True)
class Region:
    """The ellipsoid of points within Mahalanobis distance `radius` of the unbiased fit, `gaussian`.

    For a point that it is meant to cover, the squared distance is `unit` times F(d, N - d).
    """

    gaussian: Gaussian
    level: float
    unit: float
    df: float

    @property
    def radius(self) -> float:
        return float(np.sqrt(self.unit * scipy.special.fdtri(self.gaussian.rank, self.df, self.level)))

    def contains(self, X: Any) -> Any:
        """Whether each point is inside."""
        return self.gaussian.mahalanobis(X) <= self.radius

    def pvalue(self, X: Any) -> Any:
        """1 - the level at which each point is on the edge. For the mean, this is Hotelling's T^2 test."""
        return scipy.special.fdtrc(self.gaussian.rank, self.df, self.gaussian.mahalanobis(X) ** 2 / self.unit)


class Contents(NamedTuple):
    """What one pass finds: a tally of the numbers, if there are any, and the counts of the levels."""

    tally: Tally | None
    level_counts: LevelCounts

    @classmethod
    def of(cls, batch: Batch) -> Contents:
        has_numbers = len(number_positions(batch.rows.names, batch.rows.shape[1])) > 0
        return cls(
            Tally.of(numbers_alone(batch), PooledScatter) if has_numbers else None, LevelCounts.of(batch)
        )

    @classmethod
    def total(cls, parts: Sequence[Contents]) -> Contents:
        tallies = [part.tally for part in parts if part.tally is not None]
        counts = LevelCounts.total([part.level_counts for part in parts])
        return cls(merge_tallies(tallies) if tallies else None, counts)


def describe(X: Any, sample_weight: Any = None, level: float = 0.95) -> Description:
    """Fit one Gaussian, and say how well it is known. Intervals and regions have coverage `level`."""
    return Description.of(points_source(X, None, sample_weight), level)


@dataclass(frozen=True, repr=False, eq=False)
class Description:
    """Both estimates of a Gaussian, with inference that is exact for complete Gaussian rows.

    With missing cells the estimates come from EM. Each column's interval then counts only its own
    `observed` values, and the regions count the fewest of these, which is approximate.
    """

    moments: ClassMoments
    level: float
    observed: Floats
    log_likelihood: float
    notes: tuple[str, ...]
    level_counts: LevelCounts
    """Categories are counted, and have no part in the Gaussian."""

    @classmethod
    def of(cls, source: Source, level: float, contents: Contents | None = None) -> Description:
        """The `contents` of the source may be known already."""
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}.")
        tally, counts = contents or source.reduce(Contents.of, Contents.total)
        if tally is None:
            raise OnlyCategories
        source = source.map(numbers_alone)
        return cls._of_moments(source, *estimate_moments(source, Recipe(), tally), level, counts)

    @classmethod
    def without_outliers(cls, source: Source, level: float) -> Description:
        """Of the rows that a robust fit keeps."""
        fitted, sieve = Robust().of_one_class(source)
        assert fitted.outliers is not None
        kept = source.map(sieve.apply)
        moments = fitted.moments
        moments = moments.select(number_positions(moments.names, moments.n_features))
        notes = (*fitted.moment_notes, f"{fitted.outliers.in_words()} So the intervals are approximate.")
        counts = kept.reduce(LevelCounts.of, LevelCounts.total)
        return cls._of_moments(kept.map(numbers_alone), moments, notes, level, counts, is_likeliest=False)

    @classmethod
    def _of_moments(
        cls,
        source: Source,
        moments: ClassMoments,
        notes: tuple[str, ...],
        level: float,
        counts: LevelCounts,
        is_likeliest: bool = True,
    ) -> Description:
        moments.require_values()
        fitted = from_moments(moments, unbiased=False)
        n = moments.counts[0]
        if n < _TWO_ROWS:
            raise ValueError("Inference needs two rows or more, where weights count as rows.")
        observed = moments.as_observed().counts[0]
        if moments.observed is None and is_likeliest:
            return cls(moments, level, observed, -n * fitted.entropy(), notes, counts)
        n_incomplete, log_likelihood = source.reduce(partial(_incomplete_and_likelihood, fitted), add_up)
        if moments.observed is not None:
            notes += (f"Cells are missing in {counted(n_incomplete, 'row')}, so intervals are approximate.",)
        return cls(moments, level, observed, float(log_likelihood), notes, counts)

    @property
    def n(self) -> float:
        """N: the rows, or the sum of their weights."""
        return float(self.moments.counts[0])

    @property
    def bias_factor(self) -> float:
        """(N - 1) / N: the expected maximum-likelihood covariance over the true one."""
        return (self.n - 1) / self.n

    @cached_property
    def mle(self) -> Gaussian:
        """The maximum-likelihood fit: scatter / N."""
        return from_moments(self.moments, unbiased=False)

    @cached_property
    def unbiased(self) -> Gaussian:
        """The unbiased fit: scatter / (N - 1)."""
        return from_moments(self.moments, unbiased=True)

    @property
    def n_parameters(self) -> int:
        """k = d (d + 3) / 2, where d is the rank."""
        return self.mle.rank * (self.mle.rank + 3) // 2

    @property
    def aic(self) -> float:
        """2 k - 2 log L."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """k log N - 2 log L."""
        return float(self.n_parameters * np.log(self.n) - 2 * self.log_likelihood)

    @property
    def means(self) -> Table:
        """Each mean, its standard error s / sqrt(n), and its t interval."""
        mean = self.mle.mean
        errors = np.sqrt(self.unbiased.variances / self.observed)
        reach = errors * scipy.special.stdtrit(self._df, (1 + self.level) / 2)
        estimates = {"n": self.observed, "mean": mean, "std error": errors}
        return self._table("Means", "t", estimates, mean - reach, mean + reach)

    @property
    def variances(self) -> Table:
        """Each variance both ways, the standard error s^2 sqrt(2 / (n - 1)), and its chi-square interval."""
        df = self._df
        variances = self.unbiased.variances
        tail = (1 - self.level) / 2
        estimates = {
            "ML": self.mle.variances,
            "unbiased": variances,
            "std error": variances * np.sqrt(2 / df),
        }
        lower = variances * df / scipy.special.chdtri(df, tail)
        upper = variances * df / scipy.special.chdtri(df, 1 - tail)
        return self._table("Variances", "chi-square", estimates, lower, upper)

    @property
    def levels(self) -> Table | None:
        """The rows in each level of each category, if there is any."""
        return self.level_counts.table()

    @property
    def confidence_region(self) -> Region:
        """Hotelling's region for the true mean: D^2 <= (N - 1) d / (N (N - d)) F(d, N - d)."""
        return self._region(own_variance=0)

    @property
    def prediction_region(self) -> Region:
        """The region for one new row: the squared radius is N + 1 times that of the confidence region."""
        return self._region(own_variance=1)

    @property
    def has_regions(self) -> bool:
        """Whether the rows outnumber the dimensions, or span them all."""
        n = self.observed.min()
        d = self.mle.rank
        return bool(0 < d < n and (d < n - 1 or d == self.moments.n_features))

    @property
    def summary(self) -> Table:
        """The figures that describe the fit as a whole."""
        figures = {
            "rows": self.n,
            "rank": self.mle.rank,
            "bias factor (N-1)/N": self.bias_factor,
            "log-likelihood": self.log_likelihood,
            "AIC": self.aic,
            "BIC": self.bic,
        }
        notes = self.notes
        if self.has_regions:
            figures[f"radius of the {self._percent} confidence region"] = self.confidence_region.radius
            figures[f"radius of the {self._percent} prediction region"] = self.prediction_region.radius
            notes += ("A radius is a Mahalanobis distance from the mean, under the unbiased covariance.",)
        return Table("One Gaussian", {"figure": list(figures), "value": list(figures.values())}, notes)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._tables))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self._tables)

    @property
    def _tables(self) -> Sequence[Table]:
        tables = self.means, self.variances, self.summary, self.levels
        return [table for table in tables if table is not None]

    @property
    def _df(self) -> Floats:
        return np.where(self.observed > 1, self.observed - 1, np.nan)

    @property
    def _percent(self) -> str:
        return f"{100 * self.level:g}%"

    def _table(
        self, subject: str, law: str, estimates: dict[str, Any], lower: Floats, upper: Floats
    ) -> Table:
        columns = {"variable": list(self.moments.columns)} | estimates | {"lower": lower, "upper": upper}
        return Table(f"{subject}, with {self._percent} {law} intervals", columns)

    def _region(self, own_variance: int) -> Region:
        if not self.has_regions:
            raise ValueError("A region needs more rows than columns, and a column that varies.")
        n = float(self.observed.min())
        d = self.mle.rank
        return Region(self.unbiased, self.level, (own_variance + 1 / n) * (n - 1) * d / (n - d), n - d)


def _incomplete_and_likelihood(gaussian: Gaussian, batch: Batch) -> Floats:
    """How many rows have a missing cell, and the log-likelihood of the observed cells."""
    weights = batch.frequencies
    sums = np.zeros(2)
    for span in slices(len(weights), _BLOCKS_AT_A_TIME * batch.rows.block_rows(batch.rows.shape[1])):
        rows = span.start + np.flatnonzero(weights[span])
        values = batch.rows.take(rows)
        sums += np.isnan(values).any(axis=1).sum(), weights[rows] @ gaussian.logpdf(values)
    return sums
