"""The outcome of learning, in named parts. It is all that a model file holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gausskit.data.roster import Roster
from gausskit.data.schema import Schema
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.model.calibration import Calibration
from gausskit.model.canonical import CanonicalAxes
from gausskit.model.class_moments import ClassMoments
from gausskit.model.classifier import BayesClassifier
from gausskit.model.discriminant import Discriminant
from gausskit.model.estimate import ErrorEstimate
from gausskit.model.influence import influence
from gausskit.model.mixture import Mixture
from gausskit.model.recipe import TARGETS, Recipe
from gausskit.model.refinement import Refinement
from gausskit.model.shapes import Shapes
from gausskit.model.thin_columns import thin_column_notes
from gausskit.model.typicality import Typicality
from gausskit.types import Floats, Labels


@dataclass(frozen=True)
class SearchRecord:
    """Every setting that tuning tried: a row for each, with the entries named in `COLUMNS`."""

    table: Floats

    CHOSEN: ClassVar = ("pooling", "shrinkage", "target", "tails", "temperature", "offsets")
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
class Fitted:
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
        return Shapes(self.model, np.arange(len(self.model.classes)))

    @cached_property
    def influence(self) -> dict[Any, float]:
        return influence(self.classifier, self.shapes.clouds)

    @property
    def is_linear(self) -> bool:
        return self.refinement is None and self.model.is_linear

    @cached_property
    def roster(self) -> Roster:
        return Roster.of(self.moments.classes, self.declared)

    @cached_property
    def canonical(self) -> CanonicalAxes:
        return CanonicalAxes.of(self.model)

    @cached_property
    def typicality(self) -> Typicality:
        return Typicality.of(self.shapes.clouds, self.calibration)

    @property
    def chosen_settings(self) -> tuple[str, ...]:
        """The settings of the recipe that were chosen from the data, and not by the user."""
        return () if self.search is None else self.search.CHOSEN

    @property
    def notes(self) -> tuple[str, ...]:
        """Every way in which the model departs from the maximum-likelihood one."""
        notes = self.em_notes + thin_column_notes(self.moments, self.recipe) + self.model.notes
        return notes + (self.refinement.notes(self.model) if isinstance(self.refinement, Mixture) else ())
