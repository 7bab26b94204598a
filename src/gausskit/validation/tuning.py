"""The method of fitting that chooses its own recipe, on held-out cases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.fitting.method import Method
from gausskit.fitting.tally import Tally
from gausskit.linalg.scatter import PooledScatter, Storage
from gausskit.model.fitted import Fitted
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.validation import budget
from gausskit.validation.blind_imputation import blindly_filled
from gausskit.validation.choice import Choice, choose
from gausskit.validation.grid import HEAVINESS
from gausskit.validation.judging import Judging
from gausskit.validation.panel import Panel
from gausskit.validation.search import Search

_PILOT_POOLING = 0.2
"""Between QDA and LDA, so that the filled cells favour neither."""


class Tuning(Judging):
    """Of its recipe, only the priors and costs are kept."""

    heaviness: ClassVar = HEAVINESS

    def storage(self, n_classes: int, side: int) -> Storage:
        return budget.storage(n_classes, side)

    def tally(self, batch: Batch, storage: Storage, rows_before: int) -> Tally:
        n_rows, n_features = self.features.over(batch.rows).shape
        storage = self.storage(batch.n_classes_present, min(n_rows, n_features))
        return super().tally(batch, storage, rows_before)

    def merge(self, parts: Sequence[Tally]) -> Tally:
        tally = super().merge(parts)
        moments = tally.moments
        support = sum(part.support.sum() for part in (moments, *tally.earlier))
        if self.storage(len(tally.classes), min(int(support), moments.n_features)) is PooledScatter:
            return replace(tally, moments=moments.reduced_to(PooledScatter))
        return tally

    def judged(self, tally: Tally, source: Source | None, panel: Panel, final: bool) -> Fitted:
        search = self._search(tally, panel)
        choice = choose(search, self.recipe, final)
        fitted = Method(choice.recipe, self.features).conclude(tally, source, final)
        tuned = replace(
            fitted, estimate=choice.estimate, search=choice.record, calibration=choice.calibration
        )
        assert tally.sample is not None
        return self.refined(tuned, search, choice, panel, tally.sample)

    def refined(self, tuned: Fitted, search: Search, choice: Choice, panel: Panel, drawn: Sample) -> Fitted:
        """A subclass may go further, on the same cases."""
        return tuned

    def pilot_recipe(self, tally: Tally) -> Recipe:
        return Recipe(pooling=1.0 if tally.moments.scatter.storage is PooledScatter else _PILOT_POOLING)

    def continuing(self, earlier: Method) -> Method:
        """Settings that were chosen already stay as they are."""
        return earlier.with_settings(priors=self.recipe.priors, costs=self.recipe.costs)

    def _search(self, tally: Tally, panel: Panel) -> Search:
        """The search on moments from which the panel's cases can honestly be taken."""
        levels = None
        rows = panel.sample.batch()
        if tally.has_gaps and (filled := blindly_filled(rows, panel.n_independent)) is not None:
            levels = LevelPlan.of_rows(rows)  # filled cells would hide which levels a class lacks
            panel = panel.alone(filled.rows)
        if panel.stands_alone:
            tally = Tally.of(panel.sample.batch(), tally.moments.scatter.storage)
        pilot = self.pilot_recipe(tally)
        moments, _ = tally.settle(pilot, None)
        moments.require_classes()
        return Search(moments, panel, pilot, levels, self.heaviness)


class LinearTuning(Tuning):
    """Only Gaussian classes that share a covariance."""

    heaviness: ClassVar = np.zeros(1)

    def storage(self, n_classes: int, side: int) -> Storage:
        return PooledScatter
