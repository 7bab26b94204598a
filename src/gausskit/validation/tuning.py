"""The method of fitting that chooses its own recipe, by leave-one-out."""

from collections.abc import Sequence
from dataclasses import replace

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
from gausskit.validation.choice import choose
from gausskit.validation.duplicates import without_duplicates
from gausskit.validation.search import Search

_PILOT_POOLING = 0.2
"""Between QDA and LDA, so that the filled cells favour neither."""


class Tuning(Method):
    """Of its recipe, only the priors and costs are kept. Its tally has a sample of rows to hold out."""

    def tally_all(self, source: Source, storage: Storage, rows_before: int) -> Tally:
        return super().tally_all(source.numbered(), storage, rows_before)

    def tally(self, batch: Batch, storage: Storage, rows_before: int) -> Tally:
        features = self.features.apply(batch)
        n_rows, n_features = features.rows.shape
        storage = budget.storage(batch.n_classes_present, min(n_rows, n_features))
        tally = Tally.of(batch, storage, self.features, rows_before)
        return replace(tally, sample=Sample.of(features, budget.sampled_rows(n_features), rows_before))

    def merge(self, parts: Sequence[Tally]) -> Tally:
        tally = super().merge(parts)
        moments = tally.moments
        support = sum(part.support.sum() for part in (moments, *tally.earlier))
        if budget.storage(len(tally.classes), min(int(support), moments.n_features)) is PooledScatter:
            return replace(tally, moments=moments.reduced_to(PooledScatter))
        return tally

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        choice = choose(self._search(tally), self.recipe, final)
        fitted = Method(choice.recipe, self.features).conclude(tally, source, final)
        return replace(fitted, estimate=choice.estimate, search=choice.record, calibration=choice.calibration)

    def pilot_recipe(self, tally: Tally) -> Recipe:
        return Recipe(pooling=1.0 if tally.moments.scatter.storage is PooledScatter else _PILOT_POOLING)

    def continuing(self, earlier: Method) -> Method:
        """Settings that were chosen already stay as they are."""
        return earlier.with_settings(priors=self.recipe.priors, costs=self.recipe.costs)

    def _search(self, tally: Tally) -> Search:
        """The search on the tally's sample, and on moments from which its rows can honestly be taken."""
        assert tally.sample is not None
        if not tally.sample.offered:
            tally.moments.require_classes()  # with no rows, this raises the usual error
        sample, copies, needs_own_fit = without_duplicates(tally.sample)
        levels = None
        if tally.has_gaps and (filled := blindly_filled(sample.batch(), sample.offered)) is not None:
            levels = LevelPlan.of_rows(sample.batch())  # filled cells would hide which levels a class lacks
            sample = replace(sample.standing_alone(), kept=filled)
            needs_own_fit = True
        if needs_own_fit:
            tally = Tally.of(sample.batch(), tally.moments.scatter.storage)
        moments, _ = tally.settle(self.pilot_recipe(tally), None)
        moments.require_classes()
        return Search(moments, sample, copies, levels)
