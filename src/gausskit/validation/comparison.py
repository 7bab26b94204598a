"""Comparing the named models on held-out cases, and recommending one."""

from dataclasses import dataclass
from functools import cached_property, partial

from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.validation.candidate import Candidate
from gausskit.validation.catalogue import LDA, ModelKind
from gausskit.validation.judging import judging
from gausskit.validation.jury import Jury
from gausskit.validation.panel import Panel
from gausskit.validation.request import Request
from gausskit.validation.unavailable import Unavailable, attempt


@dataclass(frozen=True)
class Comparison:
    """Every kind of model, fitted to all the rows and judged on a `panel` of them."""

    panel: Panel
    request: Request
    candidates: dict[ModelKind, Candidate | Unavailable]

    @classmethod
    def of(cls, source: Source, drawn: Sample, request: Request) -> Comparison:
        panel = Panel.of(drawn, source)
        candidates: dict[ModelKind, Candidate | Unavailable] = {}
        for kind, method in request.compared.items():
            judge = partial(Candidate.of, kind, method, source, panel)
            # Whatever stops LDA is a fault in the data.
            candidates[kind] = judge() if kind in (LDA, request.kind) else attempt(judge)
        return cls(panel, request, candidates)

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
        least_loss = min(self.usable, key=lambda found: found.log_loss)
        least_risk = min(self.usable, key=lambda found: found.risk)
        as_good = (
            found for found in self.usable if found.errs_like(least_risk) and found.loses_like(least_loss)
        )
        return next(as_good, least_loss)

    @property
    def subject(self) -> Candidate:
        """The model that was asked for, or else the recommended one."""
        return next((found for found in self.usable if found.kind is self.request.kind), self.recommended)

    @cached_property
    def runs_error(self) -> float | None:
        """That of the subject, if neighbouring rows are far more alike than chance."""
        if (runs := self.panel.in_runs()) is None:
            return None
        fitted = self.subject.fitted
        posteriors = judging(self.subject.method).held_out(fitted, runs.through(fitted.features))
        return Jury.of(runs, fitted.moments).error(fitted.model.rule, posteriors)
