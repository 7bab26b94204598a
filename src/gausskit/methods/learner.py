"""Learning a batch at a time, where a batch costs only its own rows and the model is built on demand."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.core.accumulate import refuse_unusable
from gausskit.core.labels import unite
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Batch, Batches, join
from gausskit.core.types import Labels
from gausskit.methods import tuning
from gausskit.methods.fitting import Fitted, Tally, conclude, merge_tallies

_WAITING_CELLS = 2**19
_WAITING_BATCHES = 1024


@dataclass(frozen=True)
class Learner:
    """The rows seen so far. Small batches wait, as copies, until they are worth a merge of matrices.

    Incomplete rows are kept, so that EM runs on all of them whenever a model is wanted. Once they
    outgrow their bound they are replaced by their expected moments under the model of that time,
    which is incremental EM (Neal and Hinton 1998).
    """

    recipe: Recipe
    tuned: bool = False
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
        return cls(
            earlier.recipe, earlier=earlier, tally=Tally(earlier.moments), labels=earlier.moments.classes
        )

    def following(self, recipe: Recipe) -> "Learner":
        """The same rows under another recipe, which must not need more scatter than was kept."""
        if recipe.form != self.recipe.form and self.tally is not None and not self.tuned:
            self.tally.moments.kept_for(recipe.form)
        return replace(self, recipe=recipe)

    @property
    def classes(self) -> Labels:
        """The classes that have rows so far."""
        tally = self._caught_up
        assert tally is not None
        if tally.incomplete is None:
            return tally.moments.classes
        return unite([tally.moments.classes, tally.incomplete.classes])[0]

    def add(self, batch: Batch) -> "Learner":
        """A learner that has seen this batch too. A bad batch raises, and leaves this one as it was."""
        n_rows, n_features = batch.rows.shape
        labels = batch.classes if self.labels is None else unite([self.labels, batch.classes])[0]
        grown = replace(self, labels=labels, n_rows=self.n_rows + n_rows)
        if n_rows * n_features >= _WAITING_CELLS:
            return replace(
                grown, tally=self._with(self._caught_up, batch, self.n_rows), waiting=(), waiting_cells=0
            )
        index = np.arange(n_rows) if batch.weights is None else np.flatnonzero(batch.weights)
        copy = batch.take(index)
        refuse_unusable(batch.rows, copy.rows.view(slice(None)), index)
        grown = replace(
            grown, waiting=(*self.waiting, copy), waiting_cells=self.waiting_cells + n_rows * n_features
        )
        if grown.waiting_cells < _WAITING_CELLS and len(grown.waiting) < _WAITING_BATCHES:
            return grown
        return replace(grown, tally=grown._caught_up, waiting=(), waiting_cells=0)

    @cached_property
    def _caught_up(self) -> Tally | None:
        if not self.waiting:
            return self.tally
        joined = join(self.waiting)
        return self._with(self.tally, joined, self.n_rows - len(joined.codes))

    def _with(self, tally: Tally | None, batch: Batch, first_row: int) -> Tally:
        form = self.recipe.form if tally is None or self.tuned else tally.moments.scatter.form
        added = Tally.of(batch, form, self.tuned, first_row)
        earlier = [] if tally is None else [tally]
        merged = merge_tallies([*earlier, added])
        if merged.incomplete is None or merged.incomplete.whole:
            return merged
        # The batch can still be read in full; the rows that were kept before it are whole too.
        recipe = tuning.pilot_recipe(merged.moments.scatter.form) if self.tuned else self.recipe
        kept = [part.incomplete.batch() for part in earlier if part.incomplete is not None]
        return Tally(merged.settle(recipe, Batches((*kept, batch)))[0], None, merged.sample)

    @cached_property
    def fitted(self) -> Fitted:
        tally = self._caught_up
        assert tally is not None
        fitted = conclude(tally, self.recipe, None, final=False)
        if self.earlier is None:
            return fitted
        return replace(
            fitted, moments=fitted.moments.following([self.earlier.moments]), tuning=self.earlier.tuning
        )
