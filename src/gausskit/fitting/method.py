"""A way of fitting: tally each batch, merge the tallies, and conclude."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from gausskit.data.batch import Batch
from gausskit.data.source import Source
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.fitting.tally import Tally, merge_tallies
from gausskit.model.fitted import Fitted
from gausskit.model.recipe import Recipe


@dataclass(frozen=True)
class Method:
    """Fits the recipe as it is given. A subclass may keep more in its tally, and choose from the data."""

    recipe: Recipe = field(default_factory=Recipe)
    features: FeatureMap = IDENTITY

    def fit(self, source: Source) -> Fitted:
        """The result for all the rows, with their labels as the source gives them."""
        return self.conclude(source.reduce(self.tally, self.merge), source)

    def tally(self, batch: Batch, earlier: Tally | None = None, rows_before: int = 0) -> Tally:
        """What to keep of a batch, such that it can merge with any `earlier` tally."""
        storage = self.recipe.storage if earlier is None else earlier.moments.scatter.storage
        return Tally.of(batch, storage, self.features, rows_before)

    def merge(self, parts: Sequence[Tally]) -> Tally:
        return merge_tallies(parts)

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        """From a tally to a result. Without a `source` to read again, EM has only the tally's rows."""
        features = None if source is None else source.map(self.features.apply)
        moments, notes = tally.settle(self.recipe, features)
        return Fitted(tally.schema, moments, self.recipe, self.features, em_notes=notes, final=final)

    def pilot_recipe(self, tally: Tally) -> Recipe:
        """The model under which EM fills missing cells that cannot wait for the conclusion."""
        return self.recipe

    def continuing(self, earlier: "Method") -> "Method":
        """How to go on with rows that `earlier` began, now that the user asks for this method."""
        return replace(earlier, recipe=self.recipe)

    def with_settings(self, **settings: Any) -> Self:
        return replace(self, recipe=replace(self.recipe, **settings))
