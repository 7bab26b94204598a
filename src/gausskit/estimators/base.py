"""What every classifier shares: scikit-learn's interface over one fitted model."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning

from gausskit.data.batch import Batch
from gausskit.data.roster import Roster
from gausskit.data.rows import Rows
from gausskit.data.spelling import match_labels
from gausskit.estimators.attributes import LearntAttributes
from gausskit.estimators.state import State, grow, notes_of
from gausskit.features.fences import warning_of_wild_cells
from gausskit.fitting.learning import learn
from gausskit.fitting.method import Method
from gausskit.io.intake import next_rows
from gausskit.io.sources import as_source, map_rows
from gausskit.io.targets import target_name
from gausskit.linalg.blocks import add_up
from gausskit.messages import warn
from gausskit.model import parameters
from gausskit.model.class_moments import ClassMoments
from gausskit.model.classifier import BayesClassifier
from gausskit.model.fitted import Fitted
from gausskit.model.imputation import impute
from gausskit.persist import model_file
from gausskit.types import Floats, Labels


class BaseClassifier(LearntAttributes, ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Subclasses only say which `Method` their parameters make."""

    _options: ClassVar[tuple[str, ...]] = ()
    """The parameters that say how to choose, and so are not in a fitted recipe."""

    def _method(self) -> Method:
        raise NotImplementedError

    # Learning

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to labelled rows. Weights are frequencies: 2 is the row twice, and 0 is no row.

        X is an array, memory map, sparse matrix, data frame, Dask collection, polars lazy frame, path or
        list of paths. If it has named columns, `y` and `sample_weight` may be names of columns.
        """
        return self._fit(X, self._flat(y), sample_weight, groups=False)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        method = self._method()
        fitted = learn(as_source(X, y, sample_weight, groups=groups), method)
        self._check_components(fitted.model.moments)
        warn(notes_of(fitted))
        return self._set(State.of(fitted), target_name(y), _column_name(sample_weight))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch, so that the model equals one `fit` on all the rows so far.

        New classes may appear in any batch. `classes` is not needed. If it is given, other labels are
        refused, and each of its classes has a column, with probability 0 until its rows come.
        """
        return self._partial_fit(X, self._flat(y), classes, sample_weight, groups=False)

    def _partial_fit(self, X: Any, y: Any, classes: Any, sample_weight: Any, groups: Any) -> Self:
        method = self._method()
        state = getattr(self, "_state", None)
        intake = next_rows(X, y, sample_weight, groups, state and state.schema, state and state.probation)
        grown = grow(state, intake, method, classes)
        return self._set(
            grown, grown.schema.target or target_name(y), grown.schema.weights or _column_name(sample_weight)
        )

    def _adopt(self, fitted: Fitted) -> Self:
        return self._set(State.of(fitted), fitted.schema.target, fitted.schema.weights)

    def _set(self, state: State, target: str | None, weights: str | None) -> Self:
        owner = type(self).__name__
        if (state.schema.target, state.schema.weights, state.schema.owner) != (target, weights, owner):
            state.schema = replace(state.schema, target=target, weights=weights, owner=owner)
        self._state = state
        self.n_features_in_ = state.schema.n_columns
        names = state.schema.names
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _flat(self, y: Any) -> Any:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return y

    def _check_components(self, moments: ClassMoments) -> None:
        most = min(len(moments.classes) - 1, moments.n_features)
        wanted = self.n_components
        if wanted is not None and not (isinstance(wanted, int | np.integer) and 1 <= wanted <= most):
            raise ValueError(
                f"n_components must be from 1 to min(classes - 1, features) = {most}, not {wanted!r}."
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically and without pickle. `gausskit.load` reads it back."""
        name = next(cls.__name__ for cls in type(self).__mro__ if cls.__module__.startswith("gausskit."))
        options = {option: getattr(self, option) for option in self._options}
        model_file.save(path, model_file.Saved(self._fitted_state.to_save, name, self.n_components, options))

    # Scoring. Each takes what `fit` takes, matches data frames by column name and marginalises missing cells.

    def predict(self, X: Any) -> Any:
        """The most probable class of each row or, given `costs`, the one of least expected cost."""
        return self._map(X, self._fitted.classifier.labels)

    def predict_proba(self, X: Any) -> Any:
        """The posteriors p(k | x), proportional to p(k) p(x | k)^(1 / temperature), as (N, K)."""
        return self._map_by_class(X, self._fitted.classifier.posteriors, 0)

    def predict_log_proba(self, X: Any) -> Any:
        """log p(k | x), as (N, K). It stays exact where the probability itself underflows."""
        return self._map_by_class(X, self._fitted.classifier.log_posteriors, -np.inf)

    def decision_function(self, X: Any) -> Any:
        """The log-odds of the second class, (N,); for more classes, the log-posteriors up to a constant.

        With a shared Gaussian covariance it is `X @ coef_.T + intercept_`.
        """
        classifier = self._fitted.classifier
        if len(self.classes_) == 2:
            return self._map(X, classifier.log_odds)
        if self._fitted.is_linear:
            return self._map_by_class(X, partial(parameters.linear_values, self._model), -np.inf)
        return self._map_by_class(X, classifier.decision_values, -np.inf)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that `predict` gets right. It takes what `fit` takes."""
        classifier = self._fitted.classifier
        source = as_source(X, self._flat(y), sample_weight, self._state.schema)
        right, total = source.reduce(partial(_right_and_total, classifier), add_up)
        if total == 0:
            raise ValueError("There are no rows to score: the data is empty, or every sample weight is zero.")
        return float(right / total)

    def score_samples(self, X: Any) -> Any:
        """log p(x) = log sum_k p(k) p(x | k), over the columns in use."""
        return self._map(X, self._fitted.unfenced.clouds.classifier.log_marginal)

    def mahalanobis(self, X: Any) -> Any:
        """The distances sqrt((x - m_k)' S_k^-1 (x - m_k)), as (N, K)."""
        return self._map_by_class(X, self._fitted.unfenced.mahalanobis, np.inf)

    def typicality(self, X: Any) -> Any:
        """A p-value for each row's belonging to some known class. Small values mark strangers."""
        return self._map(X, self._fitted.typicality.p_values)

    def transform(self, X: Any) -> Any:
        """The canonical variates (x - grand mean) @ scalings_, with unit pooled within-class variance."""
        self._check_components(self._model.moments)
        return self._map(X, partial(self._fitted.canonical.transform, count=self.n_components))

    def impute(self, X: Any) -> Any:
        """The features of X, with each missing cell at sum_k p(k | x) E(cell | the row's other cells, k)."""
        return self._map(X, partial(impute, self._fitted.shapes.clouds))

    def sample(self, n: int, rng: Any = None) -> tuple[Floats, Labels]:
        """n rows of features and their labels, drawn from the model. `rng` is a seed or a NumPy generator."""
        rows, codes = self._fitted.shapes.sample(n, np.random.default_rng(rng))
        return rows, self._model.classes[codes]

    def _map(self, X: Any, score: Callable[[Rows], Any]) -> Any:
        return map_rows(X, self._state.schema, partial(warning_of_wild_cells, self._fitted.features, score))

    def _map_by_class(self, X: Any, score: Callable[[Rows], Floats], filler: float) -> Any:
        return self._map(X, partial(_for_every_class, self._fitted.roster, score, filler))

    # scikit-learn's protocols

    def get_feature_names_out(self, input_features: Any = None) -> Labels:
        """Names for the columns of `transform`: "lda0", "lda1" and so on."""
        count = len(self.explained_variance_ratio_)
        if input_features is not None:
            if not np.array_equal(input_features, getattr(self, "feature_names_in_", input_features)):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.array([f"{type(self).__name__.lower()}{axis}" for axis in range(count)], object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _column_name(weights: Any) -> str | None:
    return weights if isinstance(weights, str) else None


def _for_every_class(roster: Roster, score: Callable[[Rows], Floats], filler: float, rows: Rows) -> Floats:
    return roster.spread(score(rows), filler, axis=1)


def _right_and_total(classifier: BayesClassifier, batch: Batch) -> Floats:
    truth = match_labels(batch.classes, classifier.classes)[batch.codes]
    weights = batch.frequencies
    decisions = warning_of_wild_cells(classifier.features, classifier.decisions, batch.rows)
    return np.array([weights @ (decisions == truth), weights.sum()])
