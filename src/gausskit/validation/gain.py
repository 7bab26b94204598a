"""Whether one model beats another on the same held-out cases, by more than luck would."""

from typing import NamedTuple

from gausskit.types import Floats
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import standard_error

LEAST_GAIN = 0.5
_LEAST_GAINED_SHARE = 0.01
"""In total loss, that of about one mistake; and as a share of it. Less would not repay a costlier model."""


class Gain(NamedTuple):
    """In total loss."""

    before: float
    amount: float
    standard_error: float

    @classmethod
    def of(cls, before: Floats, after: Floats, weights: Floats, cases: Cases) -> Gain:
        """From the losses of each row."""
        spread = weights.sum() * standard_error(before - after, weights, cases)
        return cls(float(before @ weights), float((before - after) @ weights), float(spread))

    def is_clear(self, standard_errors: float) -> bool:
        by_chance = standard_errors * self.standard_error
        return self.amount > max(by_chance, LEAST_GAIN, _LEAST_GAINED_SHARE * self.before)

    @property
    def doubt(self) -> float:
        """The share of it that may be luck, as James and Stein would shrink it."""
        return min((self.standard_error / self.amount) ** 2, 1)
