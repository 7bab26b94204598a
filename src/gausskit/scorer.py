"""The scoring methods of a fitted model, which need no scikit-learn."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import plain_names
from gausskit.data.roster import Roster
from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.spelling import match_labels
from gausskit.features.fences import warning_of_wild_cells
from gausskit.io.scoring import map_rows
from gausskit.linalg.blocks import add_up
from gausskit.model import parameters
from gausskit.model.canonical import check_components
from gausskit.model.classifier import BayesClassifier
from gausskit.model.fitted import Fitted
from gausskit.model.imputation import impute
from gausskit.persist import model_file
from gausskit.types import Floats, Labels


class Scoring:
    """What a `Scorer` and every estimator can do.

    Each method takes what `fit` takes, matches data frames by column name and marginalises missing cells. An
    array may have any leading axes, which the result then has in place of N.
    """

    n_components: int | None

    @property
    def _fitted(self) -> Fitted:
        raise NotImplementedError

    @property
    def _schema(self) -> Schema:
        return self._fitted.schema

    @property
    def _roster(self) -> Roster:
        return self._fitted.roster

    @property
    def classes_(self) -> Labels:
        """The labels in sorted order, which is the order of every per-class result."""
        return self._roster.classes.copy()

    @property
    def features_(self) -> Labels:
        """What each of the d features is: a column, or an indicator such as "site=marsh"."""
        return np.fromiter(plain_names(self._schema.features) or range(self._schema.n_features), object)

    @property
    def levels_(self) -> dict[Any, list[str]]:
        """The levels of each column that is a category."""
        return {name: list(each.levels) for name, each in self._schema.categories.items()}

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
            return self._map_by_class(X, partial(parameters.linear_values, self._fitted.model), -np.inf)
        return self._map_by_class(X, classifier.decision_values, -np.inf)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that `predict` gets right. It takes what `fit` takes."""
        from gausskit.io.sources import as_source

        classifier = self._fitted.classifier
        source = as_source(X, y, sample_weight, self._schema)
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
        """A p-value for each row's belonging to some known class. Small values mark strangers.

        It is NaN for a row that has no cell at all.
        """
        return self._map(X, self._fitted.typicality.p_values)

    def transform(self, X: Any) -> Any:
        """The canonical variates (x - grand mean) @ scalings_, with unit pooled within-class variance."""
        check_components(self.n_components, self._fitted.moments)
        return self._map(X, partial(self._fitted.canonical.transform, count=self.n_components))

    def impute(self, X: Any) -> Any:
        """The features of X, with each missing cell at sum_k p(k | x) E(cell | the row's other cells, k)."""
        return self._map(X, partial(impute, self._fitted.shapes.clouds))

    def sample(self, n: int, rng: Any = None) -> tuple[Floats, Labels]:
        """n rows of features and their labels, drawn from the model. `rng` is a seed or a NumPy generator."""
        rows, codes = self._fitted.shapes.sample(n, np.random.default_rng(rng))
        return rows, self._fitted.model.classes[codes]

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Write a graph from `X`, complete rows of float64 features, to labels and posteriors."""
        from gausskit.persist.onnx import write_onnx

        write_onnx(path, self._fitted)

    def _map(self, X: Any, score: Callable[[Rows], Any]) -> Any:
        if isinstance(X, Rows):  # from a command, which has read them and tells of any wild cells itself
            return score(X)
        return map_rows(X, self._schema, partial(warning_of_wild_cells, self._fitted.features, score))

    def _map_by_class(self, X: Any, score: Callable[[Rows], Floats], filler: float) -> Any:
        return self._map(X, partial(_for_every_class, self._fitted.roster, score, filler))


class Scorer(Scoring):
    """A saved model that only scores, and so starts without scikit-learn. Get one from `Scorer.load`."""

    def __init__(self, saved: model_file.Saved) -> None:
        self._saved = saved
        self.n_components = saved.n_components

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Scorer:
        """The model in a file from `save` or the command line."""
        return cls(model_file.load(path))

    @property
    def _fitted(self) -> Fitted:
        return self._saved.fitted

    def __repr__(self) -> str:
        size = f"{len(self.classes_)} classes and {len(self.features_)} features"
        return f"<Scorer of {self._saved.estimator}, with {size}>"


def _for_every_class(roster: Roster, score: Callable[[Rows], Floats], filler: float, rows: Rows) -> Floats:
    return roster.spread(score(rows), filler, axis=1)


def _right_and_total(classifier: BayesClassifier, batch: Batch) -> Floats:
    truth = match_labels(batch.classes, classifier.classes)[batch.codes]
    weights = batch.frequencies
    decisions = warning_of_wild_cells(classifier.features, classifier.decisions, batch.rows)
    return np.array([weights @ (decisions == truth), weights.sum()])
