"""What one pass over the rows keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from gausskit.data.batch import Batch
from gausskit.data.labels import unite
from gausskit.data.sample import SAMPLE_CELLS, Sample, merge_samples
from gausskit.data.schema import Schema
from gausskit.data.source import Renaming, Source
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.features.fences import Fences
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.em import expected_moments
from gausskit.linalg.scatter import Storage
from gausskit.messages import distinct
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.recipe import Recipe
from gausskit.model.refinement import Refinement
from gausskit.model.thin_columns import thin_column_notes
from gausskit.types import Labels, Names

_INCOMPLETE_CELLS = SAMPLE_CELLS
"""Incomplete rows are kept for EM up to this many cells, and sampled beyond it."""

_MOST_WIDE_ROWS = 2048
"""Wide data may pass that bound, up to this many rows: its scatter is as large as they are anyway."""


@dataclass(frozen=True)
class Tally:
    """The columns read; the moments of the complete rows' features; and the incomplete ones, for EM."""

    schema: Schema
    moments: ClassMoments
    incomplete: Sample | None = None
    sample: Sample | None = None
    """A sample of all the rows, for a method that holds some out or learns from them."""
    earlier: tuple[ClassMoments, ...] = ()
    """Finished fits to rows that had gaps. They stay apart, being no evidence of what they lacked."""
    notes: tuple[str, ...] = ()
    """What EM assumed of those rows."""
    n_rows: int = 0
    refinement: Refinement | None = None
    """That of a finished fit which is going on. Only a `Learner` keeps it up."""
    fences: Fences | None = None
    """Those that kept wild cells out of the moments. Only a `Guarding` method keeps them up."""

    @classmethod
    def of(
        cls, batch: Batch, storage: Storage, features: FeatureMap = IDENTITY, rows_before: int = 0
    ) -> Tally:
        schema = batch.schema
        batch = features.apply(batch)
        moments, incomplete = accumulate(batch, storage)
        tally = cls(schema, moments, n_rows=len(batch.codes))
        if len(incomplete) == 0:
            return tally
        capacity = max(_INCOMPLETE_CELLS // moments.n_features, min(moments.n_features, _MOST_WIDE_ROWS))
        return replace(tally, incomplete=Sample.of(batch, capacity, rows_before, incomplete))

    @classmethod
    def of_finished(cls, schema: Schema, moments: ClassMoments, notes: tuple[str, ...]) -> Tally:
        if moments.had_gaps:
            return cls(schema, moments.without_rows(), earlier=(moments,), notes=notes)
        return cls(schema, moments, notes=notes)

    @property
    def classes(self) -> Labels:
        """Those that have any row."""
        parts = [part.classes for part in (self.incomplete, *self.earlier) if part is not None]
        return unite([self.moments.classes, *parts])[0] if parts else self.moments.classes

    @property
    def has_gaps(self) -> bool:
        return self.incomplete is not None or bool(self.earlier)

    @property
    def n_incomplete(self) -> int:
        return 0 if self.incomplete is None else self.incomplete.offered

    def relabelled(self, renaming: Renaming) -> Tally:
        return replace(
            self,
            moments=self.moments.relabelled(renaming(self.moments.classes)),
            incomplete=self.incomplete and self.incomplete.relabelled(renaming(self.incomplete.classes)),
            sample=self.sample and self.sample.relabelled(renaming(self.sample.classes)),
            earlier=tuple(part.relabelled(renaming(part.classes)) for part in self.earlier),
        )

    def under(self, names: Names) -> Tally:
        """The tally with the features that later rows have brought: new levels, or its unfilled columns."""
        schema = self.schema.giving(names)
        if schema is self.schema:
            return self
        moments, *earlier = (part.under(names) for part in (self.moments, *self.earlier))
        if schema.n_columns > self.schema.n_columns:  # no row is complete any more
            earlier = [part for part in (moments, *earlier) if len(part.classes)]
            moments = moments.without_rows()
        return replace(
            self,
            schema=schema,
            moments=moments,
            incomplete=self.incomplete and self.incomplete.under(names),
            sample=self.sample and self.sample.under(names),
            earlier=tuple(earlier),
        )

    def settle(self, recipe: Recipe, source: Source | None) -> tuple[ClassMoments, tuple[str, ...]]:
        """The moments of all the rows, with any notes from EM. `source` gives their features again."""
        if not self.has_gaps:
            return self.moments, self.notes
        if self.incomplete is None and len(self.earlier) == 1 and len(self.moments.classes) == 0:
            return self.earlier[0], self.notes
        moments, notes = expected_moments(self.moments, self.incomplete, recipe, source, self.earlier)
        return moments, distinct(self.notes, notes)


def merge_tallies(parts: Sequence[Tally]) -> Tally:
    incomplete = [part.incomplete for part in parts if part.incomplete is not None]
    samples = [part.sample for part in parts if part.sample is not None]
    return Tally(
        schema=parts[0].schema,
        moments=merge([part.moments for part in parts]),
        incomplete=merge_samples(incomplete) if incomplete else None,
        sample=merge_samples(samples) if samples else None,
        earlier=tuple(moments for part in parts for moments in part.earlier),
        notes=distinct(*(part.notes for part in parts)),
        n_rows=sum(part.n_rows for part in parts),
    )


def tally_of(source: Source, storage: Storage) -> Tally:
    """The one pass over the rows."""
    return source.reduce(partial(Tally.of, storage=storage), merge_tallies)


def estimate_moments(
    source: Source, recipe: Recipe, tally: Tally | None = None
) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments of the rows, by EM under `recipe` if any cell is missing, and notes on that."""
    moments, notes = (tally or tally_of(source, recipe.storage)).settle(recipe, source)
    return moments, notes + thin_column_notes(moments, recipe)
