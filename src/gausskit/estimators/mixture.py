"""The classifier whose classes are each a mixture."""

from typing import Any, Literal

import numpy as np

from gausskit.estimators.base import BaseClassifier
from gausskit.fitting.method import Method
from gausskit.fitting.mixing import Mixing
from gausskit.gaussian import Gaussian, of_each_class
from gausskit.model.mixture import Mixture
from gausskit.model.recipe import Recipe, Target

_SETTINGS = ("shrinkage", "target", "tails", "temperature", "priors", "costs", "unbiased")


class MDA(BaseClassifier):
    """Mixture discriminant analysis: x given y = k is sum_i share_ki N(m_ki, S_ki), fitted by EM.

    The subclasses get their covariances as the classes of a `GDA` do. The fit is repeatable, and independent
    of units and of the order of the rows. `means_`, `covariance_`, `gaussians_` and `transform` describe
    whole classes, as `LDA` does. After `fit` or `load`, `partial_fit` adds rows to the subclasses found,
    under the same covariance settings, and starts new ones for rows that lie far from them all.

    Parameters
    ----------
    subclasses : how many each class has, where it has five distinct rows for each; or "auto" for as many as
        its own rows make likeliest
    pooling : from 0 (each subclass has its own covariance) to 1 (all share one), or "auto" to estimate it
    shrinkage, target, tails, temperature, priors, costs, unbiased, n_components : as for `GDA`
    """

    _options = ("subclasses", "pooling")

    def __init__(
        self,
        subclasses: int | Literal["auto"] = "auto",
        pooling: float | Literal["auto"] = "auto",
        *,
        shrinkage: float | Literal["auto"] | None = 0.0,
        target: Target = "variance",
        tails: float | None = None,
        temperature: float = 1.0,
        priors: Any = None,
        costs: Any = None,
        unbiased: bool = False,
        n_components: int | None = None,
    ) -> None:
        self.subclasses = subclasses
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.target = target
        self.tails = tails
        self.temperature = temperature
        self.priors = priors
        self.costs = costs
        self.unbiased = unbiased
        self.n_components = n_components

    def _method(self) -> Method:
        recipe = Recipe(**{name: getattr(self, name) for name in _SETTINGS})
        return Mixing(recipe, subclasses=self.subclasses, pooling=self.pooling)

    @property
    def _mixture(self) -> Mixture:
        mixture = self._fitted.refinement
        assert isinstance(mixture, Mixture)
        return mixture

    @property
    def subclasses_(self) -> dict[Any, int]:
        """How many subclasses each label has."""
        return dict(
            zip(self._model.classes.tolist(), np.bincount(self._mixture.owners).tolist(), strict=True)
        )

    @property
    def mixtures_(self) -> dict[Any, list[tuple[float, Gaussian]]]:
        """For each label, the share and the Gaussian of each of its subclasses."""
        mixture = self._mixture
        labels = self._model.classes.tolist()
        gaussians = of_each_class(mixture.subclasses).values()
        found: dict[Any, list[tuple[float, Gaussian]]] = {label: [] for label in labels}
        for k, share, gaussian in zip(mixture.owners, mixture.shares.tolist(), gaussians, strict=True):
            found[labels[k]].append((share, gaussian))
        return found

    @property
    def pooling_(self) -> float:
        """The pooling used: the least, if some subclasses had to be given more."""
        return float(self._mixture.subclasses.covariances.pooling.min())
