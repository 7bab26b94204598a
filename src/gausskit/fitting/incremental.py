"""Learning a batch at a time, where a batch costs only its own rows and the model is built on demand."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from gausskit.caching import Caching
from gausskit.data.batch import Batch, join
from gausskit.data.groups import require_all_or_none
from gausskit.data.labels import unite
from gausskit.data.schema import Schema
from gausskit.data.source import Chain, Source
from gausskit.data.spelling import match_labels
from gausskit.features.fences import Fences
from gausskit.fitting.guarding import KeptFences
from gausskit.fitting.method import Method
from gausskit.fitting.refining import by_position, carried, extended
from gausskit.fitting.robust import NEEDS_EVERY_ROW, Robust
from gausskit.fitting.tally import Tally
from gausskit.messages import distinct
from gausskit.model.fitted import Fitted
from gausskit.types import Labels, Names

_WAITING_CELLS = 2**19
"""Rows wait until they hold this many cells (4 MB), whose products outweigh a merge of matrices."""

_WAITING_BATCHES = 1024
"""Each new batch copies the list of those that wait, so it must stay short."""


@dataclass(frozen=True)
class Learner(Caching):
    """The rows seen so far. Small batches wait, as copies, until they are worth a merge of matrices.

    Incomplete rows are kept, so that EM runs on all of them whenever a model is wanted. Once they
    outgrow their bound they are replaced by their expected moments under the model of that time,
    which is incremental EM (Neal and Hinton 1998).
    """

    method: Method
    earlier: Fitted | None = None
    """A finished fit that this one goes on from."""
    tally: Tally | None = None
    waiting: tuple[Batch, ...] = ()
    waiting_cells: int = 0
    labels: Labels | None = None
    """Every label offered so far."""
    reading_notes: tuple[str, ...] = ()

    @classmethod
    def resume(cls, earlier: Fitted) -> Learner:
        tally = Tally.of_finished(earlier.schema, earlier.moments, earlier.em_notes)
        method = Method(earlier.recipe, earlier.features)
        if isinstance(fences := earlier.features, Fences):
            method = KeptFences(earlier.recipe, earlier=fences, known=earlier.moments.classes)
            tally = replace(tally, fences=fences)
        return cls(
            method,
            earlier,
            replace(tally, refinement=earlier.refinement),
            labels=earlier.moments.classes,
            reading_notes=earlier.reading_notes,
        )

    def asked_for(self, wanted: Method) -> Learner:
        """The same rows under the user's present settings, which must not need more scatter than was kept."""
        method = wanted.continuing(self.method)
        if method.recipe.storage is not self.method.recipe.storage and self.tally is not None:
            for moments in self.tally.moments, *self.tally.earlier:
                moments.reduced_to(method.recipe.storage)  # raises now, before any row is taken
        return replace(self, method=method)

    @property
    def classes(self) -> Labels:
        """The classes that have rows so far."""
        assert self._caught_up is not None
        return self._caught_up.classes

    @property
    def features(self) -> Names:
        """The names of the latest rows' features, which include all the earlier ones."""
        return self.waiting[-1].rows.names if self.waiting else self.schema.features

    @property
    def schema(self) -> Schema:
        if self.tally is None:
            return self.waiting[-1].schema
        return self.tally.schema.giving(self.features) if self.waiting else self.tally.schema

    def add(self, source: Source) -> Learner:
        """A learner that has seen these rows too. Bad rows raise, and leave this one as it was."""
        if isinstance(self.method, Robust) or (self.earlier and self.earlier.outliers):
            raise ValueError(NEEDS_EVERY_ROW)
        if isinstance(source, Batch) and source.rows.shape[0] * source.rows.shape[1] < _WAITING_CELLS:
            grown = self._with_waiting(source)
        else:
            grown = self._with_tally(self._tallied(self._caught_up, source))
        notes = distinct(self.reading_notes, source.notes)
        if notes and (self.tally is not None or self.waiting):
            notes = grown.schema.renewed(notes, self.schema)
        return grown if notes == self.reading_notes else replace(grown, reading_notes=notes)

    @cached_property
    def fitted(self) -> Fitted:
        assert self._caught_up is not None
        fitted = self.method.conclude(self._caught_up, None, final=False)
        if self.earlier is not None:
            fitted = replace(
                self.earlier.with_moments(fitted.moments),
                schema=fitted.schema,
                recipe=fitted.recipe,
                features=fitted.features,
                em_notes=fitted.em_notes,
                refinement=self._caught_up.refinement,
            )
        return replace(fitted, reading_notes=self.reading_notes, final=False)

    def __getstate__(self) -> dict[str, Any]:
        """With the moments of any rows that wait, and not the rows."""
        return Caching.__getstate__(
            self._with_tally(self._caught_up) if self.waiting and self._caught_up else self
        )

    def _with_waiting(self, batch: Batch) -> Learner:
        n_rows, n_columns = batch.rows.shape
        index = np.arange(n_rows) if batch.weights is None else np.flatnonzero(batch.weights)
        copy = batch.take(index)
        batch.rows.refuse_unusable(copy.rows.view(), index)
        sample = None if self.tally is None else self.tally.sample
        earlier = self.waiting[-1:] if sample is None else (sample.kept,)
        require_all_or_none([each.groups for each in (*earlier, copy)])
        grown = replace(
            self,
            waiting=(*self.waiting, copy),
            waiting_cells=self.waiting_cells + n_rows * n_columns,
            labels=batch.classes if self.labels is None else unite([self.labels, batch.classes])[0],
        )
        if grown.waiting_cells < _WAITING_CELLS and len(grown.waiting) < _WAITING_BATCHES:
            return grown
        assert grown._caught_up is not None
        return grown._with_tally(grown._caught_up)

    def _with_tally(self, tally: Tally) -> Learner:
        return replace(self, tally=tally, waiting=(), waiting_cells=0, labels=tally.classes)

    @cached_property
    def _caught_up(self) -> Tally | None:
        """The tally, with the waiting rows in it."""
        if not self.waiting:
            return self.tally
        runs = groupby(self.waiting, lambda batch: batch.rows.names)
        return self._tallied(self.tally, join([join(list(run)).under(self.features) for _, run in runs]))

    def _tallied(self, tally: Tally | None, source: Source) -> Tally:
        merged, source = self.method.read(source, tally)
        bounded = self._within_bounds(merged, tally, source)
        if tally is None or tally.refinement is None:
            return bounded
        refinement = carried(tally.refinement, tally, merged)
        rows = by_position(source.map(self.method.features.apply), merged.classes)
        return replace(bounded, refinement=extended(refinement, rows))

    def _within_bounds(self, merged: Tally, tally: Tally | None, source: Source) -> Tally:
        """The `merged` tally of another and a source, with incomplete rows filled if they are too many."""
        if merged.incomplete is None or merged.incomplete.whole:
            return merged
        # The source can still be read in full; the rows that were kept before it are whole too.
        rows = source.map(self.method.features.apply)
        if tally is not None and (before := tally.under(merged.schema.features).incomplete) is not None:
            kept = before.batch()
            rows = Chain((kept.relabelled(merged.classes[match_labels(kept.classes, merged.classes)]), rows))
        moments, notes = merged.settle(self.method.pilot_recipe(merged), rows)
        finished = Tally.of_finished(merged.schema, moments, notes)
        return replace(finished, sample=merged.sample, n_rows=merged.n_rows, fences=merged.fences)
