"""What a fitted classifier has learnt, under scikit-learn's names."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from gausskit.data.roster import Roster
from gausskit.data.schema import Schema
from gausskit.estimators.state import State, notes_of
from gausskit.gaussian import Gaussian, of_each_class
from gausskit.messages import RegularizedWarning, warn
from gausskit.model import parameters
from gausskit.model.discriminant import Discriminant
from gausskit.model.estimate import ErrorEstimate
from gausskit.model.fitted import Fitted
from gausskit.scorer import Scoring
from gausskit.types import Floats

_BUILT_ON_REQUEST = ("covariance_", "gaussians_", "mixtures_", "influence_")
_MOST_LISTED_FEATURES = 1000
"""A notebook builds whatever `dir` lists, merely to show a model. A wider one may have no matrices."""


class LearntAttributes(Scoring):
    """Each is worked out from the state on request. A declared class that has no rows yet gets a filler."""

    _state: State

    @property
    def _fitted_state(self) -> State:
        if "_state" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def _fitted(self) -> Fitted:
        state = self._fitted_state
        try:
            return state.fitted
        except ValueError as error:
            # It is also an AttributeError, so `hasattr` says no while the model waits for more rows.
            raise NotFittedError(str(error)) from None

    @property
    def _model(self) -> Discriminant:
        return self._fitted.model

    @property
    def _schema(self) -> Schema:
        return self._fitted_state.schema

    @property
    def _roster(self) -> Roster:
        return self._fitted_state.roster

    @property
    def priors_(self) -> Floats:
        """p(k), (K,)."""
        return self._fitted.roster.spread(self._model.rule.priors.copy(), 0)

    @property
    def means_(self) -> Floats:
        """m_k, (K, d)."""
        return self._fitted.roster.spread(self._model.moments.means.copy(), np.nan)

    @property
    def covariance_(self) -> Floats:
        """S_k: (d, d) when shared, else (K, d, d). It is built on each request."""
        matrices = parameters.covariances(self._model)
        return matrices[0] if len(matrices) == 1 else self._fitted.roster.spread(matrices, np.nan)

    @property
    def gaussians_(self) -> dict[Any, Gaussian]:
        """N(m_k, S_k) for each label."""
        return of_each_class(self._model)

    @property
    def coef_(self) -> Floats:
        """S^-1 (m_k - overall mean), (K, d); for two classes S^-1 (m_1 - m_0), (1, d). Linear models only."""
        return self._linear_form()[0]

    @property
    def intercept_(self) -> Floats:
        """The constants that go with `coef_`."""
        return self._linear_form()[1]

    def _linear_form(self) -> tuple[Floats, Floats]:
        if not self._fitted.is_linear:
            raise AttributeError(
                "coef_ and intercept_ need a linear boundary: one Gaussian a class, with pooling=1 and "
                'tails=None. AutoGDA has one with boundary="linear".'
            )
        roster = self._fitted.roster
        slopes, intercepts = parameters.linear_form(self._model)
        if len(roster.classes) == 2:
            return np.diff(slopes, axis=0), np.diff(intercepts)
        return roster.spread(slopes, 0), roster.spread(intercepts, -np.inf)

    @property
    def scalings_(self) -> Floats:
        """The canonical axes, one in each column."""
        return parameters.pad(self._model, self._fitted.canonical.axes[:, : self.n_components].T).T

    @property
    def explained_variance_ratio_(self) -> Floats:
        """The share of the between-class variance on each canonical axis."""
        return self._fitted.canonical.shares[: self.n_components]

    @property
    def pooling_(self) -> float | Floats:
        """The pooling used: one number, or one for each class if only some had to be blended."""
        pooling = self._model.covariances.pooling
        if (pooling == pooling[0]).all():
            return float(pooling[0])
        return self._fitted.roster.spread(pooling.copy(), np.nan)

    @property
    def shrinkage_(self) -> float:
        """The shrinkage used."""
        return self._fitted.shapes.clouds.covariances.shrinkage

    @property
    def set_aside_(self) -> dict[Any, str]:
        """The columns that the model ignores, each with the reason: "constant", "redundant" or "weak"."""
        return parameters.set_aside(self._model)

    @property
    def selected_(self) -> list[Any]:
        """The columns that are numbers and that the Gaussians use, the strongest first."""
        return parameters.selected(self._model)

    @property
    def influence_(self) -> dict[Any, float]:
        """Each column's share in how far the posteriors move when one is shuffled, the greatest first."""
        return dict(self._fitted.influence)

    @property
    def estimated_error_(self) -> float:
        """The error rate to expect on new cases, corrected for any tuning on the same ones."""
        return self._estimate.error

    @property
    def error_interval_(self) -> tuple[float, float]:
        """A 95% interval for that, from how the errors of the cases spread."""
        return self._estimate.interval

    @property
    def held_out_(self) -> str:
        """The cases that it was judged on, such as "40 groups of 'subject'"."""
        return self._estimate.basis.in_words()

    @property
    def _estimate(self) -> ErrorEstimate:
        fitted = self._fitted
        if (estimate := fitted.estimate) is None:
            if fitted.moments.sizes.max() <= 1:
                raise AttributeError("With one row a class none can be held out, so the error is unknown.")
            raise AttributeError("Only AutoGDA and the fit command estimate the error. Use leave_one_out.")
        warn(fitted.stale_notes)
        return estimate

    @property
    def notes_(self) -> list[str]:
        """The text of every `RegularizedWarning` that applies to the model."""
        return [*self._fitted.reading_notes, *notes_of(self._fitted), *self._fitted.stale_notes]

    def __dir__(self) -> list[str]:
        """As scikit-learn's, which evaluates each attribute, but for those that would fill the memory."""
        is_wide = "_state" in vars(self) and self._state.schema.n_features > _MOST_LISTED_FEATURES
        names = (name for name in object.__dir__(self) if not (is_wide and name in _BUILT_ON_REQUEST))
        with warnings.catch_warnings(action="ignore", category=RegularizedWarning):
            return [name for name in names if hasattr(self, name)]
