"""How well predictions match the truth, as sums that merge across batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.data.labels import encode
from gausskit.linalg.blocks import squared_norms, sums_by
from gausskit.types import Floats, Indices, Labels

LEAST_PROBABILITY = 1e-15
"""The log-loss stops here, so that one certain mistake does not make the mean infinite."""


def log_losses(posteriors: Floats, truth: Indices) -> Floats:
    """-log p(true class) for each row."""
    return -np.log(np.maximum(posteriors[np.arange(len(truth)), truth], LEAST_PROBABILITY))


@dataclass(frozen=True)
class Scorecard:
    """`weights[i]` is that of the rows whose true class and prediction are `divmod(pairs[i], K)`."""

    classes: Labels
    pairs: Indices
    weights: Floats
    total_log_loss: float
    total_brier: float

    @classmethod
    def of(
        cls, classes: Labels, truth: Indices, posteriors: Floats, decisions: Indices, weights: Floats
    ) -> Scorecard:
        briers = squared_norms(posteriors) - 2 * posteriors[np.arange(len(truth)), truth] + 1
        pairs, totals = _totals(truth.astype(np.intp) * len(classes) + decisions, weights)
        return cls(
            classes, pairs, totals, float(weights @ log_losses(posteriors, truth)), float(weights @ briers)
        )

    @classmethod
    def total(cls, parts: Sequence[Scorecard]) -> Scorecard:
        pairs, weights = _totals(
            np.concatenate([part.pairs for part in parts]), np.concatenate([part.weights for part in parts])
        )
        log_loss = sum(part.total_log_loss for part in parts)
        return cls(parts[0].classes, pairs, weights, log_loss, sum(part.total_brier for part in parts))

    @property
    def truth(self) -> Indices:
        return self.pairs // len(self.classes)

    @property
    def decisions(self) -> Indices:
        return self.pairs % len(self.classes)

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
        return float(self.weights @ (self.truth != self.decisions) / self.n)

    @property
    def log_loss(self) -> float:
        return self.total_log_loss / self.n

    @property
    def brier(self) -> float:
        return self.total_brier / self.n


def _totals(keys: Indices, weights: Floats) -> tuple[Indices, Floats]:
    distinct, where = encode(keys)
    return distinct, sums_by(where, weights, len(distinct))
