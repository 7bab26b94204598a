"""What every classifier shares: scikit-learn's interface over one fitted model."""

import os
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import DataConversionWarning

from gausskit.estimators.attributes import LearntAttributes
from gausskit.estimators.foreign import ForeignParameters
from gausskit.estimators.onnx_hooks import OnnxHooks
from gausskit.estimators.state import State, grow, notes_of
from gausskit.fitting.learning import learn
from gausskit.fitting.method import Method
from gausskit.io.intake import next_rows
from gausskit.io.sources import as_source
from gausskit.io.targets import target_name
from gausskit.messages import warn
from gausskit.model.canonical import check_components
from gausskit.model.fitted import Fitted
from gausskit.persist import model_file
from gausskit.scorer import Scoring
from gausskit.types import Labels


class BaseClassifier(
    LearntAttributes,
    ForeignParameters,
    OnnxHooks,
    ClassifierMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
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
        check_components(self.n_components, fitted.model.moments)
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically and without pickle. `gausskit.load` reads it back."""
        name = next(cls.__name__ for cls in type(self).__mro__ if cls.__module__.startswith("gausskit."))
        options = {option: getattr(self, option) for option in self._options}
        model_file.save(path, model_file.Saved(self._fitted_state.to_save, name, self.n_components, options))

    # Scoring

    transform = Scoring.transform  # `set_output` wraps it only where a class has it as its own

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that `predict` gets right. It takes what `fit` takes."""
        return super().score(X, self._flat(y), sample_weight)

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
