"""What held-out rows say of a model: its error, how sure that is, and how strange a valid row can look."""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.linalg.blocks import TINY, sums_by
from gausskit.model.calibration import Calibration
from gausskit.model.class_moments import ClassMoments
from gausskit.model.decision import DecisionRule
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.estimate import Basis, ErrorEstimate
from gausskit.types import Floats, Indices
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import Precision
from gausskit.validation.panel import Panel
from gausskit.validation.strangers import calibrate


@dataclass(frozen=True)
class Jury:
    """Rows, with their classes' positions in the model, and how many independent rows each is worth."""

    codes: Indices
    weights: Floats
    cases: Cases
    basis: Basis
    n_independent: float
    """The independent rows that the model was fitted to, of which these may be a sample."""

    @classmethod
    def of(cls, panel: Panel, moments: ClassMoments, rows: Indices | None = None) -> Jury:
        """All the panel's rows, or some. A class that is all in one case cannot be judged, so has no say."""
        batch = panel.sample.kept
        rows = np.arange(len(batch.codes)) if rows is None else rows
        codes = batch.codes_among(moments.classes)[rows]
        weights = batch.frequencies[rows]
        weights *= moments.counts[codes] / sums_by(codes, weights)[codes]  # the classes' true shares
        weights *= panel.cases.by_class(batch.codes)[batch.codes[rows]] > 1
        weights /= max(weights.sum(), TINY)
        cases = panel.cases.select(rows)
        basis = replace(panel.basis, n_cases=cases.count)
        return cls(codes, weights * cases.effective_rows(weights), cases, basis, panel.n_independent)

    def error(self, rule: DecisionRule, posteriors: Floats) -> float:
        """That of the rule's own decisions, with classes as common as its priors say."""
        weights = rule.reweighted(self.codes, self.weights)
        return (
            float((rule.choose(posteriors) != self.codes) @ weights / weights.sum()) if weights.any() else 1.0
        )

    def estimate(self, model: Discriminant, posteriors: Floats, optimism: float = 0) -> ErrorEstimate:
        weights = model.rule.reweighted(self.codes, self.weights)
        mistakes = (model.rule.choose(posteriors) != self.codes).astype(float)
        held_out_error = self.error(model.rule, posteriors)
        error = float(np.clip(held_out_error + optimism, held_out_error, 1))
        precision = self.precision(model, mistakes, weights, error)
        return ErrorEstimate(
            error,
            held_out_error,
            precision.standard_error(error),
            precision.interval(error),
            len(self.codes),
            self.basis,
        )

    def precision(self, model: Discriminant, mistakes: Floats, weights: Floats, error: float) -> Precision:
        n_classes = len(model.classes)
        in_two_classes = self.n_independent * 2 / n_classes
        own_spread = Precision.of(mistakes, weights, self.cases)
        return own_spread.given_shared_fits(error, n_classes, _boundary_parameters(model) / in_two_classes)

    def calibration(self, model: Discriminant, measures: Measures) -> Calibration | None:
        return calibrate(model, measures, self.codes, self.weights)


def _boundary_parameters(model: Discriminant) -> int:
    n_columns = model.screening.n_tried
    if model.covariances.factor.shared:
        return n_columns
    return n_columns + (n_columns if model.recipe.diagonal else n_columns * (n_columns + 1) // 2)
