"""What one pass over the rows keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gausskit.data.batch import Batch
from gausskit.data.sample import SAMPLE_CELLS, Sample, merge_samples
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.fitting.accumulate import accumulate
from gausskit.fitting.em import expected_moments
from gausskit.linalg.scatter import Storage
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.recipe import Recipe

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
    """A sample of all the rows, for a method that holds some out."""

    @classmethod
    def of(
        cls, batch: Batch, storage: Storage, features: FeatureMap = IDENTITY, rows_before: int = 0
    ) -> "Tally":
        schema = Schema.of_numbers(batch.rows.names, batch.rows.shape[1])
        batch = features.apply(batch)
        moments, incomplete = accumulate(batch, storage)
        if len(incomplete) == 0:
            return cls(schema, moments)
        capacity = max(_INCOMPLETE_CELLS // moments.n_features, min(moments.n_features, _MOST_WIDE_ROWS))
        return cls(schema, moments, Sample.of(batch, capacity, rows_before, incomplete))

    @property
    def n_incomplete(self) -> int:
        return 0 if self.incomplete is None else self.incomplete.offered

    def settle(self, recipe: Recipe, source: Source | None) -> tuple[ClassMoments, tuple[str, ...]]:
        """The moments of all the rows, with any notes from EM. `source` gives their features again."""
        if self.incomplete is None:
            return self.moments, ()
        return expected_moments(self.moments, self.incomplete, recipe, source)


def merge_tallies(parts: Sequence[Tally]) -> Tally:
    incomplete = [part.incomplete for part in parts if part.incomplete is not None]
    samples = [part.sample for part in parts if part.sample is not None]
    return Tally(
        parts[0].schema,
        merge([part.moments for part in parts]),
        merge_samples(incomplete) if incomplete else None,
        merge_samples(samples) if samples else None,
    )


def tally_of(source: Source, storage: Storage) -> Tally:
    """The one pass over the rows."""
    return source.reduce(partial(Tally.of, storage=storage), merge_tallies)


def estimate_moments(source: Source, recipe: Recipe) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments of the rows, by EM under `recipe` if any cell is missing, and EM's notes."""
    return tally_of(source, recipe.storage).settle(recipe, source)
