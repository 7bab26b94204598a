"""The discriminant family, and its three named corners."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal

from gausskit.estimators.base import BaseClassifier
from gausskit.fitting.method import Method
from gausskit.fitting.robust import Robust
from gausskit.model.recipe import Recipe, Target, is_flag
from gausskit.types import Indices
from gausskit.validation import catalogue

_SETTINGS = tuple(field.name for field in fields(Recipe) if field.name != "rescue")


class GDA(BaseClassifier):
    """Gaussian discriminant analysis: y ~ Categorical(priors), and x given y = k is N(m_k, S_k).

    With W_k the scatter of class k, W their sum, v_k = n_k and v = N,

        C_k = ((1 - l) W_k + l W) / ((1 - l) v_k + l v)        S_k = (1 - g) C_k + g T.

    The defaults give the textbook model, S_k = W / N. Singular data is regularised as little as it
    needs, with a `RegularizedWarning` that says how.

    Parameters
    ----------
    pooling : l, from 0 (each class has its own covariance) to 1 (all share one)
    shrinkage : g, from 0 (or None) to 1, or "auto" to estimate it from the moments
    target : T. "variance" is diag(W / v); "range" is proportional to the squared column ranges
    diagonal : keep only the diagonal of C_k
    tails : degrees of freedom of Student-t classes with scale S_k, or None for Gaussian ones
    temperature : divides the log-likelihoods before the log-priors are added
    priors : a sequence in class order, a mapping keyed by label, "equal", or None for n_k / N
    costs : {(true, predicted): cost}, where other errors cost 1, or a K x K matrix
    unbiased : use v_k = n_k - 1 and v = N - K, as R, SAS, SPSS and MATLAB do
    n_components : how many columns `transform` returns; it leaves `predict` alone
    offsets : {label: amount} added to tempered log-likelihoods, to correct a bias towards some classes
    predictive : divide squared distances by 1 + 1/n_k, where small classes would otherwise clearly lose by
        the error in their means. The boundary is then not linear
    max_features : use only so many of the numbers, those that best separate the classes on their own
    robust : first set aside the rows that do not belong with the rest of their class, by the reweighted
        minimum covariance determinant. `outliers_` lists them
    """

    _options = ("robust",)

    def __init__(
        self,
        pooling: float = 1.0,
        shrinkage: float | Literal["auto"] | None = 0.0,
        target: Target = "variance",
        diagonal: bool = False,
        tails: float | None = None,
        temperature: float = 1.0,
        priors: Any = None,
        costs: Any = None,
        unbiased: bool = False,
        n_components: int | None = None,
        offsets: Mapping[Any, float] | None = None,
        predictive: bool = False,
        max_features: int | None = None,
        robust: bool = False,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.target = target
        self.diagonal = diagonal
        self.tails = tails
        self.temperature = temperature
        self.priors = priors
        self.costs = costs
        self.unbiased = unbiased
        self.n_components = n_components
        self.offsets = offsets
        self.predictive = predictive
        self.max_features = max_features
        self.robust = robust

    def _method(self) -> Method:
        recipe = Recipe(**{name: getattr(self, name) for name in _SETTINGS}, rescue="held-out")
        if not is_flag(self.robust):
            raise ValueError(f"robust must be True or False, not {self.robust!r}.")
        return Robust(recipe) if self.robust else Method(recipe)

    @property
    def outliers_(self) -> Indices:
        """The positions of the training rows that a robust fit set aside, up to a million of them."""
        if (outliers := self._fitted.outliers) is None:
            raise AttributeError("Only a fit with robust=True sets rows aside.")
        return outliers.positions()


class _Corner(GDA):
    """A `GDA` whose pooling and diagonal are fixed by its class."""

    offsets = None
    predictive = False
    max_features = None

    def __init__(
        self,
        *,
        shrinkage: float | Literal["auto"] | None = 0.0,
        target: Target = "variance",
        tails: float | None = None,
        temperature: float = 1.0,
        priors: Any = None,
        costs: Any = None,
        unbiased: bool = False,
        n_components: int | None = None,
        robust: bool = False,
    ) -> None:
        self.shrinkage = shrinkage
        self.target = target
        self.tails = tails
        self.temperature = temperature
        self.priors = priors
        self.costs = costs
        self.unbiased = unbiased
        self.n_components = n_components
        self.robust = robust


class LDA(_Corner):
    """Linear discriminant analysis: all classes share S = W / N. The parameters are those of `GDA`."""

    pooling = catalogue.LDA.method.recipe.pooling
    diagonal = catalogue.LDA.method.recipe.diagonal


class QDA(_Corner):
    """Quadratic discriminant analysis: S_k = W_k / n_k. The parameters are those of `GDA`."""

    pooling = catalogue.QDA.method.recipe.pooling
    diagonal = catalogue.QDA.method.recipe.diagonal


class NaiveBayes(_Corner):
    """Gaussian naive Bayes: S_k = diag(W_k) / n_k. The parameters are those of `GDA`."""

    pooling = catalogue.NAIVE_BAYES.method.recipe.pooling
    diagonal = catalogue.NAIVE_BAYES.method.recipe.diagonal
