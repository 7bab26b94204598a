"""Categories that all classes share a covariance in, though each has its own in the numbers.

With a variance of its own, a level that a class never has would rule that class out. Adding some variance
does not mend that, as the determinants then favour whichever class has the fewest levels. So the indicators
take the pooled covariance, and the numbers the pooled slopes on them. Only the spread about that regression
is each class's own, much as in the location model of Olkin and Tate (1961).
"""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.categories import is_indicator
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats, Indices


@dataclass(frozen=True)
class Sharing:
    indicators: Indices
    numbers: Indices
    slopes: Floats | None
    """(indicators, numbers), or None in a diagonal model."""
    support: Floats
    """The rows that are evidence of each class's own spread."""

    @classmethod
    def of(cls, moments: ClassMoments) -> Sharing | None:
        """None if there is no indicator."""
        shared = is_indicator(moments.names, moments.n_features)
        if len(indicators := np.flatnonzero(shared)) == 0:
            return None
        numbers = np.flatnonzero(~shared)
        scatter = moments.scatter
        if not scatter.is_square:
            return cls(indicators, numbers, None, moments.support)
        # The slopes use up rows, and lend a little spread to a class that has none of its own.
        share_left = 1 - len(indicators) / (moments.sizes - 1).sum()
        has_spread = scatter.diagonals[:, numbers].all(axis=1)
        support = moments.support * share_left * has_spread
        return cls(indicators, numbers, scatter.regression(indicators, numbers), support)

    def residuals(self, values: Floats) -> Floats:
        """The numbers less their regression, along the last axis."""
        numbers = values[..., self.numbers]
        return numbers if self.slopes is None else numbers - values[..., self.indicators] @ self.slopes

    def residual_moments(self, moments: ClassMoments) -> ClassMoments:
        numbers = moments.select(self.numbers)
        if self.slopes is None:
            return numbers
        scatter = replace(numbers.scatter, values=self.residuals(self.residuals(moments.scatter.values).mT))
        return replace(numbers, means=self.residuals(moments.means), scatter=scatter)

    def applied_to(self, moments: ClassMoments, shares: Floats) -> ClassMoments:
        """Each W_k has this share of what the indicators explain. Their sum is unchanged."""
        scatter = moments.scatter.as_matrices()
        values = np.multiply.outer(shares, scatter.total)
        own = self.residual_moments(moments).scatter.values
        cells = np.ix_(np.arange(len(shares)), *[self.numbers] * (own.ndim - 1))
        values[cells] += own - np.multiply.outer(shares, own.sum(axis=0))
        return replace(moments, scatter=replace(scatter, values=values))
