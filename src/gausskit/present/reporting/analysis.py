"""Everything that the report computes. A part that cannot be computed keeps the reason instead."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np

from gausskit.core.model import Model
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Batch, Source
from gausskit.core.types import Floats, Indices
from gausskit.methods.fairness import without_twins
from gausskit.methods.fitting import Fitted, fit
from gausskit.methods.leave_one_out import Outcome, leave_one_out
from gausskit.methods.sample import Sample, merge_samples
from gausskit.methods.typicality import Typicality
from gausskit.stats import Table, TestResult, box_m, f_tests, stepwise, wilks
from gausskit.stats.assumptions import normality
from gausskit.stats.scorecard import Scorecard, log_losses, wilson_interval
from gausskit.stats.selection import Selection
from gausskit.stats.study import Study

Value = TypeVar("Value")

LDA, NAIVE, QDA, TUNED = "LDA", "Naive Bayes", "QDA", "Tuned"
_RECIPES = {LDA: Recipe(), NAIVE: Recipe(0.0, diagonal=True), QDA: Recipe(0.0), TUNED: Recipe()}
"""From the simplest to explain to the most flexible."""

_MOST_ROWS = 10_000
_MOST_CLASSES = 200


class Unavailable(NamedTuple):
    reason: str


def attempt(compute: Callable[[], Value]) -> Value | Unavailable:
    try:
        return compute()
    except ValueError as error:
        return Unavailable(str(error))


@dataclass(frozen=True)
class Candidate:
    """A model, judged on rows that are each left out of its fit in turn."""

    name: str
    fitted: Fitted
    rows: Batch
    outcome: Outcome
    evidence: float
    """How many rows an average over `rows` is worth."""

    @cached_property
    def posteriors(self) -> Floats:
        return self.outcome.posteriors

    @cached_property
    def decisions(self) -> Indices:
        return self.fitted.model.choose(self.posteriors)

    @cached_property
    def card(self) -> Scorecard:
        rows = self.rows
        return Scorecard.of(rows.classes, rows.codes, self.posteriors, self.decisions, rows.frequencies)

    @property
    def error(self) -> float:
        """The leave-one-out error, plus any optimism from having been tuned on the same rows."""
        tuning = self.fitted.tuning
        return min(1, self.card.error + (tuning.error - tuning.held_out_error if tuning else 0))

    @property
    def interval(self) -> tuple[float, float]:
        low, high = wilson_interval(self.error, self.evidence)
        return float(low), float(high)

    @property
    def losses(self) -> Floats:
        return log_losses(self.posteriors, self.rows.codes)

    def standard_error(self, values: Floats) -> float:
        """Of the mean of a value for each row."""
        average = partial(np.average, weights=self.rows.frequencies)
        return float(np.sqrt(average((values - average(values)) ** 2) / self.evidence))

    def errs_like(self, other: "Candidate") -> bool:
        """Whether the error is within a paired standard error of the other's, or lower."""
        excess = (self.decisions != self.rows.codes) * 1.0 - (other.decisions != self.rows.codes)
        return self.error <= other.error + self.standard_error(excess)

    def loses_like(self, other: "Candidate") -> bool:
        """Whether the log-loss is within two paired standard errors, and a fifth, of the other's."""
        slack = min(2 * self.standard_error(self.losses - other.losses), other.card.log_loss / 5 + 0.01)
        return self.card.log_loss <= other.card.log_loss + slack


@dataclass(frozen=True)
class Analysis:
    """Models are fitted to all of `source`, and judged on `sample`: every row, unless they are many."""

    source: Source
    sample: Sample
    repeated: float
    """The share of the rows that repeat an earlier one."""
    candidates: dict[str, Candidate | Unavailable]
    study: Study | Unavailable

    @classmethod
    def of(cls, source: Source) -> "Analysis":
        drawn = source.reduce(_sample, merge_samples)
        if len(drawn.classes) > _MOST_CLASSES:
            raise ValueError(
                f"A report takes at most {_MOST_CLASSES} classes, and there are {len(drawn.classes):,}. "
                "Check that the target is not a measurement."
            )
        source = drawn.batch() if drawn.whole else source
        sample, copies = without_twins(drawn)
        rows, copies = sample.batch(), np.maximum(copies, 1)
        # Kish's count, since uneven weights waste some rows.
        evidence = rows.frequencies.sum() ** 2 / (rows.frequencies**2 / copies).sum()

        def candidate(name: str) -> Candidate:
            fitted = fit(source, _RECIPES[name], tuned=name == TUNED)
            judged = fit(rows, fitted.recipe) if sample.whole and not drawn.whole else fitted
            as_given = replace(rows, weights=sample.weights)
            outcome = leave_one_out(judged.model, as_given, sample.weights / copies, sample.offered)
            return Candidate(name, fitted, rows, outcome, evidence)

        lda = candidate(LDA)  # whatever stops LDA is a fault in the data, and stops the report
        others = {name: attempt(partial(candidate, name)) for name in (NAIVE, QDA, TUNED)}
        study = attempt(lambda: Study.from_source(source, "pooled"))
        return cls(source, sample, 1 - len(sample.codes) / len(drawn.codes), {LDA: lda} | others, study)

    @property
    def lda(self) -> Candidate:
        return self.usable[0]

    @property
    def model(self) -> Model:
        return self.lda.fitted.model

    @property
    def usable(self) -> list[Candidate]:
        return [found for found in self.candidates.values() if isinstance(found, Candidate)]

    @cached_property
    def recommended(self) -> Candidate:
        """The simplest model that is about as good as the best, in both its errors and its probabilities."""
        surest = min(self.usable, key=lambda found: found.card.log_loss)
        truest = min(self.usable, key=lambda found: found.error)
        return next(
            (found for found in self.usable if found.errs_like(truest) and found.loses_like(surest)), surest
        )

    def tested(self, test: Callable[[Study], Value]) -> Value | Unavailable:
        study = self.study
        return study if isinstance(study, Unavailable) else attempt(lambda: test(study))

    @cached_property
    def wilks(self) -> TestResult | Unavailable:
        return self.tested(wilks)

    @cached_property
    def f_tests(self) -> Table | Unavailable:
        return self.tested(f_tests)

    @cached_property
    def stepwise(self) -> Selection | Unavailable:
        if self.model.space.scarce:
            return Unavailable(
                "With more columns than rows, it would find a perfect separation by chance alone."
            )
        return self.tested(stepwise)

    @cached_property
    def box_m(self) -> TestResult | Unavailable:
        return self.tested(lambda _: box_m(Study.from_source(self.source, "classes")))

    @cached_property
    def normality(self) -> list[TestResult | Unavailable]:
        """Mardia's test for each class."""
        rows = replace(self.sample.batch(), weights=self.sample.weights)
        members = (np.flatnonzero(rows.codes == k) for k in range(len(rows.classes)))
        return [attempt(partial(normality, rows.take(own))) for own in members]

    @cached_property
    def typicality(self) -> Floats:
        """Each row's p-value in the class that suits it best, when left out of the recommended model."""
        model, measures = self.recommended.outcome
        return Typicality.of(model).tail_areas(measures).max(axis=0)

    @property
    def atypical(self) -> Indices:
        """The rows so far from every class that even one would be a surprise, the farthest first."""
        order = self.typicality.argsort(kind="stable")
        return order[self.typicality[order] < 0.05 / len(order)]


def _sample(batch: Batch) -> Sample:
    return Sample.of(batch, min(_MOST_ROWS, max(500, 2**22 // batch.rows.shape[1])))
