"""Maximum likelihood with missing cells, by expectation-maximisation (Dempster, Laird and Rubin 1977).

The complete rows are summed once. Each step fills the others' gaps with conditional means under the
current model, adds the conditional covariances to their scatter, and merges the two sets of moments.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.labels import unite
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.fitting.census import Census, Counter
from gausskit.fitting.em_iterate import Iterate
from gausskit.fitting.em_loop import Stopping, iterate
from gausskit.fitting.em_plan import Plan
from gausskit.fitting.em_references import References
from gausskit.fitting.em_regressions import maximise
from gausskit.fitting.em_start import smooth_moments, starting_moments, wide_moments
from gausskit.fitting.em_step import KeptRows, expectation, merge_tiers
from gausskit.linalg.scatter import least_storage
from gausskit.model.class_moments import ClassMoments, aligned, merge
from gausskit.model.recipe import Recipe
from gausskit.model.thin_columns import ThinColumns
from gausskit.types import Labels

_IN_MEMORY = Stopping(tolerance=1e-9, most_steps=2000)
"""Steps are cheap, so go on until any batching of the rows gives the same model."""

_REREADING_SHARE = 0.02
_MOST_READS = 30
"""Reading a file again is dear, so stop at this share of a standard error, or after so many reads."""


def expected_moments(
    complete: ClassMoments,
    incomplete: Sample | None,
    recipe: Recipe,
    source: Source | None,
    earlier: Sequence[ClassMoments] = (),
) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments of all rows at EM's fixed point, and notes on anything that had to be assumed.

    EM converges on the sample first. If that is not every incomplete row, it goes on by reading `source`.
    `earlier` are finished fits to rows that had gaps.
    """
    problem = _Problem.of(complete, earlier, incomplete, recipe)
    references = References.of(problem.summed, incomplete)
    # Without correlations, or with a single step, no column is estimated from another.
    if references is None or recipe.diagonal or problem.is_wide:
        return _solve(problem, incomplete, source)
    complete, *earlier = map(references.out_of_moments, problem.summed)
    moments, notes = _solve(
        replace(problem, complete=complete, earlier=earlier),
        incomplete and replace(incomplete, kept=references.out_of_batch(incomplete.kept)),
        source and source.map(references.out_of_batch),
    )
    return references.restored(replace(moments, scatter=moments.scatter.as_matrices())), notes


def _solve(
    problem: _Problem, incomplete: Sample | None, source: Source | None
) -> tuple[ClassMoments, tuple[str, ...]]:
    if incomplete is None:
        return problem.without_rows()
    batch = incomplete.batch()
    if problem.is_wide:
        plan = problem.plan(batch)
        if (smooth := smooth_moments(problem.summed, batch, plan)) is not None:
            note = "With fewer rows than columns, missing cells were predicted from the rest of their rows."
            return problem.finished(smooth, plan), (note,)
        note = "With fewer rows than columns, missing cells were filled with class means."
        return problem.finished(wide_moments(problem.summed, batch, plan, problem.classes), plan), (note,)

    # The sample's evidence is that of its own rows, and not of those that they stand for.
    plan = problem.plan(incomplete.kept)
    start = starting_moments(problem.summed, batch, plan, problem.classes)
    moments, settled = problem.converge(start, plan, KeptRows(plan, batch).expectation, _IN_MEMORY)
    if source is not None and not incomplete.whole:
        rereading = Stopping(_REREADING_SHARE / np.sqrt(problem.n_rows), _MOST_READS)
        plan = problem.plan(source)
        stopping = _IN_MEMORY if isinstance(source, Batch) else rereading
        moments, settled = problem.converge(moments, plan, partial(_expected_of, source, plan), stopping)
    notes = plan.notes(moments.names)
    if not settled:
        notes += ("So many cells are missing that EM stopped before it settled; the fit is approximate.",)
    return problem.finished(moments, plan), notes


def _expected_of(source: Source, plan: Plan, current: Iterate) -> list[ClassMoments]:
    return source.reduce(partial(expectation, current, plan), merge_tiers)


@dataclass(frozen=True)
class _Problem:
    """What stays the same from step to step."""

    complete: ClassMoments
    earlier: Sequence[ClassMoments]
    classes: Labels
    n_rows: float
    recipe: Recipe

    @classmethod
    def of(
        cls,
        complete: ClassMoments,
        earlier: Sequence[ClassMoments],
        incomplete: Sample | None,
        recipe: Recipe,
    ) -> _Problem:
        parts = [aligned(part, complete) for part in (complete, *earlier)]
        storage = recipe.storage if recipe.diagonal else least_storage([part.scatter for part in parts])
        parts = [part.reduced_to(storage) for part in parts]
        classes, _ = unite([part.classes for part in (*parts, incomplete) if part is not None])
        n_rows = sum(part.as_observed().sizes.sum() for part in parts) + (
            incomplete.offered if incomplete else 0
        )
        # The E-step conditions on Gaussian maximum-likelihood classes, whatever is reported afterwards.
        recipe = Recipe(recipe.pooling, recipe.shrinkage, recipe.target, recipe.diagonal)
        return cls(parts[0], parts[1:], classes, n_rows, recipe)

    @property
    def summed(self) -> list[ClassMoments]:
        return [self.complete, *self.earlier]

    @property
    def is_wide(self) -> bool:
        return self.complete.scatter.storage.prefers_rows(self.n_rows, self.complete.n_features)

    def plan(self, incomplete: Source | None) -> Plan:
        correlated = not (self.is_wide or self.recipe.diagonal)
        n_slots = correlated * (1 if self.recipe.pooling == 1 else len(self.classes))
        counter = Counter(self.classes, self.complete.n_features, n_slots)
        parts: list[Census] = list(map(counter.of_moments, self.summed))
        if incomplete is not None:
            parts.append(incomplete.reduce(counter.of_incomplete_rows, counter.merge))
        census = counter.merge(parts)
        return Plan.of(ThinColumns.of(census.observed, correlated, self.recipe), census, self.earlier)

    def without_rows(self) -> tuple[ClassMoments, tuple[str, ...]]:
        """With no incomplete row at hand there is nothing to fill, and one step is the answer."""
        plan = self.plan(None)
        if self.is_wide:
            return self.finished(wide_moments(self.summed, None, plan, self.classes), plan), ()
        nothing = self.complete.without_rows()
        moments = maximise(plan, [*[nothing] * (plan.n_tiers - 1), self.complete], self.earlier)
        return self.finished(moments, plan), plan.notes(moments.names)

    def converge(
        self,
        moments: ClassMoments,
        plan: Plan,
        expect: Callable[[Iterate], list[ClassMoments]],
        stopping: Stopping,
    ) -> tuple[ClassMoments, bool]:
        observed = plan.thin.observed

        def step(current: Iterate) -> ClassMoments:
            *tiers, last = expect(current)
            stepped = maximise(plan, [*tiers, merge([self.complete, last])], self.earlier)
            return replace(stepped, observed=observed)

        recipe = self.recipe
        if recipe.shrinkage == "auto" and plan.has_thin_pairs:
            # It would take links that are shrunk already for weak ones, and go on until none was left.
            recipe = replace(recipe, shrinkage=0.0)
        return iterate(replace(moments, observed=observed), recipe, step, stopping)

    def finished(self, moments: ClassMoments, plan: Plan) -> ClassMoments:
        thin = plan.thin
        moments = replace(moments, observed=thin.observed)
        unseen = (thin.observed.counts == 0) & thin.has_values
        if thin.shared or self.is_wide or not unseen.any():
            return moments
        # A class that never has a column could lie anywhere among the others, so it gets their whole spread.
        between, _ = thin.variances
        return replace(
            moments, scatter=moments.scatter.plus_diagonals(unseen * np.outer(moments.counts, between))
        )
