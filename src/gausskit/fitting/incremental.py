"""Learning a batch at a time, where a batch costs only its own rows and the model is built on demand."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.data.batch import Batch, Batches, join
from gausskit.data.labels import unite
from gausskit.fitting.method import Method
from gausskit.fitting.tally import Tally
from gausskit.model.fitted import Fitted
from gausskit.types import Labels

_WAITING_CELLS = 2**19
"""Rows wait until they hold this many cells (4 MB), whose products outweigh a merge of matrices."""

_WAITING_BATCHES = 1024
"""Each new batch copies the list of those that wait, so it must stay short."""


@dataclass(frozen=True)
class Learner:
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
    n_rows: int = 0
    labels: Labels | None = None
    """Every label offered so far."""

    @classmethod
    def resume(cls, earlier: Fitted) -> "Learner":
        method = Method(earlier.recipe, earlier.features)
        return cls(method, earlier, Tally(earlier.schema, earlier.moments), labels=earlier.moments.classes)

    def asked_for(self, wanted: Method) -> "Learner":
        """The same rows under the user's present settings, which must not need more scatter than was kept."""
        method = wanted.continuing(self.method)
        if method.recipe.storage is not self.method.recipe.storage and self.tally is not None:
            self.tally.moments.reduced_to(method.recipe.storage)  # raises now, before any row is taken
        return replace(self, method=method)

    @property
    def classes(self) -> Labels:
        """The classes that have rows so far."""
        tally = self._caught_up
        assert tally is not None
        if tally.incomplete is None:
            return tally.moments.classes
        classes, _ = unite([tally.moments.classes, tally.incomplete.classes])
        return classes

    def add(self, batch: Batch) -> "Learner":
        """A learner that has seen this batch too. A bad batch raises, and leaves this one as it was."""
        n_rows, n_columns = batch.rows.shape
        n_cells = n_rows * n_columns
        labels = batch.classes if self.labels is None else unite([self.labels, batch.classes])[0]
        grown = replace(self, labels=labels, n_rows=self.n_rows + n_rows)
        if n_cells >= _WAITING_CELLS:
            return grown._with_tally(self._tallied(self._caught_up, batch, self.n_rows))
        index = np.arange(n_rows) if batch.weights is None else np.flatnonzero(batch.weights)
        copy = batch.take(index)
        batch.rows.refuse_unusable(copy.rows.view(), index)
        grown = replace(grown, waiting=(*self.waiting, copy), waiting_cells=self.waiting_cells + n_cells)
        if grown.waiting_cells < _WAITING_CELLS and len(grown.waiting) < _WAITING_BATCHES:
            return grown
        return grown._with_tally(grown._caught_up)

    @cached_property
    def fitted(self) -> Fitted:
        tally = self._caught_up
        assert tally is not None
        fitted = self.method.conclude(tally, None, final=False)
        if self.earlier is None:
            return fitted
        return replace(
            self.earlier,
            moments=fitted.moments.with_empty_columns_of([self.earlier.moments]),
            recipe=fitted.recipe,
            em_notes=fitted.em_notes,
            final=False,
        )

    def _with_tally(self, tally: Tally | None) -> "Learner":
        return replace(self, tally=tally, waiting=(), waiting_cells=0)

    @cached_property
    def _caught_up(self) -> Tally | None:
        """The tally, with the waiting rows in it."""
        if not self.waiting:
            return self.tally
        joined = join(self.waiting)
        return self._tallied(self.tally, joined, self.n_rows - len(joined.codes))

    def _tallied(self, tally: Tally | None, batch: Batch, rows_before: int) -> Tally:
        earlier = [] if tally is None else [tally]
        merged = self.method.merge([*earlier, self.method.tally(batch, tally, rows_before)])
        if merged.incomplete is None or merged.incomplete.whole:
            return merged
        # The batch can still be read in full; the rows that were kept before it are whole too.
        kept = [part.incomplete.batch() for part in earlier if part.incomplete is not None]
        source = Batches((*kept, self.method.features.apply(batch)))
        moments, _ = merged.settle(self.method.pilot_recipe(merged), source)
        return replace(merged, moments=moments, incomplete=None)
