"""A weighted mean of the posteriors of several discriminants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from gausskit.data.blockwise import STREAMED_BLOCKS, Block
from gausskit.data.categories import Lineage
from gausskit.linalg.softmax import log_softmax, log_sum_exp
from gausskit.messages import word_list
from gausskit.model.classifier import BayesClassifier
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.model.densities import ClassDensities
from gausskit.model.discriminant import Discriminant
from gausskit.model.mixture import Mixture
from gausskit.model.refinement import ClassModel, Refinement
from gausskit.types import Floats, Indices, Names

type PartName = Literal["ranks", "effects", "mixture"]

BASE_NAME = "gaussian"
"""What the tuned model with one Gaussian a class is called among the parts."""

_IN_WORDS = {
    BASE_NAME: "one cloud for each class",
    "ranks": "a curved boundary on the columns' ranks",
    "effects": "a curved boundary on the columns' learnt effects",
}


@dataclass(frozen=True)
class Part:
    name: PartName
    weight: float
    model: ClassModel
    temperature: float
    offsets: dict[int, float]
    """By the position of each class that it was learnt for, which leaves out any that came later."""

    def rule(self, shares: Floats) -> DecisionRule:
        """Among its own classes, given the share of the rows in every class."""
        classes = self.model.classes
        offsets = np.array([self.offsets.get(k, 0.0) for k in classes.tolist()])
        return DecisionRule(shares[classes], offsets, self.temperature)

    def renumbered(self, places: Indices) -> Part:
        offsets = {int(places[k]): offset for k, offset in self.offsets.items()}
        return replace(self, model=self.model.renumbered(places), offsets=offsets)


@dataclass(frozen=True)
class Blend(Refinement):
    """The base model has whatever weight the `parts` leave."""

    parts: tuple[Part, ...]

    @property
    def base_weight(self) -> float:
        return 1.0 - sum(part.weight for part in self.parts)

    @property
    def weights(self) -> dict[str, float]:
        """By name. A merged model may have several parts of one name."""
        weights = {BASE_NAME: self.base_weight}
        for part in self.parts:
            weights[part.name] = weights.get(part.name, 0) + part.weight
        return weights

    def classifier(self, base: Discriminant) -> BayesClassifier:
        """The user's priors and costs come in only once the parts are blended."""
        return replace(base.classifier, densities=BlendDensities(self, base), rule=base.rule.untempered())

    def posteriors(self, base: Discriminant, evidence: Sequence[Evidence]) -> Floats:
        """(K, rows), from evidence as `BlendDensities.combined` takes it."""
        with np.errstate(all="ignore"):
            return base.rule.untempered().posteriors(BlendDensities(self, base).combined(evidence))

    def in_words(self) -> str:
        words = _IN_WORDS | {p.name: p.model.in_words() for p in self.parts if isinstance(p.model, Mixture)}
        heaviest = sorted(self.weights.items(), key=lambda entry: -entry[1])
        return f"a blend of {word_list(heaviest, lambda entry: f'{words[entry[0]]} ({entry[1]:.0%})')}"

    def renumbered(self, places: Indices) -> Blend:
        return Blend(tuple(part.renumbered(places) for part in self.parts))

    def following(self, lineage: Lineage, names: Names) -> Blend:
        return self.with_models([part.model.following(lineage, names) for part in self.parts])

    def with_models(self, models: Sequence[ClassModel]) -> Blend:
        return Blend(tuple(replace(p, model=model) for p, model in zip(self.parts, models, strict=True)))


def own_rule(base: Discriminant) -> DecisionRule:
    """The base model's rule for classes as common as in the rows, which is how parts are blended."""
    counts = base.moments.counts
    return replace(base.rule, priors=counts / counts.sum(), costs=None)


class BlendDensities(ClassDensities):
    """The blended posteriors over the classes' shares: log-likelihoods, up to a constant for each row."""

    def __init__(self, blend: Blend, base: Discriminant) -> None:
        super().__init__(len(base.classes), np.arange(base.moments.n_features))
        self.blend = blend
        self.base = base
        self.base_rule = own_rule(base)
        self.rules = [part.rule(self.base_rule.priors) for part in blend.parts]
        self.log_weights = np.log([blend.base_weight, *(part.weight for part in blend.parts)])

    @cached_property
    def cells_per_row(self) -> int:
        """A block takes many small steps here, so it is made longer than the cache alone would have it."""
        widest = max(part.model.densities.cells_per_row for part in self.blend.parts)
        return max(len(self.columns), widest // STREAMED_BLOCKS)

    def log_prob(self, block: Block) -> Evidence:
        members = [self.base.densities, *(part.model.densities for part in self.blend.parts)]
        return self.combined([each.relative_log_prob(block.select(each.columns)) for each in members])

    def combined(self, evidence: Sequence[Evidence]) -> Evidence:
        """From the evidence of the base model and then of each part, which it overwrites."""
        base = log_softmax(self.base_rule.scores(evidence[0]))
        terms = [base]
        for part, rule, found in zip(self.blend.parts, self.rules, evidence[1:], strict=True):
            terms.append(_verdict(part, rule.scores(found), base))
        blended = log_sum_exp(np.array(terms) + self.log_weights[:, None, None])
        return Evidence(blended - self.base_rule.log_priors)


def _verdict(part: Part, scores: Floats, base: Floats) -> Floats:
    """A part's log-posteriors for every class, given its scores for its own and those of the base model."""
    classes = part.model.classes
    if len(classes) == len(part.offsets):
        return _among_all(log_softmax(scores), classes, base)
    # Its features may be blind to a class that came later, so on that the base model has half the say.
    is_learnt = np.isin(classes, list(part.offsets))
    without = _among_all(log_softmax(scores[is_learnt]), classes[is_learnt], base)
    return np.logaddexp(without, _among_all(log_softmax(scores), classes, base)) - np.log(2)


def _among_all(log_posteriors: Floats, classes: Indices, base: Floats) -> Floats:
    """A part that lacks some classes only shares out what the base model gives to its own."""
    if len(classes) == len(base):
        return log_posteriors
    result = base.copy()
    result[classes] = log_posteriors + log_sum_exp(base[classes])
    return result
