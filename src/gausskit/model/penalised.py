"""Penalised discriminant analysis (Hastie, Buja and Tibshirani 1995) on kernel features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.categories import Lineage
from gausskit.features.kernel import KernelFeatures
from gausskit.model.class_moments import ClassMoments
from gausskit.model.decision import Evidence
from gausskit.model.densities import ClassDensities
from gausskit.model.refinement import ClassModel
from gausskit.types import Floats, Indices, Names

_RIDGE = 1e-3
"""Added to the roughness of each feature, so that landmarks that all but coincide leave it nonsingular."""


@dataclass(frozen=True)
class PenalisedDiscriminant(ClassModel):
    """LDA on the features, whose pooled scatter gains `penalty` times their roughness.

    The penalty is a weight of rows, so that it counts for less as more rows come.
    """

    features: KernelFeatures
    moments: ClassMoments
    """Of the features, with the classes' positions for labels."""
    penalty: float

    @property
    def classes(self) -> Indices:
        return self.moments.classes

    @cached_property
    def densities(self) -> KernelDensities:
        moments = self.moments
        scatter = moments.scatter.pooled_matrix + self.penalty * self.features.of_landmarks
        scatter.flat[:: len(scatter) + 1] += self.penalty * _RIDGE
        centre = moments.grand_mean
        slopes = np.linalg.solve(scatter, (moments.means - centre).T).T * moments.counts.sum()
        intercepts = -np.einsum("kj,kj->k", slopes, moments.means + centre) / 2
        return KernelDensities(self.features, slopes, intercepts)

    def renumbered(self, places: Indices) -> PenalisedDiscriminant:
        return replace(self, moments=self.moments.relabelled(places[self.classes]))

    def following(self, lineage: Lineage, names: Names) -> PenalisedDiscriminant:
        return replace(self, features=replace(self.features, ramps=self.features.ramps.following(lineage)))


class KernelDensities(ClassDensities):
    """Log-likelihoods of the features, up to a constant for each row. Gaps weaken them in proportion."""

    def __init__(self, features: KernelFeatures, slopes: Floats, intercepts: Floats) -> None:
        super().__init__(len(slopes), np.arange(features.ramps.columns.max() + 1))
        self.features = features
        self.slopes = slopes
        self.intercepts = intercepts

    @property
    def cells_per_row(self) -> int:
        return max(self.n_classes, len(self.features.landmarks), len(self.features.projection))

    def log_prob(self, block: Block) -> Evidence:
        return self.of_features(self.features(block.values), self.features.seen(block.values))

    def of_features(self, features: Floats, seen: Floats | float) -> Evidence:
        scores = self.slopes @ features.T
        scores += self.intercepts[:, None]
        scores *= seen
        return Evidence(scores, seen)
