"""The method of fitting that goes beyond one Gaussian a class, where held-out cases show that it pays."""

from dataclasses import replace

import numpy as np

from gausskit.data.sample import Sample
from gausskit.fitting.kernels import KERNELS
from gausskit.fitting.training import training_rows
from gausskit.model.blend import own_rule
from gausskit.model.fitted import Fitted
from gausskit.validation import budget
from gausskit.validation.choice import Choice
from gausskit.validation.contenders import PENALTIES, kernel_contenders, mixture_contenders
from gausskit.validation.gain import LEAST_GAIN
from gausskit.validation.panel import Panel
from gausskit.validation.plausibility import could_be_gaussian
from gausskit.validation.refits import Refits
from gausskit.validation.search import Search
from gausskit.validation.tuning import Tuning
from gausskit.validation.weighing import weigh


class Blending(Tuning):
    """Tunes one Gaussian a class, and then tries kernels and a mixture beside it on the same cases."""

    def sampled_rows(self, n_features: int) -> int:
        return training_rows(n_features)

    def refined(self, tuned: Fitted, search: Search, choice: Choice, panel: Panel, drawn: Sample) -> Fitted:
        base = tuned.model
        jury = search.jury
        has_room_to_gain = choice.losses @ jury.weights > LEAST_GAIN
        if not (has_room_to_gain and budget.may_blend(base.moments, len(panel.sample.codes))):
            return tuned
        whole = base.with_every_column()
        refits = Refits.of(panel, search.rows, whole, drawn)
        penalties = (refits.training.unit * np.array(PENALTIES)).tolist()
        contenders = kernel_contenders(refits, whole, KERNELS, penalties) + mixture_contenders(refits, whole)
        posteriors = own_rule(base).posteriors(choice.evidence.copy())
        weighed = weigh(contenders, posteriors, jury, search.trial, could_be_gaussian(refits.training, whole))
        if weighed is None:
            return tuned
        evidence = [choice.evidence.copy(), *weighed.evidence]
        single = choice.estimate
        optimism = single.optimism + weighed.optimism
        estimate = jury.estimate(base, weighed.blend.posteriors(base, evidence).T, optimism)
        estimate = replace(estimate, lda_error=single.lda_error, unblended_error=single.error)
        return replace(tuned, refinement=weighed.blend, estimate=estimate)
