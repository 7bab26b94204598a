"""The one fitting driver: summarise the rows, settle missing cells, tune if asked, and build the model.

Arrays, batches, files and clusters differ only in the `Source` that hands over the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gausskit.core.accumulate import accumulate
from gausskit.core.model import Model, require_classes
from gausskit.core.moments import ClassMoments, merge
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Batch, Source
from gausskit.core.scatter import Form
from gausskit.core.types import Floats
from gausskit.methods import tuning
from gausskit.methods.canonical import Canonical
from gausskit.methods.em import expected_moments
from gausskit.methods.fairness import blindly_filled, without_twins
from gausskit.methods.sample import Sample, merge_samples
from gausskit.methods.search import Search
from gausskit.methods.tuning import Tuning
from gausskit.methods.typicality import Typicality

_INCOMPLETE_CELLS = 2**22
"""Incomplete rows are kept for EM up to this many cells (32 MB), and sampled beyond it."""


@dataclass(frozen=True)
class Tally:
    """What one pass keeps: moments of the complete rows, and samples for EM and for tuning."""

    moments: ClassMoments
    incomplete: Sample | None = None
    sample: Sample | None = None

    @classmethod
    def of(cls, batch: Batch, form: Form, tuned: bool = False, rows_before: int = 0) -> "Tally":
        n_rows, n_features = batch.rows.shape
        if tuned:
            form = tuning.affordable_form(
                int(np.count_nonzero(np.bincount(batch.codes))), min(n_rows, n_features)
            )
        moments, incomplete = accumulate(batch, form)
        return cls(
            moments,
            Sample.of(batch, _incomplete_capacity(n_features), rows_before, incomplete)
            if len(incomplete)
            else None,
            Sample.of(batch, tuning.sample_capacity(n_features), rows_before) if tuned else None,
        )

    @property
    def n_incomplete(self) -> int:
        return 0 if self.incomplete is None else self.incomplete.offered

    def settle(self, recipe: Recipe, source: Source | None) -> tuple[ClassMoments, tuple[str, ...]]:
        """The moments of all the rows, with any notes from EM."""
        if self.incomplete is None:
            return self.moments, ()
        return expected_moments(self.moments, self.incomplete, recipe, source)


def _incomplete_capacity(n_features: int) -> int:
    return max(_INCOMPLETE_CELLS // n_features, min(n_features, 2048))


def merge_tallies(parts: Sequence[Tally]) -> Tally:
    moments = merge([part.moments for part in parts])
    incomplete = [part.incomplete for part in parts if part.incomplete is not None]
    samples = [part.sample for part in parts if part.sample is not None]
    if samples and moments.scatter.form == "classes":
        size = min(int(moments.support.sum()), moments.n_features)
        moments = moments.kept_for(tuning.affordable_form(len(moments.classes), size))
    return Tally(moments, *(merge_samples(found) if found else None for found in (incomplete, samples)))


@dataclass(frozen=True)
class Fitted:
    """The outcome of learning, which is all that a model file holds.

    It is not `final` while more batches may come, and perhaps bring the classes that it lacks.
    """

    moments: ClassMoments
    recipe: Recipe
    tuning: Tuning | None = None
    em_notes: tuple[str, ...] = ()
    final: bool = True

    @cached_property
    def model(self) -> Model:
        return Model.build(self.moments, self.recipe, self.final)

    @cached_property
    def canonical(self) -> Canonical:
        return Canonical.of(self.model)

    @cached_property
    def typicality(self) -> Typicality:
        return Typicality.of(self.model, self.tuning.calibration if self.tuning else None)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.em_notes + self.model.notes


def tally_of(source: Source, form: Form, tuned: bool = False) -> Tally:
    """The one pass over the rows."""
    return source.reduce(partial(Tally.of, form=form, tuned=tuned), merge_tallies)


def estimate_moments(source: Source, recipe: Recipe) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments of the rows, by EM under `recipe` if any cell is missing, and EM's notes."""
    return tally_of(source, recipe.form).settle(recipe, source)


def fit(source: Source, recipe: Recipe, tuned: bool = False) -> Fitted:
    """Learn from the rows. If `tuned`, only the recipe's priors and costs are kept, and the rest chosen."""
    return conclude(tally_of(source, recipe.form, tuned), recipe, source)


def conclude(tally: Tally, recipe: Recipe, source: Source | None, final: bool = True) -> Fitted:
    """From a tally to a result. Without a `source` to read again, EM has only the tally's sample."""
    chosen = None
    if tally.sample is not None:
        moments, sample, copies = _tuning_data(tally, tally.sample)
        require_classes(moments)
        recipe, chosen = tuning.tune(Search(moments, sample, copies), recipe, final)
    moments, notes = tally.settle(recipe, source)
    return Fitted(moments, recipe, chosen, notes, final)


def _tuning_data(tally: Tally, drawn: Sample) -> tuple[ClassMoments, Sample, Floats]:
    """The moments that the search downdates, the rows that it takes out of them, and the copies in each."""
    form = tally.moments.scatter.form
    if not drawn.offered:
        return tally.moments, drawn, drawn.weights
    sample, copies = without_twins(drawn)
    if tally.n_incomplete and (filled := blindly_filled(sample.batch(), sample.offered)) is not None:
        sample = replace(sample.standing_alone(), values=filled.rows.view(slice(None)))
        tally = Tally.of(sample.batch(), form)
    elif sample.whole and not drawn.whole:
        tally = Tally.of(sample.batch(), form)
    return tally.settle(tuning.pilot_recipe(form), None)[0], sample, copies


def update(earlier: Fitted, source: Source) -> Fitted:
    """Add rows to a result, keeping its recipe."""
    tally = tally_of(source, earlier.moments.scatter.form)
    moments, notes = merge_tallies([Tally(earlier.moments), tally]).settle(earlier.recipe, source)
    return replace(earlier, moments=moments.following([earlier.moments]), em_notes=notes)
