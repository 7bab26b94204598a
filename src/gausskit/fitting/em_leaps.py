"""Leaping towards EM's fixed point, by the mix of its last steps that moves least (Anderson 1965).

Where the missing cells hold much of the information, plain EM gains little at each step. A leap only says
where the next step starts, so the result is still a fixed point of the step itself.
"""

from dataclasses import replace

import numpy as np

from gausskit.fitting.em_iterate import Iterate
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats

_NEAR = 0.03
"""On the correlation scale. EM goes alone until its steps are this short, and so picks the maximum itself."""

_MOST_STEPS = 10
_KEPT_CELLS = 2**23
"""So many steps are remembered or, if their scatters are large, as many as take twice 64 MB."""

_MOST_SETBACKS = 8
"""Leaps that lead to a longer step. After so many, the path is not straight enough for any."""

_MOST_LOG_DET = 0.5
"""A leap that changes a determinant by more may be heading for a singular model that EM would avoid."""


class Leaps:
    def __init__(self) -> None:
        self.results: list[ClassMoments] = []
        self.moves: list[Floats] = []
        self.scale = np.zeros(0)
        self.has_leapt = False
        self.setbacks = 0

    def after(self, before: Iterate, stepped: Iterate) -> Iterate:
        """Where to start from next, given the latest step."""
        leap = self._leap(stepped) if self._remember(before, stepped) else None
        self.has_leapt = leap is not None
        return leap or stepped

    def _remember(self, before: Iterate, stepped: Iterate) -> bool:
        """Whether there are steps enough to leap from."""
        room = min(_MOST_STEPS, _KEPT_CELLS // stepped.moments.scatter.values.size)
        if room < 2 or self.setbacks >= _MOST_SETBACKS or not _are_alike(before, stepped):
            self.results, self.moves = [], []
            return False
        if not self.moves:
            self.scale = np.sqrt(stepped.screening.family.variances)
        move = self._position(stepped) - self._position(before)
        is_setback = self.has_leapt and move @ move > self.moves[-1] @ self.moves[-1]
        self.setbacks += is_setback
        if is_setback or np.abs(move).max() > _NEAR:
            self.results, self.moves = [], []
        self.results = [*self.results, stepped.moments][-room:]
        self.moves = [*self.moves, move][-room:]
        return len(self.moves) > 1

    def _position(self, iterate: Iterate) -> Floats:
        """The means and covariances, free of units."""
        family = iterate.screening.family
        blends = family.blend(family.moments.scatter.as_matrices(), iterate.covariances.pooling)
        means = family.moments.means / self.scale
        return np.concatenate([means.ravel(), (blends.values / blends.outer(self.scale)).ravel()])

    def _leap(self, stepped: Iterate) -> Iterate | None:
        """None if it would be another form of model."""
        *earlier, last = self.moves
        shares = np.linalg.lstsq((last - np.array(earlier)).T, last)[0]
        moments = stepped.moments
        means = moments.means.copy()
        values = moments.scatter.values.copy()
        # As offsets from the last step, so that whatever is the same in all stays exactly so.
        for share, result in zip(shares, self.results[:-1], strict=True):
            means += share * (result.means - moments.means)
            values += share * (result.scatter.values - moments.scatter.values)
        scatter = replace(moments.scatter, values=values)
        if (scatter.diagonals < moments.scatter.diagonals / 2).any():
            return None
        with np.errstate(all="ignore"):
            leap = Iterate.of(replace(moments, means=means, scatter=scatter), stepped.recipe)
        if not _are_alike(leap, stepped):
            return None
        change = leap.covariances.factor.log_det - stepped.covariances.factor.log_det
        return leap if np.abs(change).max() < _MOST_LOG_DET else None


def _are_alike(first: Iterate, second: Iterate) -> bool:
    """Whether they have the same columns, and the same remedies for singular data."""
    ours = first.screening
    theirs = second.screening
    return (
        np.array_equal(ours.kept, theirs.kept)
        and (ours.separating, ours.scarce) == (theirs.separating, theirs.scarce)
        and np.array_equal(first.covariances.pooling, second.covariances.pooling)
    )
