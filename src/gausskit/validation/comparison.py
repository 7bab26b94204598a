"""Comparing the named models by leave-one-out, and recommending one."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.fitting.method import Method
from gausskit.model.fitted import Fitted
from gausskit.types import Floats, Indices
from gausskit.validation.catalogue import KINDS, LDA, ModelKind
from gausskit.validation.duplicates import without_duplicates
from gausskit.validation.leave_one_out import LeftOut, leave_one_out
from gausskit.validation.scorecard import Scorecard, log_losses, wilson_interval
from gausskit.validation.unavailable import Unavailable, attempt

_LOG_LOSS_STANDARD_ERRORS = 2
"""Looser than the one allowed for the error rate, as a few confident mistakes sway the log-loss."""

_LOG_LOSS_SHARE = 0.2
_LOG_LOSS_MARGIN = 0.01
"""Those same mistakes widen the standard error, so the slack is capped at this share, plus this margin."""


@dataclass(frozen=True)
class Candidate:
    """A model, judged on rows that are each left out of its fit in turn."""

    kind: ModelKind
    fitted: Fitted
    rows: Batch
    left_out: LeftOut
    effective_rows: float
    """How many rows an average over `rows` is worth."""

    @cached_property
    def posteriors(self) -> Floats:
        return self.left_out.posteriors

    @cached_property
    def decisions(self) -> Indices:
        return self.fitted.classifier.rule.choose(self.posteriors)

    @cached_property
    def card(self) -> Scorecard:
        rows = self.rows
        return Scorecard.of(rows.classes, rows.codes, self.posteriors, self.decisions, rows.frequencies)

    @property
    def error(self) -> float:
        """The leave-one-out error, plus any optimism from having been tuned on the same rows."""
        estimate = self.fitted.estimate
        return min(1, self.card.error + (estimate.optimism if estimate else 0))

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson_interval(self.error, self.effective_rows)
        return float(low), float(high)

    @property
    def mistakes(self) -> Floats:
        return (self.decisions != self.rows.codes).astype(float)

    @property
    def losses(self) -> Floats:
        return log_losses(self.posteriors, self.rows.codes)

    def standard_error(self, values: Floats) -> float:
        """Of the mean of a value for each row."""
        average = partial(np.average, weights=self.rows.frequencies)
        return float(np.sqrt(average((values - average(values)) ** 2) / self.effective_rows))

    def errs_like(self, other: "Candidate") -> bool:
        """Whether the error is within a paired standard error of the other's, or lower."""
        return self.error <= other.error + self.standard_error(self.mistakes - other.mistakes)

    def loses_like(self, other: "Candidate") -> bool:
        """Whether the log-loss is about as low as the other's, or lower."""
        by_chance = _LOG_LOSS_STANDARD_ERRORS * self.standard_error(self.losses - other.losses)
        most = _LOG_LOSS_SHARE * other.card.log_loss + _LOG_LOSS_MARGIN
        return self.card.log_loss <= other.card.log_loss + min(by_chance, most)


@dataclass(frozen=True)
class Comparison:
    """Every kind of model, fitted to all the rows and judged on the distinct ones of a `sample`."""

    sample: Sample
    candidates: dict[ModelKind, Candidate | Unavailable]

    @classmethod
    def of(cls, source: Source, drawn: Sample) -> "Comparison":
        sample, copies, needs_own_fit = without_duplicates(drawn)
        rows = sample.batch()
        copies = np.maximum(copies, 1)
        # Kish's count, since uneven weights waste some rows.
        effective_rows = rows.frequencies.sum() ** 2 / (rows.frequencies**2 / copies).sum()

        def candidate(kind: ModelKind) -> Candidate:
            fitted = kind.method.fit(source)
            judged = Method(fitted.recipe, fitted.features).fit(rows) if needs_own_fit else fitted
            left_out = leave_one_out(judged.model, sample.kept, sample.weights / copies, sample.offered)
            return Candidate(kind, fitted, rows, left_out, effective_rows)

        # Whatever stops LDA is a fault in the data, and stops the comparison.
        candidates = {
            kind: candidate(kind) if kind is LDA else attempt(partial(candidate, kind)) for kind in KINDS
        }
        return cls(sample, candidates)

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
