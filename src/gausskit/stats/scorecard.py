"""How well predictions match the truth, as sums that merge across batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.core.blocks import add_up, squared_norms
from gausskit.core.messages import printable
from gausskit.core.types import Floats, Indices, Labels
from gausskit.stats.table import Table

_LEAST_PROBABILITY = 1e-15
_Z_95 = 1.959963984540054


def log_losses(posteriors: Floats, truth: Indices) -> Floats:
    """-log p(true class) for each row, capped so that one certain mistake does not make the mean infinite."""
    return -np.log(np.maximum(posteriors[np.arange(len(truth)), truth], _LEAST_PROBABILITY))


def confusion_counts(truth: Indices, decisions: Indices, weights: Floats | None, n_classes: int) -> Floats:
    """The weight of the rows of each true class (row) given each prediction (column)."""
    pairs = truth.astype(np.intp) * n_classes + decisions
    return np.bincount(pairs, weights, n_classes**2).reshape(n_classes, n_classes).astype(float)


def wilson_interval(rate: Floats | float, n: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a proportion of n trials."""
    pull = _Z_95**2 / np.asarray(n)
    centre, reach = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.maximum(centre - reach, 0) / (1 + pull), np.minimum((centre + reach) / (1 + pull), 1)


@dataclass(frozen=True)
class Scorecard:
    classes: Labels
    confusion: Floats
    losses: Floats
    """The weighted sums of the log-loss and the Brier score."""

    @classmethod
    def of(
        cls, classes: Labels, truth: Indices, posteriors: Floats, decisions: Indices, weights: Floats
    ) -> "Scorecard":
        briers = squared_norms(posteriors) - 2 * posteriors[np.arange(len(truth)), truth] + 1
        losses = np.array([weights @ log_losses(posteriors, truth), weights @ briers])
        return cls(classes, confusion_counts(truth, decisions, weights, len(classes)), losses)

    @classmethod
    def total(cls, parts: Sequence["Scorecard"]) -> "Scorecard":
        confusion, losses = zip(*((part.confusion, part.losses) for part in parts))
        return cls(parts[0].classes, add_up(confusion), add_up(losses))

    @property
    def n(self) -> float:
        return float(self.confusion.sum())

    @property
    def error(self) -> float:
        return max(0.0, float(self.n - self.confusion.trace()) / self.n)

    @property
    def log_loss(self) -> float:
        return float(self.losses[0] / self.n)

    @property
    def brier(self) -> float:
        return float(self.losses[1] / self.n)

    def by_class(self) -> Table:
        rows, right = self.confusion.sum(axis=1), self.confusion.diagonal()
        with np.errstate(invalid="ignore"):
            rates = {"recall": right / rows, "precision": right / self.confusion.sum(axis=0)}
        return Table("By class", {"class": self.classes, "rows": rows} | rates)

    def matrix(self) -> Table:
        predicted = {
            f"as {printable(label)}": column for label, column in zip(self.classes, self.confusion.T)
        }
        return Table("Confusion matrix", {"true class": self.classes} | predicted)
