"""The discriminant family, and its three named corners."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal

from gausskit.estimators.base import BaseClassifier
from gausskit.fitting.method import Method
from gausskit.model.recipe import Recipe, Target
from gausskit.validation import catalogue

_SETTINGS = tuple(field.name for field in fields(Recipe))


class GDA(BaseClassifier):
    """Gaussian discriminant analysis: y ~ Categorical(priors), and x given y = k is N(m_k, S_k).

    With W_k the scatter of class k, W their sum, v_k = n_k and v = N,

        C_k = ((1 - l) W_k + l W) / ((1 - l) v_k + l v)        S_k = (1 - g) C_k + g T.

    The defaults give the textbook model, S_k = W / N. Singular data is regularised as little as it
    needs, with a `RegularizedWarning` that says how.

    Parameters
    ----------
    pooling : l, from 0 (each class has its own covariance) to 1 (all share one)
    shrinkage : g, from 0 to 1, or "auto" to estimate it from the moments
    target : T. "variance" is diag(W / v); "range" is proportional to the squared column ranges
    diagonal : keep only the diagonal of C_k
    tails : degrees of freedom of Student-t classes with scale S_k, or None for Gaussian ones
    temperature : divides the log-likelihoods before the log-priors are added
    priors : a sequence in class order, a mapping keyed by label, "equal", or None for n_k / N
    costs : {(true, predicted): cost}, where other errors cost 1, or a K x K matrix
    unbiased : use v_k = n_k - 1 and v = N - K, as R, SAS, SPSS and MATLAB do
    n_components : how many columns `transform` returns; it leaves `predict` alone
    offsets : {label: amount} added to tempered log-likelihoods, to correct a bias towards some classes
    """

    def __init__(
        self,
        pooling: float = 1.0,
        shrinkage: float | Literal["auto"] = 0.0,
        target: Target = "variance",
        diagonal: bool = False,
        tails: float | None = None,
        temperature: float = 1.0,
        priors: Any = None,
        costs: Any = None,
        unbiased: bool = False,
        n_components: int | None = None,
        offsets: Mapping[Any, float] | None = None,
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

    def _method(self) -> Method:
        return Method(Recipe(*[getattr(self, name) for name in _SETTINGS]))


class _Corner(GDA):
    """A `GDA` whose pooling and diagonal are fixed by its class."""

    offsets = None

    def __init__(
        self,
        *,
        shrinkage: float | Literal["auto"] = 0.0,
        target: Target = "variance",
        tails: float | None = None,
        temperature: float = 1.0,
        priors: Any = None,
        costs: Any = None,
        unbiased: bool = False,
        n_components: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.target = target
        self.tails = tails
        self.temperature = temperature
        self.priors = priors
        self.costs = costs
        self.unbiased = unbiased
        self.n_components = n_components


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
