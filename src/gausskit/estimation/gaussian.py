"""One Gaussian distribution."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from gausskit.core.draws import draw_rows
from gausskit.core.messages import name_columns
from gausskit.core.model import Model
from gausskit.core.moments import ClassMoments
from gausskit.core.single import Single
from gausskit.core.singular import rounding_noise
from gausskit.core.spread import Spread
from gausskit.core.types import Floats, Indices, Names
from gausskit.estimation.inputs import as_table, checked_parameters, find_columns, find_named, moments_of
from gausskit.io.features import Schema
from gausskit.io.sources import map_rows
from gausskit.methods.parameters import covariances


class Gaussian:
    """The immutable distribution N(mean, cov), with density

        log p(x) = -(d log 2 pi + log det S + (x - m)' S^-1 (x - m)) / 2.

    A singular covariance gives a Gaussian on a subspace. There d is the rank and det S the product of
    the nonzero eigenvalues; off the subspace the density is zero.

    Methods that take points X accept an (N, d) array, a data frame (matched by column name), or one
    point, for which they return one number. Missing cells are marginalised.

    Parameters
    ----------
    mean : a number, or d of them
    cov : the variance, or a (d, d) covariance matrix
    names : optional names for the d columns
    """

    _mean: Floats
    _spread: Spread
    _names: Names

    def __init__(self, mean: Any, cov: Any, names: Sequence[Any] | None = None) -> None:
        self._mean, matrix, self._names = checked_parameters(mean, cov, names)
        self._spread = Spread.around(self._mean, matrix, False, np.zeros(len(matrix)))

    @classmethod
    def _of(cls, mean: Floats, spread: Spread, names: Names) -> "Gaussian":
        gaussian = cls.__new__(cls)
        gaussian._mean, gaussian._spread, gaussian._names = mean, spread, names
        return gaussian

    @classmethod
    def fit(cls, X: Any, sample_weight: Any = None, unbiased: bool = False) -> "Gaussian":
        """The maximum-likelihood Gaussian: the mean of the rows, and their scatter divided by N.

        That covariance has expectation S (N - 1) / N; `unbiased` divides by N - 1 instead. Weights are
        frequencies, and missing cells are handled by EM. X may be anything that `GDA.fit` takes, or (N,).
        """
        return from_moments(moments_of(X, sample_weight), unbiased)

    @property
    def mean(self) -> Floats:
        """The mean, (d,)."""
        return _frozen(self._mean)

    @property
    def cov(self) -> Floats:
        """The covariance, (d, d)."""
        return _frozen(self._spread.matrix)

    @property
    def variances(self) -> Floats:
        """The diagonal of the covariance, (d,). It needs no d x d matrix."""
        return _frozen(self._spread.variances)

    @property
    def names(self) -> Names:
        """The names of the columns, or None."""
        return self._names

    @property
    def rank(self) -> int:
        """The dimension of the subspace that the distribution lives on."""
        return self._spread.rank

    def __repr__(self) -> str:
        shown = partial(np.array2string, separator=", ", precision=6, prefix="         cov=")
        cov = shown(self.cov) if len(self._mean) <= 1000 else "..."
        names = f",\n         names={list(self._names or ())}" if 0 < len(self._names or ()) <= 50 else ""
        return f"Gaussian(mean={shown(self.mean)},\n         cov={cov}{names})"

    def logpdf(self, X: Any) -> Any:
        """log p(x) at each point."""
        return self._at_points(X, self._single.log_densities)

    def pdf(self, X: Any) -> Any:
        """p(x) at each point."""
        return np.exp(self.logpdf(X))

    def mahalanobis(self, X: Any) -> Any:
        """The distance sqrt((x - m)' S^-1 (x - m)) of each point; infinite off the subspace."""
        return self._at_points(X, self._single.distances)

    def cdf(self, X: Any) -> Any:
        """P(every coordinate is at most x's). Beyond two dimensions it is integrated to about 1e-5."""
        return self._at_points(X, self._single.cumulative)

    def impute(self, X: Any) -> Any:
        """X as an array, with each missing cell at its conditional mean m_a + S_ab S_bb^-1 (x_b - m_b)."""
        return self._at_points(X, self._single.filled)

    def sample(self, n: int, rng: Any = None) -> Floats:
        """n independent draws, (n, d). `rng` is a seed or a NumPy generator."""
        mean, root = self._mean, self._spread.root
        return draw_rows(np.random.default_rng(rng), (n, len(mean)), len(root), lambda u, _: u @ root + mean)

    def entropy(self) -> float:
        """-E log p(x) = (d log 2 pi e + log det S) / 2, in nats."""
        return float(self.rank * np.log(2 * np.pi * np.e) + self._spread.log_det) / 2

    def kl(self, other: "Gaussian") -> float:
        """KL(self || other) = (tr(Q^-1 S) + (m - q)' Q^-1 (m - q) - d + log det Q - log det S) / 2.

        It is infinite unless both live on the same subspace.
        """
        if len(other._mean) != len(self._mean):
            raise ValueError(f"The Gaussians have {len(self._mean)} and {len(other._mean)} dimensions.")
        if self._names is not None and other._names is not None:
            other = other._marginal(find_named(self._names, other._names))
        white, outside = other._spread.whiten(np.vstack([self._spread.root, self._mean - other._mean]))
        if outside.any() or self.rank != other.rank:
            return np.inf
        return max(
            0.0, float((white**2).sum() - self.rank + other._spread.log_det - self._spread.log_det) / 2
        )

    def marginal(self, columns: Sequence[Any]) -> "Gaussian":
        """The distribution of some columns, given by name or by position."""
        return self._marginal(find_columns(columns, self._names, len(self._mean)))

    def condition(self, values: Mapping[Any, float]) -> "Gaussian":
        """The distribution of the other columns a, given the values of columns b:

        N(m_a + S_ab S_bb^-1 (x_b - m_b), S_aa - S_ab S_bb^-1 S_ba).
        """
        if len(values) == 0:
            return self
        keys, given = zip(*values.items())
        known = find_columns(keys, self._names, len(self._mean))
        rest = np.delete(np.arange(len(self._mean)), known)
        offsets = np.array(given, float) - self._mean[known]
        if len(rest) == 0 or not np.isfinite(offsets).all():
            raise ValueError("condition needs finite values, and must leave at least one column free.")
        white, impossible = self._spread.select(known).whiten(offsets[None])
        if impossible[0]:
            raise ValueError(f"These values of {name_columns(self._names, known)} have zero density.")
        slopes, spread = self._spread.given_columns(known, rest)
        return self._of(self._mean[rest] + white[0] @ slopes, spread, self._marginal(rest)._names)

    def _marginal(self, columns: Indices) -> "Gaussian":
        names = self._names and tuple(self._names[j] for j in columns)
        return self._of(self._mean[columns], self._spread.select(columns), names)

    def _at_points(self, X: Any, evaluate: Any) -> Any:
        table, single = as_table(X, len(self._mean))
        result = map_rows(table, Schema(self._names, len(self._mean), "this Gaussian"), evaluate)
        return result[0] if single else result

    @cached_property
    def _single(self) -> Single:
        return Single(self._mean, self._spread)


def from_moments(moments: ClassMoments, unbiased: bool) -> Gaussian:
    """The Gaussian of the moments of one class."""
    divisor, scatter = moments.counts[0] - unbiased, moments.scatter
    if divisor <= 0:
        raise ValueError(
            "An unbiased covariance needs more than one row, or weights that sum to more than 1."
        )
    given = scatter.values / np.sqrt(divisor) if scatter.wide else scatter.values[0] / divisor
    noise = rounding_noise(moments, scatter.diagonals[0] / divisor)
    spread = Spread.around(moments.means[0], given, scatter.wide, noise, moments.sizes[0])
    return Gaussian._of(moments.means[0], spread, moments.names)


def of_each_class(model: Model) -> dict[Any, Gaussian]:
    """N(m_k, S_k) for each label, over all the original columns."""
    moments, matrices = model.moments, covariances(model)
    spreads = (
        Spread.around(m, matrices[k % len(matrices)], False, 0 * m) for k, m in enumerate(moments.means)
    )
    gaussians = (Gaussian._of(mean, spread, moments.names) for mean, spread in zip(moments.means, spreads))
    return dict(zip(moments.classes.tolist(), gaussians))


def _frozen(array: Floats) -> Floats:
    view = array.view()
    view.flags.writeable = False
    return view
