"""One Gaussian distribution."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from gausskit.data.categories import plain_names, whole_categories
from gausskit.data.names import chosen_columns, named_columns
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.fitting.few_cells import moments_of_few_cells
from gausskit.fitting.robust import Robust
from gausskit.fitting.tally import estimate_moments
from gausskit.io.gaussian_parameters import checked_parameters
from gausskit.io.points import as_table, is_small_array, points_source
from gausskit.io.scoring import map_rows
from gausskit.linalg.draws import draw_rows
from gausskit.messages import name_columns, warn, word_list
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.normal import MultivariateNormal
from gausskit.model.outliers import Outliers
from gausskit.model.parameters import covariances
from gausskit.model.recipe import Recipe
from gausskit.types import Floats, Indices, Names

_MOST_PRINTED_COLUMNS = 1000
"""A wider covariance may be held as rows, and printing must not build the matrix."""

_MOST_PRINTED_NAMES = 50
"""More would bury the numbers."""

_PRINTED_DIGITS = 6
"""Two fewer than NumPy prints, so that more columns fit on a line."""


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

    _normal: MultivariateNormal
    _names: Names
    _outliers: Outliers | None = None

    def __init__(self, mean: Any, cov: Any, names: Sequence[Any] | None = None) -> None:
        mean, cov, self._names = checked_parameters(mean, cov, names)
        self._normal = MultivariateNormal.given(mean, cov)

    @classmethod
    def _of(cls, normal: MultivariateNormal, names: Names) -> Gaussian:
        gaussian = cls.__new__(cls)
        gaussian._normal = normal
        gaussian._names = names
        return gaussian

    @classmethod
    def fit(cls, X: Any, sample_weight: Any = None, unbiased: bool = False, robust: bool = False) -> Gaussian:
        """The maximum-likelihood Gaussian: the mean of the rows, and their scatter divided by N.

        That covariance has expectation S (N - 1) / N; `unbiased` divides by N - 1 instead. Weights are
        frequencies, and missing cells are handled by EM. X may be anything that `GDA.fit` takes, or (N,).

        `robust` first sets aside the rows that do not belong with the rest, up to half of them, by the
        reweighted minimum covariance determinant. `outliers` lists them.
        """
        if is_small_array(X) and sample_weight is None and not robust and (few := moments_of_few_cells(X)):
            return from_moments(few, unbiased)
        source = points_source(X, None, sample_weight)
        if not robust:
            return from_moments(settled_moments(source), unbiased)
        fitted = Robust().of_one_class(source).fitted
        fitted.moments.require_values()
        warn(fitted.moment_notes)
        gaussian = from_moments(fitted.moments, unbiased)
        gaussian._outliers = fitted.outliers
        return gaussian

    @property
    def outliers(self) -> Indices:
        """The positions of the rows that a robust fit set aside, up to a million. Any other has none."""
        return np.zeros(0, np.intp) if self._outliers is None else self._outliers.positions()

    @property
    def mean(self) -> Floats:
        """The mean, (d,)."""
        return _frozen(self._normal.mean)

    @property
    def cov(self) -> Floats:
        """The covariance, (d, d)."""
        return _frozen(self._normal.covariance.matrix)

    @property
    def variances(self) -> Floats:
        """The diagonal of the covariance, (d,). It needs no d x d matrix."""
        return _frozen(self._normal.covariance.variances)

    @property
    def names(self) -> Names:
        """The names of the columns, or None. A category has one for each level, such as "site=marsh"."""
        return plain_names(self._names)

    @property
    def rank(self) -> int:
        """The dimension of the subspace that the distribution lives on."""
        return self._normal.covariance.rank

    def __repr__(self) -> str:
        size = len(self._normal.mean)
        shown = partial(np.array2string, separator=", ", precision=_PRINTED_DIGITS, prefix="         cov=")
        cov = shown(self.cov) if size <= _MOST_PRINTED_COLUMNS else "..."
        arguments = [f"mean={shown(self.mean)}", f"cov={cov}"]
        if self._names and size <= _MOST_PRINTED_NAMES:
            arguments.append(f"names={list(self._names)}")
        return "Gaussian(" + ",\n         ".join(arguments) + ")"

    def logpdf(self, X: Any) -> Any:
        """log p(x) at each point."""
        if is_small_array(X) and (quick := self._normal.log_densities_of_few(X)) is not None:
            return quick
        return self._at_points(X, self._normal.log_densities)

    def pdf(self, X: Any) -> Any:
        """p(x) at each point."""
        return np.exp(self.logpdf(X))

    def mahalanobis(self, X: Any) -> Any:
        """The distance sqrt((x - m)' S^-1 (x - m)) of each point; infinite off the subspace."""
        return self._at_points(X, self._normal.distances)

    def cdf(self, X: Any) -> Any:
        """P(every coordinate is at most x's). Beyond two dimensions it is integrated to about 1e-5."""
        return self._at_points(X, self._normal.cumulative)

    def impute(self, X: Any) -> Any:
        """X as an array, with each missing cell at its conditional mean m_a + S_ab S_bb^-1 (x_b - m_b)."""
        return self._at_points(X, self._normal.filled)

    def sample(self, n: int, rng: Any = None) -> Floats:
        """n independent draws, (n, d). `rng` is a seed or a NumPy generator."""
        mean = self._normal.mean
        root = self._normal.covariance.root
        return draw_rows(np.random.default_rng(rng), (n, len(mean)), len(root), lambda u, _: u @ root + mean)

    def entropy(self) -> float:
        """-E log p(x) = (d log 2 pi e + log det S) / 2, in nats."""
        return float(self.rank * np.log(2 * np.pi * np.e) + self._normal.covariance.log_det) / 2

    def kl(self, other: Gaussian) -> float:
        """KL(self || other) = (tr(Q^-1 S) + (m - q)' Q^-1 (m - q) - d + log det Q - log det S) / 2.

        It is infinite unless both live on the same subspace.
        """
        if len(other.mean) != len(self.mean):
            raise ValueError(f"The Gaussians have {len(self.mean)} and {len(other.mean)} dimensions.")
        if self._names is not None and other._names is not None:
            other = other._marginal(named_columns(self._names, other._names))
        ours = self._normal.covariance
        theirs = other._normal.covariance
        white, outside = theirs.whiten(np.vstack([ours.root, self.mean - other.mean]))
        if outside.any() or ours.rank != theirs.rank:
            return np.inf
        return max(0.0, float((white**2).sum() - ours.rank + theirs.log_det - ours.log_det) / 2)

    def marginal(self, columns: Sequence[Any]) -> Gaussian:
        """The distribution of some columns, given by name or by position."""
        return self._marginal(chosen_columns(columns, self._names, len(self.mean)))

    def condition(self, values: Mapping[Any, Any]) -> Gaussian:
        """The distribution of the other columns a, given the values of columns b:

        N(m_a + S_ab S_bb^-1 (x_b - m_b), S_aa - S_ab S_bb^-1 S_ba).
        """
        if len(values) == 0:
            return self
        keys, given = zip(*self._as_features(values).items(), strict=True)
        covariance = self._normal.covariance
        known = chosen_columns(keys, self._names, len(self.mean))
        rest = np.delete(np.arange(len(self.mean)), known)
        offsets = np.array(given, float) - self.mean[known]
        if len(rest) == 0 or not np.isfinite(offsets).all():
            raise ValueError("condition needs finite values, and must leave at least one column free.")
        white, impossible = covariance.select(known).whiten(offsets[None])
        if impossible[0]:
            raise ValueError(f"These values of {name_columns(self._names, known)} have zero density.")
        slopes, remaining = covariance.conditional(known, rest)
        mean = self.mean[rest] + white[0] @ slopes
        return self._of(MultivariateNormal(mean, remaining), self._names_of(rest))

    def _as_features(self, values: Mapping[Any, Any]) -> dict[Any, float]:
        """The values, with a category's level as its indicators."""
        features = {}
        for key, value in values.items():
            if (category := self._schema.categories.get(key)) is None:
                features[key] = value
            elif str(value) not in category:
                raise ValueError(f"{key!r} has no level {value!r}, only {word_list(category.levels)}.")
            else:
                (place,) = category.places([str(value)])
                features |= {name: float(j == place) for j, name in enumerate(category.indicators)}
        return features

    def _marginal(self, columns: Indices) -> Gaussian:
        return self._of(self._normal.marginal(columns), self._names_of(columns))

    def _names_of(self, columns: Indices) -> Names:
        return self._names and whole_categories(tuple(self._names[j] for j in columns))

    def _at_points(self, X: Any, evaluate: Any) -> Any:
        table, single = as_table(X, self._schema.n_columns)
        result = map_rows(table, self._schema, evaluate)
        return result[0] if single else result

    @cached_property
    def _schema(self) -> Schema:
        return Schema.of(self._names, len(self._normal.mean), "this Gaussian")


def settled_moments(source: Source) -> ClassMoments:
    """The moments of rows that are all of one class, by EM if cells are missing."""
    moments, notes = estimate_moments(source, Recipe())
    moments.require_values()
    warn(notes)
    return moments


def from_moments(moments: ClassMoments, unbiased: bool) -> Gaussian:
    """The Gaussian of the moments of one class."""
    return Gaussian._of(MultivariateNormal.fitted(moments, unbiased), moments.names)


def of_each_class(model: Discriminant) -> dict[Any, Gaussian]:
    """N(m_k, S_k) for each label, over all the original columns."""
    moments = model.moments
    matrices = covariances(model)
    slot = model.covariances.factor.slot
    return {
        label: Gaussian._of(MultivariateNormal.given(moments.means[k], matrices[slot(k)]), moments.names)
        for k, label in enumerate(moments.classes.tolist())
    }


def _frozen(array: Floats) -> Floats:
    view = array.view()
    view.flags.writeable = False
    return view
