"""How well predictions match the truth, as sums that merge across batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.core.blocks import add_up, squared_norms, sums_by
from gausskit.core.labels import encode
from gausskit.core.messages import printable
from gausskit.core.types import Floats, Indices, Labels
from gausskit.stats.table import Table

_LEAST_PROBABILITY = 1e-15
_Z_95 = 1.959963984540054


def log_losses(posteriors: Floats, truth: Indices) -> Floats:
    """-log p(true class) for each row, capped so that one certain mistake does not make the mean infinite."""
    return -np.log(np.maximum(posteriors[np.arange(len(truth)), truth], _LEAST_PROBABILITY))


def _totals(keys: Indices, weights: Floats) -> tuple[Indices, Floats]:
    distinct, where = encode(keys)
    return distinct, sums_by(where, weights, len(distinct))


def wilson_interval(rate: Floats | float, n: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a proportion of n trials."""
    pull = _Z_95**2 / np.asarray(n)
    centre, reach = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.maximum(centre - reach, 0) / (1 + pull), np.minimum((centre + reach) / (1 + pull), 1)


@dataclass(frozen=True)
class Scorecard:
    """`weights[i]` is that of the rows whose true class and prediction are `divmod(pairs[i], K)`."""

    classes: Labels
    pairs: Indices
    weights: Floats
    losses: Floats
    """The weighted sums of the log-loss and the Brier score."""

    @classmethod
    def of(
        cls, classes: Labels, truth: Indices, posteriors: Floats, decisions: Indices, weights: Floats
    ) -> "Scorecard":
        briers = squared_norms(posteriors) - 2 * posteriors[np.arange(len(truth)), truth] + 1
        losses = np.array([weights @ log_losses(posteriors, truth), weights @ briers])
        return cls(classes, *_totals(truth.astype(np.intp) * len(classes) + decisions, weights), losses)

    @classmethod
    def total(cls, parts: Sequence["Scorecard"]) -> "Scorecard":
        pairs, weights, losses = zip(*((part.pairs, part.weights, part.losses) for part in parts))
        return cls(parts[0].classes, *_totals(np.concatenate(pairs), np.concatenate(weights)), add_up(losses))

    @property
    def confusion(self) -> Floats:
        """The weight of each true class (row) given each prediction (column)."""
        size = len(self.classes)
        return sums_by(self.pairs, self.weights, size**2).reshape(size, size)

    @property
    def n(self) -> float:
        return float(self.weights.sum())

    @property
    def error(self) -> float:
        return float(self.weights @ np.not_equal(*np.divmod(self.pairs, len(self.classes))) / self.n)

    @property
    def log_loss(self) -> float:
        return float(self.losses[0] / self.n)

    @property
    def brier(self) -> float:
        return float(self.losses[1] / self.n)

    def by_class(self) -> Table:
        size, (truth, decisions) = len(self.classes), np.divmod(self.pairs, len(self.classes))
        rows, right = (
            sums_by(truth, self.weights, size),
            sums_by(truth, self.weights * (truth == decisions), size),
        )
        with np.errstate(invalid="ignore"):
            rates = {"recall": right / rows, "precision": right / sums_by(decisions, self.weights, size)}
        return Table("By class", {"class": self.classes, "rows": rows} | rates)

    def matrix(self) -> Table:
        predicted = {
            f"as {printable(label)}": column for label, column in zip(self.classes, self.confusion.T)
        }
        return Table("Confusion matrix", {"true class": self.classes} | predicted)
