"""One model in a comparison, with what it made of each held-out row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.source import Source
from gausskit.fitting.method import Method
from gausskit.linalg.blocks import sums_by
from gausskit.model.decision import DecisionRule
from gausskit.model.fitted import Fitted
from gausskit.types import Floats, Indices
from gausskit.validation.catalogue import ModelKind
from gausskit.validation.intervals import Precision, standard_error
from gausskit.validation.judging import judging
from gausskit.validation.jury import Jury
from gausskit.validation.panel import Panel
from gausskit.validation.scorecard import Scorecard, log_losses

_LOG_LOSS_STANDARD_ERRORS = 2
"""Looser than the one allowed for the error rate, as a few confident mistakes sway the log-loss."""

_LOG_LOSS_SHARE = 0.2
_LOG_LOSS_MARGIN = 0.01
"""Those same mistakes widen the standard error, so the slack is capped at this share, plus this margin."""


@dataclass(frozen=True)
class Candidate:
    """A model, judged on rows whose cases are each held out of its fit."""

    kind: ModelKind
    method: Method
    fitted: Fitted
    rule: DecisionRule
    panel: Panel
    posteriors: Floats

    @classmethod
    def of(cls, kind: ModelKind, method: Method, source: Source, panel: Panel) -> Candidate:
        return cls._judged(kind, method, method.fit(source), panel)

    @classmethod
    def _judged(cls, kind: ModelKind, method: Method, fitted: Fitted, panel: Panel) -> Candidate:
        posteriors = judging(method).held_out(fitted, panel.through(fitted.features))
        return cls(kind, method, fitted, fitted.classifier.rule, panel, posteriors)

    def on(self, panel: Panel) -> Candidate:
        return self._judged(self.kind, self.method, self.fitted, panel)

    def without_costs(self) -> Candidate:
        """The same, if it named the likeliest class."""
        return replace(self, rule=replace(self.rule, costs=None))

    @cached_property
    def rows(self) -> Batch:
        return self.panel.sample.batch()

    @cached_property
    def decisions(self) -> Indices:
        return self.rule.choose(self.posteriors)

    @cached_property
    def card(self) -> Scorecard:
        rows = self.rows
        return Scorecard.of(rows.classes, rows.codes, self.posteriors, self.decisions, rows.frequencies)

    @cached_property
    def weights(self) -> Floats:
        """Of the rows, with the classes as common as any priors that were given."""
        weights = self.rows.frequencies
        return (
            weights if self.fitted.recipe.priors is None else self.rule.reweighted(self.rows.codes, weights)
        )

    @property
    def guessing_error(self) -> float:
        """That of always naming the commonest class."""
        return float(1 - sums_by(self.rows.codes, self.weights).max() / self.weights.sum())

    @property
    def optimism(self) -> float:
        """From having been tuned on the same rows."""
        return self.fitted.estimate.optimism if self.fitted.estimate else 0

    @property
    def error(self) -> float:
        return min(1, self._mean(self.mistakes) + self.optimism)

    @cached_property
    def precision(self) -> Precision:
        jury = Jury.of(self.panel, self.fitted.moments)
        return jury.precision(self.fitted.model, self.mistakes, self.weights, self.error)

    @property
    def interval(self) -> tuple[float, float]:
        return self.precision.interval(self.error)

    @property
    def inflation(self) -> float:
        """What a variance grows by, since each case was in the others' fits."""
        return Precision.of(self.mistakes, self.weights, self.panel.cases).n_trials / self.precision.n_trials

    @property
    def risk(self) -> float:
        """The mean cost of a row, which without costs is the error."""
        if (costs := self.rule.costs) is None:
            return self.error
        return self._mean(self.penalties) + self.optimism * float(
            costs[~np.eye(len(costs), dtype=bool)].mean()
        )

    @property
    def log_loss(self) -> float:
        return self._mean(self.losses)

    @property
    def mistakes(self) -> Floats:
        return (self.decisions != self.rows.codes).astype(float)

    @property
    def penalties(self) -> Floats:
        costs = self.rule.costs
        return self.mistakes if costs is None else costs[self.rows.codes, self.decisions]

    @property
    def losses(self) -> Floats:
        return log_losses(self.posteriors, self.rows.codes)

    def standard_error(self, values: Floats) -> float:
        """Of the mean of a value for each row."""
        return standard_error(values, self.weights, self.panel.cases)

    def errs_like(self, other: Candidate) -> bool:
        """Whether the risk is within a paired standard error of the other's, or lower."""
        return self.risk <= other.risk + self.standard_error(self.penalties - other.penalties)

    def loses_like(self, other: Candidate) -> bool:
        """Whether the log-loss is about as low as the other's, or lower."""
        by_chance = _LOG_LOSS_STANDARD_ERRORS * self.standard_error(self.losses - other.losses)
        most = _LOG_LOSS_SHARE * other.log_loss + _LOG_LOSS_MARGIN
        return self.log_loss <= other.log_loss + min(by_chance, most)

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))
