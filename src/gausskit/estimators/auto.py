"""The classifier that tunes itself."""

from dataclasses import replace
from typing import Any, Self

from gausskit.estimators.base import BaseClassifier
from gausskit.estimators.family import GDA
from gausskit.fitting.method import Method
from gausskit.model.blend import Blend
from gausskit.model.fitted import SearchRecord
from gausskit.validation import catalogue


class AutoGDA(BaseClassifier):
    """A tuned `GDA`, blended with more flexible discriminants where held-out cases show a clear gain.

    The search is deterministic, independent of units, and bounded in cost: on large data it scores a
    sample of the rows against the moments of all of them. `typicality` is calibrated on the same
    held-out cases. After `fit` or `load`, `partial_fit` adds rows under the settings already chosen;
    a model that `partial_fit` started is tuned afresh on all its batches.

    Predictions come from the blend. All that describes the rows, from `means_` and `transform` to `sample`
    and `score_samples`, is that of the tuned `GDA`.

    Parameters
    ----------
    priors, costs, n_components : as for `GDA`
    boundary : the most flexible kind allowed. "quadratic" tunes one `GDA`, and "linear" one that has `coef_`
    """

    _options = ("boundary",)

    def __init__(
        self,
        priors: Any = None,
        costs: Any = None,
        n_components: int | None = None,
        boundary: catalogue.Boundary = "any",
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.n_components = n_components
        self.boundary = boundary

    def _method(self) -> Method:
        return catalogue.tuning_within(self.boundary).with_settings(priors=self.priors, costs=self.costs)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune and fit. X, y and the weights are as for `GDA.fit`.

        `groups` has a value for each row, or names a column. Rows that share one are not independent, as
        when they come from one subject, and are held out together. By default a column of identifiers that
        repeat is taken for the groups, with a warning; False turns that off.
        """
        return self._fit(X, self._flat(y), sample_weight, groups)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Add a batch, as `GDA.partial_fit` does. A group may have rows in any batch."""
        is_tuned = "_state" in vars(self) and self._state.learner.earlier is not None
        return self._partial_fit(X, self._flat(y), classes, sample_weight, False if is_tuned else groups)

    @property
    def blend_(self) -> dict[str, float]:
        """The weight of each part: "gaussian", the tuned `GDA`, and any "ranks", "effects" or "mixture"."""
        refinement = self._fitted.refinement
        return (refinement if isinstance(refinement, Blend) else Blend(())).weights

    @property
    def best_params_(self) -> dict[str, Any]:
        """The settings chosen, as arguments for `GDA`."""
        model = self._model
        offsets = model.recipe.offsets and dict(
            zip(model.classes.tolist(), model.rule.offsets.tolist(), strict=True)
        )
        chosen = {name: getattr(model.recipe, name) for name in SearchRecord.CHOSEN}
        return chosen | {"offsets": offsets}

    @property
    def best_estimator_(self) -> GDA:
        """A fitted `GDA` with those settings."""
        chosen = GDA(
            **self.best_params_, priors=self.priors, costs=self.costs, n_components=self.n_components
        )
        unjudged = replace(self._fitted, estimate=None, search=None, calibration=None)
        fitted = replace(unjudged, refinement=None, schema=self._state.schema)
        return chosen._adopt(fitted)

    @property
    def search_(self) -> dict[str, Any]:
        """Every setting tried and its held-out losses, as columns for a data frame."""
        if self._fitted.search is None:
            raise AttributeError("The classes have too few rows to hold any out, so no setting was tried.")
        return self._fitted.search.columns()
