"""The held-out posteriors of any fitted model, with its mixture or the parts of its blend learnt again."""

import numpy as np

from gausskit.fitting.mixtures import MixturePlan
from gausskit.model.blend import Blend, Part
from gausskit.model.decision import Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.model.fitted import Fitted
from gausskit.model.mixture import Mixture
from gausskit.model.penalised import PenalisedDiscriminant
from gausskit.types import Floats
from gausskit.validation.contenders import BLENDED_MIXTURE, hold_out_mixture, kernel_contenders
from gausskit.validation.holding_out import LeftOut
from gausskit.validation.panel import Panel
from gausskit.validation.refits import Refits


def blend_posteriors(fitted: Fitted, left_out: LeftOut, panel: Panel) -> Floats:
    """(N, K), for the panel's rows, which are `left_out` of the Gaussians. Weights and settings are held."""
    if not isinstance(blend := fitted.refinement, Blend):
        return left_out.posteriors
    base = fitted.model
    refits = Refits.of(panel, np.arange(len(panel.sample.codes)), base)
    with np.errstate(all="ignore"):
        evidence = [left_out.evidence, *(_of_part(part, refits, base) for part in blend.parts)]
    return blend.posteriors(base, evidence).T


def mixture_posteriors(plan: MixturePlan, refits: Refits, base: Discriminant) -> tuple[Floats, Floats]:
    """(N, K), and how strange each row looked."""
    (scores, seen), strangeness = hold_out_mixture(refits, base, plan, [plan.recipe.tails])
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
