"""Learning kernel features, and their moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.features.kernel import KernelFeatures
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.knots import Knots
from gausskit.fitting.relevance import relevance
from gausskit.fitting.training import Training
from gausskit.linalg.blocks import TINY, squared_norms
from gausskit.linalg.scatter import ClassScatter, PooledScatter
from gausskit.model.blend import PartName
from gausskit.model.class_moments import ClassMoments
from gausskit.model.penalised import PenalisedDiscriminant
from gausskit.types import Floats

KERNELS: tuple[PartName, ...] = ("ranks", "effects")

_SPREADS = {"ranks": 1, "effects": 2}
"""The mean squared distance between two rows. Effects leave out what says nothing, so bear a closer look."""

_NEIGHBOURS = 5
"""A landmark is the plain mean of this many distinct rows, so that no row is kept, or follows from one."""

_ROWS_A_LANDMARK = 2
"""Each fit has more rows than features, so that their scatter is of full rank and singles out no row."""

_USUAL_LANDMARKS = 192
_MOST_LANDMARKS = 512
_PLENTIFUL_ROWS_A_LANDMARK = 40
"""Each costs an exponential for every row scored, so only long tables get more than the usual number."""

_CANDIDATES_A_LANDMARK = 8
"""Rows among which neighbours are sought. Landmarks lie farther apart than these do in any case."""

_TIE_BREAK = 1e-6
"""Of a squared distance between scores. The earlier of two rows as near wins, whatever the rounding."""

_MOST_PAIRED_CELLS = 2**16
"""Classes times pairs of scores. With more, few pairs would stand out from chance."""

_EFFECT_PENALTY = 10
"""In rows. A stretch of a column with fewer than this has its effect more than halved."""

_MOST_EFFECTS = 3
_USUAL_COORDINATES = 192
"""Each variable's effects on the classes are cut to so many directions, or fewer for many variables."""


@dataclass(frozen=True)
class KernelPlan:
    """All that does not depend on the labels, and so serves every fit."""

    knots: Knots
    landmarks: Floats
    """Their ramps."""

    @classmethod
    def of(cls, training: Training, knots: Knots) -> KernelPlan | None:
        """None if the distinct rows are too few to hide any among."""
        n_rows = len(training.weights)
        count = min(max(_USUAL_LANDMARKS, n_rows // _PLENTIFUL_ROWS_A_LANDMARK), _MOST_LANDMARKS)
        ramps = knots.ramps(training.values[: count * _CANDIDATES_A_LANDMARK])
        scores = ramps @ knots.scoring
        # Rows that differ only in their class are one here.
        distinct = np.sort(np.unique(ramps.copy().view(f"V{ramps[0].nbytes}"), return_index=True)[1])
        if len(distinct) <= _NEIGHBOURS:
            return None
        ramps = ramps[distinct]
        scores = scores[distinct]
        count = min(count, n_rows // _ROWS_A_LANDMARK, len(distinct))
        distances = scores[:count] @ (-2 * scores.T)
        distances += squared_norms(scores) + np.linspace(0, _TIE_BREAK, len(scores))
        nearest = distances.argpartition(_NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
        return cls(knots, ramps[nearest].mean(axis=1))

    def fit(self, training: Training, names: Sequence[PartName] = KERNELS) -> list[PenalisedDiscriminant]:
        """Each of these kernels, with the penalty of one row."""
        effects = _Effects(self.knots, training)
        models = []
        for name in names:
            projection = effects.of_ranks() if name == "ranks" else effects.of_classes()
            features = self._features(projection, effects.covariance, _SPREADS[name])
            models.append(
                PenalisedDiscriminant(features, moments_of(features, training.batch), training.unit)
            )
        return models

    def _features(self, projection: Floats, covariance: Floats, spread: float) -> KernelFeatures:
        # A gap, at the mean, added nothing to the covariance.
        variances = np.einsum("ij,ij->j", projection / self.knots.present[:, None], covariance @ projection)
        scale = np.sqrt(spread / max(2 * variances.sum(), TINY))
        projection = projection * scale
        return KernelFeatures(self.knots.ramps, projection, self.landmarks @ projection, variances * scale**2)


def moments_of(features: KernelFeatures, batch: Batch) -> ClassMoments:
    """Without their ranges, which would fix an outlying row by its distance from many landmarks."""
    moments, _ = accumulate(features.apply(batch), PooledScatter)
    return replace(moments, low=np.zeros(moments.n_features), high=np.ones(moments.n_features))


class _Effects:
    """What the labels say of each variable, and the two ways of measuring nearness that follow."""

    def __init__(self, knots: Knots, training: Training) -> None:
        self.knots = knots
        self.unit = training.unit
        ramps = knots.ramps.apply(training.batch)
        self.moments, _ = accumulate(ramps, PooledScatter)
        scoring = knots.scoring
        of_scores = None
        if len(self.moments.counts) * scoring.shape[1] ** 2 <= _MOST_PAIRED_CELLS:
            scores = Batch(ArrayRows(ramps.rows.view() @ scoring), ramps.classes, ramps.codes, ramps.weights)
            of_scores, _ = accumulate(scores, ClassScatter)
        by_variable = relevance(knots, self.moments, self.covariance, of_scores, self.unit)
        self.relevance = by_variable[knots.variables, None]

    @cached_property
    def covariance(self) -> Floats:
        """That of the ramps, over all the classes."""
        between = self.moments.between_rows
        return (self.moments.scatter.pooled_matrix + between.T @ between) / self.moments.counts.sum()

    def of_ranks(self) -> Floats:
        """Rows are near if their scores are, in the variables that matter."""
        return self.knots.scoring * self.relevance

    def of_classes(self) -> Floats:
        """Rows are near if each variable says the same of their class, in a regression on all the ramps."""
        moments = self.moments
        weight = moments.counts.sum()
        shares = moments.counts / weight
        # Between counting each row alike and each class alike.
        targets = moments.between_rows.T * shares**0.25
        ridge = _EFFECT_PENALTY * self.unit / weight * np.eye(moments.n_features)
        slopes = np.linalg.solve(self.covariance + ridge, targets)
        variables = self.knots.variables
        n_variables = variables[-1] + 1
        count = min(len(shares) - 1, _MOST_EFFECTS, max(_USUAL_COORDINATES // n_variables, 1))
        directions = np.linalg.eigh(slopes.T @ self.covariance @ slopes)[1][:, -count:]
        effects = slopes @ directions
        is_own = variables[:, None] == np.arange(n_variables)
        return (is_own[:, :, None] * effects[:, None, :]).reshape(len(effects), -1)
