"""Gaussian discriminant analysis: from moments and a recipe to a classifier."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.blockwise import Block, BlockWork, map_blocks
from gausskit.data.rows import Rows
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.messages import counted
from gausskit.model.class_moments import ClassMoments
from gausskit.model.classifier import BayesClassifier
from gausskit.model.decision import DecisionRule
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.model.elliptical import EllipticalDensities, LinearDensities, QuadraticDensities
from gausskit.model.few_rows import drawn_in, mean_errors
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.model.regularisation import Covariances, regularise
from gausskit.model.screening import Screening, screen_for
from gausskit.types import Floats, Labels

_ENOUGH_ROWS_PER_COLUMN = 1.5
"""In degrees of freedom. With fewer, noise in the covariance costs two thirds of the squared separation."""


@dataclass(frozen=True)
class Discriminant:
    """y ~ Categorical(priors), and x given y = k is Gaussian or Student-t with mean m_k and scale S_k."""

    moments: ClassMoments
    recipe: Recipe
    screening: Screening
    covariances: Covariances
    rule: DecisionRule
    features: FeatureMap
    """What the moments are the moments of."""

    @classmethod
    def build(
        cls,
        moments: ClassMoments,
        recipe: Recipe,
        final: bool = True,
        features: FeatureMap = IDENTITY,
        screening: Screening | None = None,
        levels: LevelPlan | None = None,
    ) -> Discriminant:
        """The model of these moments. Unless `final`, priors and costs may name classes not yet seen."""
        moments.require_classes()
        rule = DecisionRule.of(recipe, moments.classes, moments.counts, final)
        if screening is None:
            levels = levels or LevelPlan.of(moments, recipe)
            screening = screen_for(recipe, moments, levels)
        return cls(moments, recipe, screening, regularise(screening, recipe), rule, features)

    @property
    def classes(self) -> Labels:
        return self.moments.classes

    @property
    def notes(self) -> tuple[str, ...]:
        """What was set aside or regularised, a sentence for each step."""
        note = self.screening.padding_note
        padded = () if note is None or self.covariances.factor.shared else (note,)
        return self.screening.notes + padded + self.covariances.notes + self._barely_enough_rows

    @property
    def _barely_enough_rows(self) -> tuple[str, ...]:
        family = self.screening.family
        n_columns = len(self.screening.kept)
        is_exact = self.recipe.is_plain_lda and self.covariances.shrinkage == 0
        if not is_exact or family.degrees.sum() >= _ENOUGH_ROWS_PER_COLUMN * n_columns:
            return ()
        return (
            f"{counted(round(family.moments.sizes.sum()), 'row')} in {len(self.classes):,} classes are "
            f"barely enough for the covariance of {counted(n_columns, 'column')}, so this exact fit may do "
            'badly on new rows. Give it a shrinkage, such as "auto", or let AutoGDA tune one.',
        )

    @property
    def is_linear(self) -> bool:
        return self.covariances.factor.shared and self.recipe.tails is None and self.mean_errors is None

    @cached_property
    def mean_errors(self) -> Floats | None:
        """(K, 1): what each class's squared distances are divided by, if anything."""
        return self.mean_errors_of(self.moments.sizes[:, None])

    def mean_errors_of(self, sizes: Floats) -> Floats | None:
        return mean_errors(sizes, len(self.screening.kept)) if self.recipe.predictive else None

    def with_every_column(self) -> Discriminant:
        """A model whose columns owe nothing to the labels, for what will be judged on the same rows."""
        if not self.screening.weak:
            return self
        recipe = replace(self.recipe, max_features=None)
        return Discriminant.build(self.moments, recipe, final=False, features=self.features)

    @cached_property
    def ellipsoids(self) -> Ellipsoids:
        return self.screening.ellipsoids(self.covariances.factor)

    @cached_property
    def densities(self) -> EllipticalDensities:
        kind = LinearDensities if self.is_linear else QuadraticDensities
        deviations = np.sqrt(self.screening.family.variances)
        ellipsoids = self.ellipsoids
        if self.recipe.predictive and (means := drawn_in(self.screening.family)) is not None:
            ellipsoids = replace(ellipsoids, means=means)
        return kind(ellipsoids, self.recipe.tails, deviations, self.mean_errors)

    @cached_property
    def classifier(self) -> BayesClassifier:
        return BayesClassifier(self.classes, self.features, self.densities, self.rule)

    def mahalanobis(self, rows: Rows) -> Floats:
        """The distance of each row from each class, as (N, K)."""

        def distances(block: Block) -> Floats:
            return np.sqrt(self.ellipsoids.measure(block).distances)

        return self.each_block(rows, distances, len(self.classes))

    def each_block(self, rows: Rows, work: BlockWork, *per_row: int) -> Floats:
        """(N, *per_row), from `work` that gives (*per_row, rows) for a block of the kept features."""
        result = np.empty((*per_row, rows.shape[0]))
        cells = self.densities.cells_per_row
        return map_blocks(self.features.over(rows), self.screening.kept, cells, work, result).T
