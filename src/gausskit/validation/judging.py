"""The methods of fitting that also say how well the model will do, from a sample of rows held out."""

from dataclasses import replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.source import Source
from gausskit.fitting.method import Method
from gausskit.fitting.mixing import Mixing
from gausskit.fitting.robust import Robust
from gausskit.fitting.tally import Tally
from gausskit.model.calibration import Calibration
from gausskit.model.fitted import Fitted
from gausskit.types import Floats
from gausskit.validation import budget
from gausskit.validation.grouping import Grouping
from gausskit.validation.holding_out import hold_out
from gausskit.validation.jury import Jury
from gausskit.validation.panel import Panel
from gausskit.validation.refits import Refits
from gausskit.validation.refitting import blend_posteriors, mixture_posteriors, robust_posteriors


class Judging(Method):
    """Fits the recipe as it is given, estimates its error and calibrates its typicality."""

    def sampled_rows(self, n_features: int) -> int:
        return max(budget.sampled_rows(n_features), super().sampled_rows(n_features))

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        assert tally.sample is not None
        if not tally.sample.offered:
            tally.moments.require_classes()  # with no rows, this raises the usual error
        drawn = tally.sample.cut_to(budget.sampled_rows(tally.moments.n_features))
        panel = Panel.of(drawn, source and source.map(self.features.apply))
        fitted = self.judged(tally, source, panel, final)
        if fitted.estimate is None or (runs := panel.in_runs()) is None:
            return fitted
        runs_error = Jury.of(runs, fitted.moments).error(fitted.model.rule, self.held_out(fitted, runs))
        return replace(fitted, estimate=replace(fitted.estimate, runs_error=runs_error))

    def judged(self, tally: Tally, source: Source | None, panel: Panel, final: bool) -> Fitted:
        """The result, with its estimate and calibration."""
        fitted = super().conclude(tally, source, final)
        model = fitted.model
        left_out = hold_out(model, panel)
        jury = Jury.of(panel, model.moments)
        estimate = jury.estimate(model, left_out.posteriors)
        return replace(
            fitted, estimate=estimate, calibration=jury.calibration(left_out.model, left_out.as_new)
        )

    def held_out(self, fitted: Fitted, panel: Panel) -> Floats:
        """The (N, K) posteriors of any panel's rows, under a result of this method."""
        return held_out_posteriors(fitted, panel)

    def every_row_held_out(self, fitted: Fitted, batch: Batch, grouping: Grouping | None) -> Floats:
        """The same for all the rows behind it. One that has no weight was never in the fit."""
        panel = Panel.of_every_row(fitted.features.apply(batch), grouping)
        posteriors = fitted.classifier.posteriors(batch.rows)
        posteriors[np.flatnonzero(batch.frequencies)] = self.held_out(fitted, panel)
        return posteriors


class JudgedMixing(Judging, Mixing):
    """The same for a mixture, beside LDA on the same cases."""

    def judged(self, tally: Tally, source: Source | None, panel: Panel, final: bool) -> Fitted:
        fitted = Mixing.conclude(self, tally, source, final)
        base = fitted.model
        refits = Refits.of(panel, np.arange(len(panel.sample.codes)), base, tally.sample)
        posteriors, strangeness = mixture_posteriors(self.plan, refits, base)
        jury = Jury.of(panel, base.moments)
        lda_error = jury.error(base.rule, hold_out(base, panel).posteriors)
        estimate = replace(jury.estimate(base, posteriors), lda_error=lda_error)
        return replace(fitted, estimate=estimate, calibration=Calibration.of(strangeness, jury.weights))

    def held_out(self, fitted: Fitted, panel: Panel) -> Floats:
        refits = Refits.of(panel, np.arange(len(panel.sample.codes)), fitted.model)
        return mixture_posteriors(self.plan, refits, fitted.model)[0]


class JudgedRobust(Judging, Robust):
    """The same for a robust fit. It is judged on all the rows, as new ones will include outliers too."""

    def judged(self, tally: Tally, source: Source | None, panel: Panel, final: bool) -> Fitted:
        fitted = Robust.conclude(self, tally, source, final)
        model = fitted.model
        refits = Refits.of(panel, np.arange(len(panel.sample.codes)), model.with_every_column(), tally.sample)
        posteriors, strangeness = robust_posteriors(refits, model)
        jury = Jury.of(panel, model.moments)
        calibration = Calibration.of(strangeness, jury.weights)
        return replace(fitted, estimate=jury.estimate(model, posteriors), calibration=calibration)

    def held_out(self, fitted: Fitted, panel: Panel) -> Floats:
        refits = Refits.of(panel, np.arange(len(panel.sample.codes)), fitted.model.with_every_column())
        return robust_posteriors(refits, fitted.model)[0]


def judging(method: Method) -> Judging:
    """The same method, which also estimates its error."""
    if isinstance(method, Judging):
        return method
    return {Mixing: JudgedMixing, Robust: JudgedRobust}.get(type(method), Judging)(**vars(method))


def held_out_posteriors(fitted: Fitted, panel: Panel) -> Floats:
    return blend_posteriors(fitted, hold_out(fitted.model, panel), panel)
