"""The method of fitting that chooses its own recipe, on held-out cases."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows, Rows
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.features.fences import Fences
from gausskit.fitting.fencing import fences_for
from gausskit.fitting.guarding import Guarding
from gausskit.fitting.method import Method
from gausskit.fitting.tally import Tally
from gausskit.linalg.blocks import sums_by
from gausskit.linalg.scatter import PooledScatter, Storage
from gausskit.model.few_rows import lack_spread
from gausskit.model.fitted import Fitted
from gausskit.model.observed import Observed
from gausskit.model.recipe import Recipe
from gausskit.validation import budget
from gausskit.validation.choice import Choice, choose
from gausskit.validation.docket import Docket
from gausskit.validation.grid import Scope
from gausskit.validation.judging import Judging
from gausskit.validation.narrowing import has_many_columns, if_better, promising_count
from gausskit.validation.panel import Panel
from gausskit.validation.patterns import fingerprints, with_classes
from gausskit.validation.search import Search

_PILOT_POOLING = 0.2
"""Between QDA and LDA, so that the filled cells favour neither."""

_FILLED_NOTE = "With about one row a class, missing cells were filled with the means of their columns."


class Tuning(Guarding, Judging):
    """Of its recipe, only the priors and costs are kept."""

    scope: ClassVar = Scope()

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

    def fences(self, sample: Sample) -> Fences:
        rows = sample.cut_to(budget.sampled_rows(sample.kept.rows.shape[1])).kept
        _, distinct = np.unique(with_classes(fingerprints(rows), rows.codes), return_index=True)
        return fences_for(rows.take(distinct))

    def judged(self, tally: Tally, source: Source | None, panel: Panel, final: bool) -> Fitted:
        assert tally.sample is not None
        sizes = sums_by(tally.sample.codes, np.maximum(tally.sample.weights, 1))
        if tally.sample.whole and lack_spread(sizes):
            return self._untuned(tally, panel, final, can_hold_out=bool(sizes.max() > 1))
        search, choice = self._chosen(tally, panel, final)
        fitted = Method(choice.model.recipe, self.features).conclude(tally, source, final)
        tuned = replace(
            fitted, estimate=choice.estimate, search=choice.record, calibration=choice.calibration
        )
        return self.refined(tuned, search, choice, panel, tally.sample)

    def refined(self, tuned: Fitted, search: Search, choice: Choice, panel: Panel, drawn: Sample) -> Fitted:
        """A subclass may go further, on the same cases."""
        return tuned

    def pilot_recipe(self, tally: Tally) -> Recipe:
        return Recipe(pooling=1.0 if tally.moments.scatter.storage is PooledScatter else _PILOT_POOLING)

    def continuing(self, earlier: Method) -> Method:
        """Settings that were chosen already stay as they are."""
        return earlier.with_settings(priors=self.recipe.priors, costs=self.recipe.costs)

    def _untuned(self, tally: Tally, panel: Panel, final: bool, can_hold_out: bool) -> Fitted:
        """With about one row a class there is nothing to tune on. The shrinkage follows any later rows."""
        recipe = replace(self.recipe, shrinkage="auto", predictive=self.scope.predictive, rescue="assumed")
        if tally.has_gaps:
            panel = panel.alone(_filled_with_means(panel.sample.kept.rows))
            filled = Tally.of(panel.sample.kept, tally.moments.scatter.storage)
            tally = replace(filled, schema=tally.schema, notes=(_FILLED_NOTE,))
        if can_hold_out:
            return Judging(recipe, self.features).judged(tally, None, panel, final)
        return Method(recipe, self.features).conclude(tally, None, final)

    def _chosen(self, tally: Tally, panel: Panel, final: bool) -> tuple[Search, Choice]:
        """Among models of all the columns, and then of the strongest, if that looks promising."""
        docket = Docket.of(tally, panel, self.pilot_recipe(tally))
        search = Search(docket, self.scope)
        choice = choose(search, self.recipe, final)
        if not has_many_columns(search, choice):
            return search, choice
        docket = docket.in_folds()
        if (count := promising_count(search, docket.without_correlations().folds())) is None:
            return search, choice
        narrow = Search(docket, self.scope._replace(max_features=count.n_kept))
        better = if_better(search, choice, narrow, choose(narrow, self.recipe, final), count)
        return (search, choice) if better is None else (narrow, better)


def _filled_with_means(rows: Rows) -> Rows:
    """A column that is empty gets zeros, and so is set aside as constant."""
    values = rows.view()
    means = Observed.of_one_class(values, np.ones(len(values))).means
    return ArrayRows(np.where(np.isnan(values), means, values), names=rows.names)


class LinearTuning(Tuning):
    """Only Gaussian classes that share a covariance."""

    scope: ClassVar = Scope(heaviness=np.zeros(1), predictive=False)

    def storage(self, n_classes: int, side: int) -> Storage:
        return PooledScatter
