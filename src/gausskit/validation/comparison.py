"""Comparing the named models on held-out cases, and recommending one."""

from dataclasses import dataclass
from functools import cached_property, partial

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.model.fitted import Fitted
from gausskit.types import Floats, Indices
from gausskit.validation.catalogue import COMPARED, LDA, ModelKind
from gausskit.validation.holding_out import LeftOut, hold_out
from gausskit.validation.intervals import standard_error
from gausskit.validation.judging import held_out_posteriors
from gausskit.validation.jury import Jury
from gausskit.validation.panel import Panel
from gausskit.validation.refitting import blend_posteriors
from gausskit.validation.scorecard import Scorecard, log_losses
from gausskit.validation.unavailable import Unavailable, attempt

_LOG_LOSS_STANDARD_ERRORS = 2
"""Looser than the one allowed for the error rate, as a few confident mistakes sway the log-loss."""

_LOG_LOSS_SHARE = 0.2
_LOG_LOSS_MARGIN = 0.01
"""Those same mistakes widen the standard error, so the slack is capped at this share, plus this margin."""


@dataclass(frozen=True)
class Candidate:
    """A model, judged on rows whose cases are each held out of its fit."""

    kind: ModelKind
    fitted: Fitted
    rows: Batch
    jury: Jury
    left_out: LeftOut
    """Of its Gaussians."""
    posteriors: Floats

    @cached_property
    def decisions(self) -> Indices:
        return self.fitted.classifier.rule.choose(self.posteriors)

    @cached_property
    def card(self) -> Scorecard:
        rows = self.rows
        return Scorecard.of(rows.classes, rows.codes, self.posteriors, self.decisions, rows.frequencies)

    @property
    def error(self) -> float:
        """The held-out error, plus any optimism from having been tuned on the same rows."""
        estimate = self.fitted.estimate
        return min(1, self.card.error + (estimate.optimism if estimate else 0))

    @property
    def interval(self) -> tuple[float, float]:
        precision = self.jury.precision(self.fitted.model, self.mistakes, self.rows.frequencies, self.error)
        return precision.interval(self.error)

    @property
    def mistakes(self) -> Floats:
        return (self.decisions != self.rows.codes).astype(float)

    @property
    def losses(self) -> Floats:
        return log_losses(self.posteriors, self.rows.codes)

    def standard_error(self, values: Floats) -> float:
        """Of the mean of a value for each row."""
        return standard_error(values, self.rows.frequencies, self.jury.cases)

    def errs_like(self, other: Candidate) -> bool:
        """Whether the error is within a paired standard error of the other's, or lower."""
        return self.error <= other.error + self.standard_error(self.mistakes - other.mistakes)

    def loses_like(self, other: Candidate) -> bool:
        """Whether the log-loss is about as low as the other's, or lower."""
        by_chance = _LOG_LOSS_STANDARD_ERRORS * self.standard_error(self.losses - other.losses)
        most = _LOG_LOSS_SHARE * other.card.log_loss + _LOG_LOSS_MARGIN
        return self.card.log_loss <= other.card.log_loss + min(by_chance, most)


@dataclass(frozen=True)
class Comparison:
    """Every kind of model, fitted to all the rows and judged on a `panel` of them."""

    panel: Panel
    candidates: dict[ModelKind, Candidate | Unavailable]

    @classmethod
    def of(cls, source: Source, drawn: Sample) -> Comparison:
        panel = Panel.of(drawn, source)
        rows = panel.sample.batch()

        def candidate(kind: ModelKind) -> Candidate:
            fitted = kind.method.fit(source)
            jury = Jury.of(panel, fitted.moments)
            seen = panel.through(fitted.features)
            left_out = hold_out(fitted.model, seen)
            return Candidate(kind, fitted, rows, jury, left_out, blend_posteriors(fitted, left_out, seen))

        # Whatever stops LDA is a fault in the data, and stops the comparison.
        candidates = {
            kind: candidate(kind) if kind is LDA else attempt(partial(candidate, kind)) for kind in COMPARED
        }
        return cls(panel, candidates)

    @property
    def usable(self) -> list[Candidate]:
        """The models that could be fitted, the simplest first."""
        return [found for found in self.candidates.values() if isinstance(found, Candidate)]

    @property
    def lda(self) -> Candidate:
        return self.usable[0]

    @cached_property
    def recommended(self) -> Candidate:
        """The simplest model that is about as good as the best, in both its errors and its probabilities."""
        least_loss = min(self.usable, key=lambda found: found.card.log_loss)
        least_error = min(self.usable, key=lambda found: found.error)
        as_good = (
            found for found in self.usable if found.errs_like(least_error) and found.loses_like(least_loss)
        )
        return next(as_good, least_loss)

    @cached_property
    def runs_error(self) -> float | None:
        """That of the recommended model, if neighbouring rows are far more alike than chance."""
        if (runs := self.panel.in_runs()) is None:
            return None
        fitted = self.recommended.fitted
        posteriors = held_out_posteriors(fitted, runs.through(fitted.features))
        return Jury.of(runs, fitted.moments).error(fitted.model.rule, posteriors)
