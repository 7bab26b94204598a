"""A way of fitting: tally each batch, merge the tallies, and conclude."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.data.spelling import as_text, respelled, typing_of
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.fitting.tally import Tally, merge_tallies
from gausskit.linalg.scatter import Storage
from gausskit.model.fitted import Fitted
from gausskit.model.recipe import Recipe
from gausskit.types import Labels


@dataclass(frozen=True)
class Method:
    """Fits the recipe as it is given. A subclass may keep more in its tally, and choose from the data."""

    recipe: Recipe = field(default_factory=Recipe)
    features: FeatureMap = IDENTITY

    def fit(self, source: Source) -> Fitted:
        return self.conclude(*self.read(source))

    def read(self, source: Source, earlier: Tally | None = None) -> tuple[Tally, Source]:
        """The tally of any `earlier` rows and these, and the source with the same labels.

        Labels from files are text while they are read. They get their type, and so their order, before
        anything is concluded.
        """
        if not source.labels_are_text:
            return self._added(source, earlier), source
        known = None
        if earlier is not None:
            known = earlier.classes
            source = source.map(partial(_spelled_like, known))
            earlier = earlier.relabelled(as_text)
        tally = self._added(source, earlier)
        typing = typing_of(tally.classes, known)
        return tally.relabelled(typing), source.typed(typing)

    def _added(self, source: Source, earlier: Tally | None) -> Tally:
        if earlier is None:
            return self.tally_all(source, self.recipe.storage, 0)
        added = self.tally_all(source, earlier.moments.scatter.storage, earlier.n_rows)
        return self.merge([earlier.under(added.schema.features), added])

    def sampled_rows(self, n_features: int) -> int:
        """How many rows the tally keeps beside their moments."""
        return 0

    def tally_all(self, source: Source, storage: Storage, rows_before: int) -> Tally:
        source = source.numbered() if self.sampled_rows(1) else source
        return source.reduce(partial(self.tally, storage=storage, rows_before=rows_before), self.merge)

    def tally(self, batch: Batch, storage: Storage, rows_before: int) -> Tally:
        """What to keep of a batch, such that it can merge with a tally that has this `storage`."""
        tally = Tally.of(batch, storage, self.features, rows_before)
        if capacity := self.sampled_rows(tally.moments.n_features):
            return replace(tally, sample=Sample.of(self.features.apply(batch), capacity, rows_before))
        return tally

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

    def continuing(self, earlier: Method) -> Method:
        """How to go on with rows that `earlier` began, now that the user asks for this method."""
        return replace(earlier, recipe=self.recipe)

    def with_settings(self, **settings: Any) -> Self:
        return replace(self, recipe=replace(self.recipe, **settings))


def _spelled_like(known: Labels, batch: Batch) -> Batch:
    return batch.relabelled(respelled(batch.classes, known))
