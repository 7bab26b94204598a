"""Classes that are each a mixture (Hastie and Tibshirani 1996). To the engine, a subclass is a class."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.categories import Lineage
from gausskit.linalg.blocks import sums_by
from gausskit.linalg.softmax import log_sum_exp_runs
from gausskit.messages import counted
from gausskit.model.class_moments import ClassMoments
from gausskit.model.classifier import BayesClassifier
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.model.densities import ClassDensities
from gausskit.model.discriminant import Discriminant
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.model.refinement import ClassModel, Refinement
from gausskit.model.screening import screen_columns
from gausskit.types import Floats, Indices, Names

STRIDE = 1000
"""Subclass i of class k has the label k * STRIDE + i, so labels sort by class. No class may have more."""

_WIDENING = 0.05
"""Of a row: far above rounding, and too little to show in clusters that have a spread of their own."""


@dataclass(frozen=True)
class Mixture(ClassModel, Refinement):
    """The `moments` of the subclasses, and the `recipe` for their covariances."""

    moments: ClassMoments
    recipe: Recipe
    most: int
    """The subclasses that a class may have, as more rows come or models are merged."""
    redundant: tuple[int, ...]
    """The numbers that others determine in whole classes. Subclasses might differ on that, by rounding."""

    @cached_property
    def owners(self) -> Indices:
        """The class of each subclass."""
        return self.moments.classes // STRIDE

    @cached_property
    def classes(self) -> Indices:
        return np.unique(self.owners)

    @cached_property
    def starts(self) -> Indices:
        """The first subclass of each class."""
        return self.owners.searchsorted(self.classes)

    @cached_property
    def shares(self) -> Floats:
        """That of each subclass in its class."""
        return self.moments.counts / sums_by(self.owners, self.moments.counts)[self.owners]

    @cached_property
    def subclasses(self) -> Discriminant:
        moments = self._widened_moments()
        levels = LevelPlan.of(moments, self.recipe)
        moments = moments.reduced_to(self.recipe.storage)
        screening = screen_columns(moments, self.recipe.unbiased, levels, self.redundant)
        return Discriminant.build(moments, self.recipe, screening=screening)

    @cached_property
    def densities(self) -> MixtureDensities:
        return MixtureDensities(self.subclasses.densities, self.starts, self.shares)

    def free_labels(self, k: int) -> Indices:
        """Those that a new subclass of class k could have."""
        return np.setdiff1d(k * STRIDE + np.arange(STRIDE), self.moments.classes)

    def beside(self, base: Discriminant) -> Discriminant:
        """The subclasses, each as probable as the prior of its class in `base` makes it."""
        priors = base.rule.priors[self.owners] * self.shares
        rule = DecisionRule(priors, np.zeros(len(priors)), base.rule.temperature)
        return replace(self.subclasses, rule=rule, features=base.features)

    def notes(self, base: Discriminant) -> tuple[str, ...]:
        """Those of the subclasses would name labels that the user has never seen."""
        if base.covariances.notes or not self.subclasses.covariances.notes:
            return ()
        return (
            "Some subclasses have too few rows for their covariance, so it was pooled or shrunk further.",
        )

    def classifier(self, base: Discriminant) -> BayesClassifier:
        return replace(base.classifier, densities=self.densities)

    def in_words(self) -> str:
        return f"a mixture of {counted(len(self.owners), 'cluster')}"

    def renumbered(self, places: Indices) -> Mixture:
        labels = places[self.owners] * STRIDE + self.moments.classes % STRIDE
        return replace(self, moments=self.moments.relabelled(labels))

    def following(self, lineage: Lineage, names: Names) -> Mixture:
        redundant = tuple(lineage.places[list(self.redundant)].tolist())
        return replace(self, moments=self.moments.following(lineage, names), redundant=redundant)

    def _widened_moments(self) -> ClassMoments:
        """Each subclass gains a little of a row, spread as the subclasses are about their classes.

        Clusters often part on a column of few values, and then have no spread there to rule by.
        """
        moments = self.moments
        scatter = moments.scatter
        if not scatter.is_square:
            return moments
        class_means = np.add.reduceat(self.shares[:, None] * moments.means, self.starts)
        offsets = moments.means - class_means[self.classes.searchsorted(self.owners)]
        between = offsets.T @ (offsets * moments.counts[:, None]) / moments.sizes.sum()
        between *= _WIDENING * len(self.owners) / len(scatter.values)
        return replace(moments, scatter=replace(scatter, values=scatter.values + between))


class MixtureDensities(ClassDensities):
    """p(x | k) = sum_i share_i p(x | subclass i), over the run of subclasses that starts at `starts[k]`."""

    def __init__(self, subclasses: ClassDensities, starts: Indices, shares: Floats) -> None:
        super().__init__(len(starts), subclasses.columns)
        self.subclasses = subclasses
        self.starts = starts
        self.log_shares = np.log(shares)[:, None]

    @property
    def cells_per_row(self) -> int:
        return self.subclasses.cells_per_row

    def log_prob(self, block: Block) -> Evidence:
        return self.mixed(self.subclasses.log_prob(block))

    def relative_log_prob(self, block: Block) -> Evidence:
        return self.mixed(self.subclasses.relative_log_prob(block))

    def mixed(self, of_subclasses: Evidence) -> Evidence:
        """It overwrites their evidence."""
        scores = of_subclasses.log_likelihoods
        scores += self.log_shares
        return Evidence(log_sum_exp_runs(scores, self.starts), of_subclasses.seen)
