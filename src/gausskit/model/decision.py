"""The decision rule: from how likely each class makes a row, to its posteriors and its class."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import TINY, sums_by
from gausskit.linalg.softmax import first_maximum, softmax
from gausskit.model.by_label import class_offsets, class_priors, cost_matrix
from gausskit.model.recipe import Recipe
from gausskit.types import Floats, Indices, Labels


class Evidence(NamedTuple):
    """What class densities say of some rows."""

    log_likelihoods: Floats
    """log p(x | k), as (K, rows)."""
    seen: Floats | float = 1.0
    """The share of its cells that each row has."""

    def copy(self) -> Evidence:
        return Evidence(self.log_likelihoods.copy(), self.seen)


@dataclass(frozen=True)
class DecisionRule:
    """Priors, offsets and costs in class order, and the temperature. It knows nothing of densities."""

    priors: Floats
    offsets: Floats
    temperature: float = 1.0
    costs: Floats | None = None
    """The cost of predicting column j when row i is true; None when all errors cost the same."""

    @classmethod
    def of(cls, recipe: Recipe, classes: Labels, counts: Floats, final: bool = True) -> DecisionRule:
        return cls(
            priors=class_priors(recipe.priors, classes, counts, final),
            costs=cost_matrix(recipe.costs, classes, final),
            offsets=class_offsets(recipe.offsets, classes, final),
            temperature=recipe.temperature,
        )

    def untempered(self) -> DecisionRule:
        """The priors and costs alone."""
        return DecisionRule(self.priors, np.zeros(len(self.priors)), costs=self.costs)

    def reweighted(self, codes: Indices, weights: Floats) -> Floats:
        """Weights for these rows that make each class as common as its prior."""
        return weights * self.priors[codes] / np.maximum(sums_by(codes, weights), TINY)[codes]

    @property
    def special_costs(self) -> list[tuple[int, int, float]]:
        """(true, predicted, cost) wherever that is not 1 for a mistake, or 0 for a right answer."""
        if (costs := self.costs) is None:
            return []
        pairs = np.argwhere(costs != 1 - np.eye(len(costs))).tolist()
        return [(true, predicted, float(costs[true, predicted])) for true, predicted in pairs]

    @cached_property
    def log_priors(self) -> Floats:
        """(K, 1)."""
        with np.errstate(divide="ignore"):
            return np.log(self.priors)[:, None]

    @cached_property
    def _has_offsets(self) -> bool:
        return bool(np.count_nonzero(self.offsets))

    def scores(self, evidence: Evidence) -> Floats:
        """log p(x | k) / temperature + offset_k * seen + log p(k). It overwrites the evidence."""
        scores = evidence.log_likelihoods
        if self.temperature != 1:
            scores /= self.temperature
        if self._has_offsets:
            scores += self.offsets[:, None] * evidence.seen
        scores += self.log_priors
        return scores

    def posteriors(self, evidence: Evidence) -> Floats:
        """p(k | x), as (K, rows). It overwrites the evidence."""
        return softmax(self.scores(evidence))

    def decide(self, evidence: Evidence) -> Indices:
        """The position of each row's class: the most probable, or the one of least expected cost."""
        if self.costs is None:
            return first_maximum(self.scores(evidence))
        return self.choose(self.posteriors(evidence).T)

    def choose(self, posteriors: Floats) -> Indices:
        """`decide`, from (N, K) posteriors."""
        return first_maximum(posteriors.T if self.costs is None else -self.costs.T @ posteriors.T)
