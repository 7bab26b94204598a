"""The held-out posteriors of any fitted model, with whatever has no closed form learnt again."""

from dataclasses import replace

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.fitting.mixtures import MixturePlan
from gausskit.fitting.robust import Robust
from gausskit.fitting.training import Training
from gausskit.model.blend import Blend, Part
from gausskit.model.decision import Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.model.fitted import Fitted
from gausskit.model.mixture import Mixture
from gausskit.model.penalised import PenalisedDiscriminant
from gausskit.model.typicality import Typicality
from gausskit.types import Floats
from gausskit.validation.contenders import BLENDED_MIXTURE, among_all, hold_out_mixture, kernel_contenders
from gausskit.validation.holding_out import LeftOut
from gausskit.validation.panel import Panel
from gausskit.validation.refits import Refits


def blend_posteriors(fitted: Fitted, left_out: LeftOut, panel: Panel) -> Floats:
    """(N, K), for the panel's rows, which are `left_out` of the Gaussians. Weights and settings are held."""
    if not isinstance(blend := fitted.refinement, Blend):
        return left_out.posteriors
    whole = fitted.model.with_every_column()
    refits = Refits.of(panel, np.arange(len(panel.sample.codes)), whole)
    with np.errstate(all="ignore"):
        evidence = [left_out.evidence, *(_of_part(part, refits, whole) for part in blend.parts)]
    return blend.posteriors(fitted.model, evidence).T


def mixture_posteriors(plan: MixturePlan, refits: Refits, base: Discriminant) -> tuple[Floats, Floats]:
    """(N, K), and how strange each row looked."""
    (scores, seen), strangeness = hold_out_mixture(refits, base, plan, [plan.recipe.tails])
    return base.rule.posteriors(Evidence(scores[0], seen)).T, strangeness


def robust_posteriors(refits: Refits, base: Discriminant) -> tuple[Floats, Floats]:
    """The same for a robust fit, whose outliers are found again in each fold."""
    method = Robust(replace(base.recipe, priors=None, costs=None, offsets=None))

    def score(training: Training, block: Block) -> tuple[Evidence, Floats]:
        model = method.fit(training.batch).model
        measures = model.ellipsoids.measure(block.select(model.screening.kept))
        scores, seen = model.densities.evidence(measures)
        return among_all([scores], seen, model.classes, base), Typicality.of(model).strangeness(measures)

    (scores, seen), strangeness = refits.evidence_and_strangeness(score, 1, len(base.classes))
    return base.rule.posteriors(Evidence(scores[0], seen)).T, strangeness


def _of_part(part: Part, refits: Refits, base: Discriminant) -> Evidence:
    if isinstance(part.model, Mixture):
        (scores, seen), _ = hold_out_mixture(refits, base, BLENDED_MIXTURE, [part.model.recipe.tails])
        return Evidence(scores[0], seen)
    assert isinstance(part.model, PenalisedDiscriminant)
    for contender in kernel_contenders(refits, base, [part.name], [part.model.penalty]):
        scores, seen = contender.evidence
        return Evidence(scores[0], seen)
    return Evidence(np.zeros((len(base.classes), len(refits.values))), 0.0)
