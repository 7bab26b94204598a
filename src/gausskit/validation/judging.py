"""The method of fitting that also says how well the model will do, from a sample of rows held out."""

from dataclasses import replace

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.fitting.method import Method
from gausskit.fitting.tally import Tally
from gausskit.linalg.scatter import Storage
from gausskit.model.discriminant import Discriminant
from gausskit.model.fitted import Fitted
from gausskit.validation import budget
from gausskit.validation.holding_out import hold_out
from gausskit.validation.jury import Jury
from gausskit.validation.panel import Panel


class Judging(Method):
    """Fits the recipe as it is given, estimates its error and calibrates its typicality."""

    def tally_all(self, source: Source, storage: Storage, rows_before: int) -> Tally:
        return super().tally_all(source.numbered(), storage, rows_before)

    def tally(self, batch: Batch, storage: Storage, rows_before: int) -> Tally:
        tally = super().tally(batch, storage, rows_before)
        features = self.features.apply(batch)
        capacity = budget.sampled_rows(features.rows.shape[1])
        return replace(tally, sample=Sample.of(features, capacity, rows_before))

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        assert tally.sample is not None
        if not tally.sample.offered:
            tally.moments.require_classes()  # with no rows, this raises the usual error
        panel = Panel.of(tally.sample, source and source.map(self.features.apply))
        fitted = self.judged(tally, source, panel, final)
        assert fitted.estimate is not None
        if (runs := panel.in_runs()) is None:
            return fitted
        return replace(fitted, estimate=replace(fitted.estimate, runs_error=error_on(runs, fitted.model)))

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


def error_on(panel: Panel, model: Discriminant) -> float:
    return Jury.of(panel, model.moments).estimate(model, hold_out(model, panel).posteriors).error
