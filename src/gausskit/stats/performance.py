"""How well a model classified some rows that it had not seen: overall, and for each class."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gausskit.data.labels import shown_order
from gausskit.linalg.blocks import sums_by
from gausskit.stats.ranking import Ranking, odds
from gausskit.types import Floats, Indices, Mask
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import Precision
from gausskit.validation.scorecard import Scorecard


class Estimate(NamedTuple):
    """With its 95% interval. What is unknown is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def complement(self) -> Estimate:
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


class Marked(NamedTuple):
    """Rows with their true classes, and what a model made of them. They may be a sample, reweighted."""

    codes: Indices
    posteriors: Floats
    decisions: Indices
    weights: Floats
    cases: Cases


@dataclass(frozen=True)
class Performance:
    """Shares come from the `card`, which has every row. Areas and spreads come from the `rows`."""

    card: Scorecard
    rows: Marked
    label_order: tuple[str, ...]
    are_independent: bool = False
    """Whether the card's counts are those of independent trials."""
    inflation: float = 1.0
    """Of every variance."""

    @cached_property
    def class_order(self) -> Indices:
        return shown_order(self.card.classes, self.label_order)

    @property
    def positive(self) -> int | None:
        """The second of two classes."""
        return int(self.class_order[1]) if len(self.card.classes) == 2 else None

    @cached_property
    def sizes(self) -> Floats:
        return self._by_class(self.card.truth, self.card.weights)

    @cached_property
    def _predicted(self) -> Floats:
        return self._by_class(self.card.decisions, self.card.weights)

    @cached_property
    def _right(self) -> Floats:
        card = self.card
        return self._by_class(card.truth, card.weights * (card.truth == card.decisions))

    @property
    def error(self) -> Estimate:
        every_row = np.ones(len(self.rows.codes), bool)
        return self._share(self.card.error * self.card.n, self.card.n, every_row, self._is_wrong)

    @cached_property
    def sensitivities(self) -> list[Estimate]:
        """The share of each class that is found."""
        return [
            self._share(size - right, size, self.rows.codes == k, self._is_wrong).complement()
            for k, (size, right) in enumerate(zip(self.sizes, self._right, strict=True))
        ]

    @cached_property
    def specificities(self) -> list[Estimate]:
        """The share of the other classes' rows that are not taken for each class."""
        rows = self.rows
        false_alarms = self._predicted - self._right
        return [
            self._share(
                false_alarms[k], self.sizes.sum() - size, rows.codes != k, rows.decisions == k
            ).complement()
            for k, size in enumerate(self.sizes)
        ]

    @property
    def precisions(self) -> Floats:
        """The share of each class's predictions that are right."""
        return self._right / np.where(self._predicted > 0, self._predicted, np.nan)

    @property
    def balanced_accuracy(self) -> Estimate:
        """The mean sensitivity of the classes that have rows."""
        rows = self.rows
        present = self.sizes > 0
        if present.sum() == 1:
            return self.sensitivities[present.argmax()]
        accuracy = float(np.mean(self._right[present] / self.sizes[present]))
        weights = rows.weights / self.sizes[rows.codes]
        return self._estimate(accuracy, Precision.of(self._is_wrong.astype(float), weights, rows.cases))

    @property
    def kappa(self) -> float:
        """Cohen's: the share of the errors that chance would make which the model avoids."""
        by_chance = 1 - (self.sizes / self.sizes.sum()) @ (self._predicted / self._predicted.sum())
        return float(1 - self.card.error / by_chance) if by_chance > 0 else math.nan

    @cached_property
    def areas(self) -> list[Estimate]:
        """Under the ROC curve of each class against the rest."""
        rows = self.rows
        rankings = (
            Ranking.of(scores, rows.codes == k, rows.weights)
            for k, scores in enumerate(odds(rows.posteriors).T)
        )
        return [
            Estimate() if each is None else self._estimate(each.area, each.precision(rows.cases))
            for each in rankings
        ]

    @property
    def area(self) -> Estimate:
        """For more than two classes it is the mean of their areas, and has no interval."""
        if self.positive is not None:
            return self.areas[self.positive]
        known = [area.value for area in self.areas if not math.isnan(area.value)]
        return Estimate(float(np.mean(known))) if known else Estimate()

    @cached_property
    def _is_wrong(self) -> Mask:
        return self.rows.decisions != self.rows.codes

    def _by_class(self, codes: Indices, weights: Floats) -> Floats:
        return sums_by(codes, weights, len(self.card.classes))

    def _share(self, count: float, total: float, among: Mask, is_counted: Mask) -> Estimate:
        if not among.any():
            return Estimate()
        if self.are_independent:
            precision = Precision(total, math.inf)
        else:
            cases = self.rows.cases.select(np.flatnonzero(among))
            precision = Precision.of(is_counted[among].astype(float), self.rows.weights[among], cases)
        return self._estimate(float(np.clip(count / total, 0, 1)), precision)

    def _estimate(self, share: float, precision: Precision) -> Estimate:
        return Estimate(
            share, *precision._replace(n_trials=precision.n_trials / self.inflation).interval(share)
        )
