"""ROC curves and their areas: how well a class's probability ranks its own rows above the others."""

import math
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import sums_by
from gausskit.types import Floats, Indices, Mask
from gausskit.validation.cases import Cases
from gausskit.validation.intervals import Precision

_TRIALS_OF_A_GUESS = 3
"""The area of random scores has a variance of (m + n) / 12mn, as a share of 3mn / (m + n) trials does."""


def odds(posteriors: Floats) -> Floats:
    """Of each class against the rest. Unlike probabilities, they still differ where those round to 1."""
    rows = np.arange(len(posteriors))
    likeliest = posteriors.argmax(axis=1)
    others = posteriors.copy()
    others[rows, likeliest] = 0
    rest = 1 - posteriors
    rest[rows, likeliest] = others.sum(axis=1)
    with np.errstate(divide="ignore", over="ignore"):
        return posteriors / rest


class Ranking(NamedTuple):
    """Rows of a class and of the others, at each different score from the highest down."""

    is_member: Mask
    weights: Floats
    places: Indices
    """Of each row's score."""
    members: Floats
    others: Floats
    """The share of each side's weight that is at each score."""

    @classmethod
    def of(cls, scores: Floats, is_member: Mask, weights: Floats) -> Ranking | None:
        """None if either side has no rows."""
        _, places = np.unique(-scores, return_inverse=True)
        members = sums_by(places, weights * is_member)
        others = sums_by(places, weights * ~is_member)
        if not (members.any() and others.any()):
            return None
        return cls(is_member, weights, places, members / members.sum(), others / others.sum())

    @property
    def curve(self) -> tuple[Floats, Floats]:
        """1 - specificity and sensitivity, as the cut-off falls."""
        return np.r_[0, self.others.cumsum()], np.r_[0, self.members.cumsum()]

    @property
    def area(self) -> float:
        """The chance that a member outranks another row, where a tie counts as half."""
        return min(float(self.others @ self._members_above), 1)

    def standard_error(self, cases: Cases) -> float:
        """DeLong's (1988), summed over each case as by Obuchowski (1997)."""
        others_below = 1 - self.others.cumsum() + self.others / 2
        deviations = np.where(self.is_member, others_below[self.places], self._members_above[self.places])
        deviations -= self.area
        for side in self.is_member, ~self.is_member:
            n_cases = cases.select(np.flatnonzero(side)).count
            shares = self.weights[side] / self.weights[side].sum()
            deviations[side] *= shares * math.sqrt(n_cases / (n_cases - 1) if n_cases >= 2 else 1)
        return math.sqrt(cases.variance(deviations))

    def precision(self, cases: Cases) -> Precision:
        """As of a share, whose interval keeps within 0 and 1, and has a width even if no pair is wrong."""
        m, n = (cases.effective_rows(self.weights * side) for side in (self.is_member, ~self.is_member))
        expected = _TRIALS_OF_A_GUESS * m * n / (m + n)
        return Precision.of_share(self.area, self.standard_error(cases), expected, cases.count)

    @property
    def _members_above(self) -> Floats:
        return self.members.cumsum() - self.members / 2
