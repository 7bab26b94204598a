"""The parts that a blend may have, each learnt again in every fold and under a few settings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.categories import is_indicator
from gausskit.fitting.kernels import KernelPlan
from gausskit.fitting.knots import Knots
from gausskit.fitting.mixtures import MixturePlan
from gausskit.fitting.training import Training
from gausskit.model.blend import PartName
from gausskit.model.decision import Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.model.mixture import Mixture
from gausskit.model.recipe import Recipe
from gausskit.model.refinement import ClassModel
from gausskit.model.typicality import Typicality
from gausskit.types import Floats, Indices
from gausskit.validation import budget
from gausskit.validation.refits import Refits

PENALTIES = (1e-3, 0.03, 0.5, 8.0)
"""In independent rows: from a boundary that follows every turn of clean classes, to a nearly straight one."""

TAILS = (None, 6.0)
"""Of a mixture: Gaussian, or heavy enough that a stray row does not go to the widest cluster."""

BLENDED_MIXTURE = MixturePlan(recipe=Recipe(shrinkage=0.01), most_steps=1)
"""Further steps of EM improve the density, but hardly the boundary."""


class Contender(NamedTuple):
    name: PartName
    evidence: Evidence
    """On the judged rows, as (settings, K, rows)."""
    model: Callable[[int], ClassModel]
    """The fit to all the training rows, under one of those settings."""

    def under(self, setting: int) -> Evidence:
        return Evidence(self.evidence.log_likelihoods[setting], self.evidence.seen)


def kernel_contenders(
    refits: Refits, base: Discriminant, names: Sequence[PartName], penalties: Sequence[float]
) -> list[Contender]:
    """The `penalties` are weights of rows."""
    knots = Knots.of(refits.training, _kernel_columns(base))
    if knots is None or (plan := KernelPlan.of(refits.training, knots)) is None:
        return []

    def score(training: Training, block: Block) -> list[Evidence]:
        found = []
        for model in plan.fit(training, names):
            features = model.features(block.values)
            seen = model.features.seen(block.values)
            each = [replace(model, penalty=p).densities.of_features(features, seen) for p in penalties]
            found.append(among_all([scores for scores, _ in each], seen, model.classes, base))
        return found

    by_fold, models = refits.each_beside(score, partial(plan.fit, refits.training, names))

    def contender(i: int) -> Contender:
        evidence = refits.gathered(
            [None if found is None else found[i] for found in by_fold], len(penalties), len(base.classes)
        )
        return Contender(names[i], evidence, lambda setting: replace(models[i], penalty=penalties[setting]))

    return list(map(contender, range(len(names))))


def mixture_contenders(refits: Refits, base: Discriminant) -> list[Contender]:
    """There is none where one cluster for each class is likeliest."""
    is_number = ~is_indicator(base.moments.names, base.moments.n_features)
    if not is_number[base.screening.kept].any() or len(base.screening.kept) > budget.MOST_MIXED_FEATURES:
        return []
    start = BLENDED_MIXTURE.start(refits.training, base)
    if len(np.unique(start)) <= len(base.classes):
        return []

    def fit(setting: int) -> Mixture:
        mixture = BLENDED_MIXTURE.fit(refits.training, base, start)
        return replace(mixture, recipe=replace(mixture.recipe, tails=TAILS[setting]))

    return [Contender("mixture", hold_out_mixture(refits, base, BLENDED_MIXTURE, TAILS)[0], fit)]


def hold_out_mixture(
    refits: Refits, base: Discriminant, plan: MixturePlan, tails: Sequence[float | None]
) -> tuple[Evidence, Floats]:
    """The evidence under each of these `tails`, and how strange each row looked."""

    def score(training: Training, block: Block) -> tuple[Evidence, Floats]:
        mixture = plan.fit(training, base)
        subclasses = mixture.subclasses
        measures = subclasses.ellipsoids.measure(block.select(subclasses.screening.kept))
        seen = np.minimum(measures.dimensions / len(subclasses.screening.kept), 1)
        each = [mixture.densities.mixed(Evidence(measures.log_densities(t))).log_likelihoods for t in tails]
        return among_all(each, seen, mixture.classes, base), Typicality.of(subclasses).strangeness(measures)

    return refits.evidence_and_strangeness(score, len(tails), len(base.classes))


def _kernel_columns(base: Discriminant) -> Indices:
    """The numbers in use, and as many of the commonest levels as there is room for. None, if too wide."""
    columns = np.union1d(base.screening.kept, base.screening.references).astype(np.intp)
    is_level = is_indicator(base.moments.names, base.moments.n_features)[columns]
    if np.count_nonzero(~is_level) > budget.MOST_KERNEL_FEATURES:
        return columns[:0]
    rarity = np.where(is_level, -base.moments.grand_mean[columns], -np.inf)
    return np.sort(columns[rarity.argsort(kind="stable")[: budget.MOST_KERNEL_FEATURES]])


def among_all(scores: list[Floats], seen: Floats | float, present: Indices, base: Discriminant) -> Evidence:
    """A class that the fold took all of gets no rows."""
    result = np.full((len(scores), len(base.classes), scores[0].shape[1]), -np.inf)
    result[:, present] = scores
    return Evidence(result, seen)
