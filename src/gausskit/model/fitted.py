"""The outcome of learning, in named parts. It is all that a model file holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gausskit.caching import Caching
from gausskit.data.labels import shown_order
from gausskit.data.roster import Roster
from gausskit.data.schema import Schema
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.features.fences import Fences
from gausskit.model.calibration import Calibration
from gausskit.model.canonical import CanonicalAxes
from gausskit.model.class_moments import ClassMoments
from gausskit.model.classifier import BayesClassifier
from gausskit.model.discriminant import Discriminant
from gausskit.model.estimate import STALE, ErrorEstimate
from gausskit.model.influence import influence
from gausskit.model.mixture import Mixture
from gausskit.model.outliers import Outliers
from gausskit.model.recipe import TARGETS, Recipe
from gausskit.model.refinement import Refinement
from gausskit.model.shapes import Shapes
from gausskit.model.thin_columns import thin_column_notes
from gausskit.model.typicality import Typicality
from gausskit.types import Floats, Indices, Labels


@dataclass(frozen=True)
class SearchRecord:
    """Every setting that tuning tried: a row for each, with the entries named in `COLUMNS`."""

    table: Floats

    CHOSEN: ClassVar = (
        *("pooling", "shrinkage", "target", "tails", "temperature"),
        *("offsets", "predictive", "max_features"),
    )
    """The settings of a recipe that a search chooses."""
    COLUMNS: ClassVar = (
        *("target", "pooling", "shrinkage", "tails", "temperature"),
        *("error", "log_loss", "brier", "weight"),
    )

    def columns(self) -> dict[str, Any]:
        """The table by column. Gaussian tails are infinite, and a singular setting's losses NaN."""
        columns: dict[str, Any] = dict(zip(self.COLUMNS, self.table.T.copy(), strict=True))
        return columns | {"target": np.array(TARGETS)[columns["target"].astype(int)]}


@dataclass(frozen=True)
class Fitted(Caching):
    """Rows with the columns of `schema` become `features`, whose `moments` and a `recipe` make the model.

    Each optional part stands alone: whoever needs one asks for it, and not for how the model was fitted.
    """

    schema: Schema
    moments: ClassMoments
    recipe: Recipe
    features: FeatureMap = IDENTITY
    refinement: Refinement | None = None
    """A mixture or a blend, which makes the predictions in place of the model's own Gaussians."""
    estimate: ErrorEstimate | None = None
    search: SearchRecord | None = None
    calibration: Calibration | None = None
    outliers: Outliers | None = None
    """The rows that are not in the moments, if the fit was robust."""
    em_notes: tuple[str, ...] = ()
    """What EM assumed of rows that are now gone, which holds however many follow."""
    reading_notes: tuple[str, ...] = ()
    """What was left out or assumed in reading them."""
    declared: Labels | None = None
    """Classes that were announced, and are reported on even while they have no rows."""
    final: bool = True
    """False while more batches may come, and perhaps bring the classes that it lacks."""

    @cached_property
    def model(self) -> Discriminant:
        return Discriminant.build(self.moments, self.recipe, self.final, self.features)

    @cached_property
    def classifier(self) -> BayesClassifier:
        """What makes the predictions."""
        return self.model.classifier if self.refinement is None else self.refinement.classifier(self.model)

    @cached_property
    def shapes(self) -> Shapes:
        """What says how the rows are spread."""
        if isinstance(self.refinement, Mixture):
            return Shapes(self.refinement.beside(self.model), self.refinement.owners)
        clouds = self.model
        if clouds.recipe.predictive:  # that is for deciding between the classes, and is no density
            clouds = replace(clouds, recipe=replace(clouds.recipe, predictive=False))
        return Shapes(clouds, np.arange(len(clouds.classes)))

    @cached_property
    def unfenced(self) -> Shapes:
        """For saying how strange a row is, wild cells and all."""
        if not isinstance(self.features, Fences):
            return self.shapes
        return self.shapes._replace(clouds=replace(self.shapes.clouds, features=IDENTITY))

    @cached_property
    def influence(self) -> dict[Any, float]:
        return influence(self.classifier, self.shapes.clouds)

    @property
    def is_linear(self) -> bool:
        return self.refinement is None and self.model.is_linear

    @cached_property
    def roster(self) -> Roster:
        return Roster.of(self.moments.classes, self.declared)

    def decisions(self, posteriors: Floats) -> Indices:
        """The class that each row of posteriors over the `roster` calls for, as its position there."""
        present = self.roster.present
        return present[self.classifier.rule.choose(posteriors.T[present].T)]

    @property
    def class_order(self) -> Indices:
        """That in which tables and plots show the classes."""
        return shown_order(self.moments.classes, self.schema.label_order)

    @cached_property
    def canonical(self) -> CanonicalAxes:
        return CanonicalAxes.of(self.model)

    @property
    def cut_off(self) -> float | None:
        """On the canonical variate, if that alone decides between two classes."""
        return self.canonical.cut_off if self.is_linear and len(self.model.classes) == 2 else None

    @cached_property
    def typicality(self) -> Typicality:
        return Typicality.of(self.unfenced.clouds, self.calibration)

    @property
    def stale_notes(self) -> tuple[str, ...]:
        return (STALE,) if self.estimate is not None and self.estimate.is_stale else ()

    def with_moments(self, moments: ClassMoments) -> Fitted:
        """Those of the same rows and perhaps more, which would leave any estimate stale."""
        has_grown = moments.counts.sum() > self.moments.counts.sum()
        estimate = self.estimate and replace(
            self.estimate, is_stale=self.estimate.is_stale or bool(has_grown)
        )
        return replace(self, moments=moments, estimate=estimate)

    @property
    def chosen_settings(self) -> tuple[str, ...]:
        """The settings of the recipe that were chosen from the data, and not by the user."""
        return () if self.search is None else self.search.CHOSEN

    @property
    def moment_notes(self) -> tuple[str, ...]:
        """What was assumed on the way to the moments."""
        return self.features.notes + self.em_notes + thin_column_notes(self.moments, self.recipe)

    @property
    def notes(self) -> tuple[str, ...]:
        """Every way in which the model departs from the maximum-likelihood one."""
        notes = self.moment_notes + self.model.notes
        return notes + (self.refinement.notes(self.model) if isinstance(self.refinement, Mixture) else ())
