"""The classifier that tunes itself."""

from dataclasses import replace
from typing import Any

from gausskit.core.recipe import Recipe
from gausskit.estimators.base import Classifier
from gausskit.estimators.family import GDA
from gausskit.methods.tuning import TUNED, Tuning


class AutoGDA(Classifier):
    """A `GDA` whose pooling, shrinkage, target, tails, temperature and offsets are chosen by leave-one-out.

    The search is deterministic, independent of units, and bounded in cost: on large data it scores a
    sample of the rows against the moments of all of them. `typicality` is calibrated on the same
    held-out rows. After `fit` or `load`, `partial_fit` adds rows under the settings already chosen;
    a model that `partial_fit` started is tuned afresh on all its batches.

    Parameters
    ----------
    priors, costs, n_components : as for `GDA`
    """

    _tuned = True

    def __init__(self, priors: Any = None, costs: Any = None, n_components: int | None = None) -> None:
        self.priors = priors
        self.costs = costs
        self.n_components = n_components

    def _recipe(self) -> Recipe:
        return Recipe(priors=self.priors, costs=self.costs)

    @property
    def _tuning(self) -> Tuning:
        assert self._fitted.tuning is not None
        return self._fitted.tuning

    @property
    def best_params_(self) -> dict[str, Any]:
        """The settings chosen, as arguments for `GDA`."""
        model = self._model
        offsets = model.recipe.offsets and dict(zip(model.classes.tolist(), model.offsets.tolist()))
        return {name: getattr(model.recipe, name) for name in TUNED} | {"offsets": offsets}

    @property
    def best_estimator_(self) -> GDA:
        """A fitted `GDA` with those settings."""
        chosen = GDA(**self.best_params_, **self.get_params())
        return chosen._adopt(replace(self._fitted, tuning=None), self._state.target)

    @property
    def search_(self) -> dict[str, Any]:
        """Every setting tried and its leave-one-out losses, as columns for a data frame."""
        return self._tuning.columns()

    @property
    def estimated_error_(self) -> float:
        """The error rate to expect on new rows, corrected for having chosen on the same rows."""
        return self._tuning.error
