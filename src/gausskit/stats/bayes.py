"""Bayes' rule for a Gaussian's mean and covariance, with the conjugate prior."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy

from gausskit.data.schema import Schema
from gausskit.gaussian import Gaussian, settled_moments
from gausskit.io.points import points_source
from gausskit.model.class_moments import ClassMoments
from gausskit.stats.table import Table
from gausskit.types import Floats, Names


@dataclass(frozen=True)
class StudentT:
    """The multivariate t with `df` degrees of freedom, located and scaled like `gaussian`."""

    gaussian: Gaussian
    df: float

    def logpdf(self, X: Any) -> Any:
        """log p(x), which is a constant less (df + d) / 2 log(1 + D^2 / df) for Mahalanobis distance D."""
        return self.gaussian._at_points(X, partial(self.gaussian._normal.log_densities, tails=self.df))

    def pdf(self, X: Any) -> Any:
        """p(x) at each point."""
        return np.exp(self.logpdf(X))

    def sample(self, n: int, rng: Any = None) -> Floats:
        """n independent draws, (n, d)."""
        rng = np.random.default_rng(rng)
        mean = self.gaussian.mean
        offsets = self.gaussian.sample(n, rng) - mean
        return mean + offsets / np.sqrt(rng.chisquare(self.df, (n, 1)) / self.df)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The central interval of each coordinate."""
        reach = scipy.special.stdtrit(self.df, (1 + level) / 2) * np.sqrt(self.gaussian.variances)
        return self.gaussian.mean - reach, self.gaussian.mean + reach


class NormalInverseWishart:
    """The belief that S ~ InverseWishart(scale, df), and that the mean given S is N(mean, S / rows).

    Parameters
    ----------
    mean : the expected mean: a number, or d of them
    rows : how many rows of data that expectation is worth (kappa)
    scale : a positive definite (d, d) matrix (Psi)
    df : degrees of freedom, above d - 1 (nu)
    names : optional names for the columns, by which data frames are matched
    """

    def __init__(self, mean: Any, rows: float, scale: Any, df: float, names: Any = None) -> None:
        checked = Gaussian(mean, scale, names)
        self.mean = checked.mean
        self.rows = float(rows)
        self.scale = checked.cov
        self.df = float(df)
        self.names: Names = checked.names
        if not (0 < rows < np.inf and len(self.mean) - 1 < df < np.inf and checked.rank == len(self.mean)):
            raise ValueError("The prior needs rows above 0, df above d - 1, and a positive definite scale.")

    @classmethod
    def around(cls, gaussian: Gaussian, rows: float = 1) -> NormalInverseWishart:
        """The prior that expects this Gaussian, and is worth so many rows: df = rows + d + 1."""
        df = rows + len(gaussian.mean) + 1
        return cls(gaussian.mean, rows, abs(rows) * gaussian.cov, df, gaussian.names)

    def update(self, X: Any, sample_weight: Any = None) -> NormalInverseWishart:
        """The posterior after N rows with mean m and scatter W. `rows` and `df` grow by N, and

        mean += N (m - mean) / (rows + N),    scale += W + rows N / (rows + N) (m - mean)(m - mean)'.

        Missing cells enter at their expectations under EM, which overstates what is known.
        """
        schema = Schema.of(self.names, len(self.mean), "this prior")
        return self.after(settled_moments(points_source(X, None, sample_weight, schema)))

    def after(self, moments: ClassMoments) -> NormalInverseWishart:
        """`update`, for rows that are summarised already."""
        n = moments.counts[0]
        shift = moments.means[0] - self.mean
        rows = self.rows + n
        scale = self.scale + moments.scatter.pooled_matrix + self.rows * n / rows * np.outer(shift, shift)
        return NormalInverseWishart(self.mean + n / rows * shift, rows, scale, self.df + n, moments.names)

    @property
    def map(self) -> Gaussian:
        """The most probable mean and covariance together: N(mean, scale / (df + d + 2))."""
        return Gaussian(self.mean, self.scale / (self.df + len(self.mean) + 2), self.names)

    @property
    def mean_distribution(self) -> StudentT:
        """The belief about the mean alone: t with f = df - d + 1, scaled by scale / (rows f)."""
        return self._student(1 / self.rows)

    @property
    def predictive(self) -> StudentT:
        """The distribution of a new row: t with f = df - d + 1, scaled by scale (rows + 1) / (rows f)."""
        return self._student(1 + 1 / self.rows)

    def summary(self, level: float = 0.95) -> Table:
        """For each column: the MAP estimates, a credible interval for the mean, and one for a new row."""
        lower, upper = self.mean_distribution.interval(level)
        new_lower, new_upper = self.predictive.interval(level)
        columns = {
            "variable": list(self.names or range(len(self.mean))),
            "mean": self.mean,
            "lower": lower,
            "upper": upper,
            "MAP variance": self.map.variances,
            "new row lower": new_lower,
            "new row upper": new_upper,
        }
        name = f"Normal-inverse-Wishart (rows {self.rows:g}, df {self.df:g})"
        return Table(f"{name}, with {100 * level:g}% intervals", columns)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _student(self, multiple: float) -> StudentT:
        df = self.df - len(self.mean) + 1
        return StudentT(Gaussian(self.mean, self.scale * multiple / df, self.names), df)
