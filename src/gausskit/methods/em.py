"""Maximum likelihood with missing cells, by expectation-maximisation (Dempster, Laird and Rubin 1977).

The complete rows are summed once. Each step fills the others' gaps with conditional means under the
current model, adds the conditional covariances to their scatter, and merges the two sets of moments.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from gausskit.core.accumulate import accumulate
from gausskit.core.blocks import BLOCK_CELLS, slices, sums_by
from gausskit.core.covariance import Family
from gausskit.core.factor import Factor
from gausskit.core.gaps import find_gaps
from gausskit.core.labels import unite
from gausskit.core.messages import listing, name_columns
from gausskit.core.moments import ClassMoments, merge
from gausskit.core.recipe import Recipe
from gausskit.core.rows import ArrayRows, Batch, Source
from gausskit.core.scatter import Form, Scatter, is_wide
from gausskit.core.singular import Covariances, Space, regularise, screen
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats, Indices, Mask
from gausskit.methods.sample import Sample

_TOLERANCE = 1e-9
_MOST_STEPS = 2000
_MOST_READS = 30
_INCOMPLETE_SUPPORT = 0.1
"""The likelihood is unbounded unless the complete rows alone span the columns. EM still finds a sound
local maximum when incomplete rows abound, so each counts for this much of a row towards full rank."""


def expected_moments(
    complete: ClassMoments, incomplete: Sample, recipe: Recipe, source: Source | None
) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments of all rows at EM's fixed point, and notes on anything that had to be assumed.

    EM converges on the sample first. If that is not every incomplete row, it goes on by reading `source`.
    """
    batch = incomplete.batch()
    complete = complete.kept_for("diagonal") if recipe.diagonal else complete
    n_rows = complete.support.sum() + incomplete.offered
    wide = is_wide(complete.scatter.form, n_rows, complete.n_features)
    start, notes = _first_guess(complete, batch, wide)
    if wide:
        return start, (*notes, "With fewer rows than columns, missing cells were filled with class means.")

    def step_on(rows: Source, guess: "_Guess") -> ClassMoments:
        return merge([complete, rows.reduce(partial(_expectation, guess), merge)])

    # The E-step conditions on Gaussian maximum-likelihood classes, whatever is reported afterwards.
    recipe = Recipe(recipe.pooling, recipe.shrinkage, recipe.target, recipe.diagonal)
    moments, settled = _iterate(start, recipe, partial(step_on, batch), _TOLERANCE, _MOST_STEPS)
    if source is not None and not incomplete.whole:
        # Reading again is dear, so stop at a fiftieth of the standard error.
        limits = (_TOLERANCE, _MOST_STEPS) if isinstance(source, Batch) else (0.02 / n_rows**0.5, _MOST_READS)
        moments, settled = _iterate(moments, recipe, partial(step_on, source), *limits)
    if not settled:
        notes += ("So many cells are missing that EM stopped before it settled; the fit is approximate.",)
    return moments, notes


@dataclass(frozen=True)
class _Guess:
    """The model at one step. Only its `free` columns are random; the rest follow from them."""

    moments: ClassMoments
    space: Space
    covariances: Covariances
    recipe: Recipe

    @classmethod
    def of(cls, moments: ClassMoments, recipe: Recipe) -> "_Guess":
        space = screen(moments.kept_for(recipe.form), unbiased=False)
        return cls(moments, space, regularise(space, recipe), recipe)

    @cached_property
    def free(self) -> Indices:
        free = np.setdiff1d(self.space.kept, self.space.separating)
        return free if len(free) else self.space.kept

    @cached_property
    def factor(self) -> Factor:
        _, pooling, shrinkage, _ = self.covariances
        if len(self.free) == len(self.space.kept):
            return self.covariances.factor
        family = Family(self.moments.kept_for(self.recipe.form).select(self.free), unbiased=False)
        return family.factor(pooling, shrinkage, self.recipe.target)

    @cached_property
    def dependent(self) -> tuple[Indices, Floats]:
        """The columns that vary but are not free, and their regression on the free ones."""
        scatter = self.moments.scatter
        columns = np.setdiff1d(
            np.flatnonzero(scatter.diagonals.any(axis=0)), [*self.free, *self.space.constant]
        )
        if len(columns) == 0 or scatter.form == "diagonal":
            return columns[:0], np.zeros((len(self.free), 0))
        return columns, scatter.regression(self.free, columns)


def _iterate(
    moments: ClassMoments, recipe: Recipe, step: Callable[[_Guess], ClassMoments], tolerance: float, most: int
) -> tuple[ClassMoments, bool]:
    guess = _Guess.of(moments, recipe)
    for _ in range(most):
        stepped = step(guess)
        following = _Guess.of(stepped, recipe)
        same_columns = np.array_equal(following.space.kept, guess.space.kept)
        blended = guess.covariances.pooling > recipe.pooling
        if same_columns and len(blended) > 1 and blended.any():
            # A singular class looks sound once its gaps are filled from the blend: keep it marked.
            rank = 1 if recipe.diagonal else len(guess.free)
            stepped = replace(
                stepped, support=np.where(blended, np.minimum(stepped.support, rank), stepped.support)
            )
            following = _Guess.of(stepped, recipe)
        if same_columns and _has_settled(guess, following, tolerance):
            return stepped, True
        guess = following
    return guess.moments, False


def _has_settled(before: _Guess, after: _Guess, tolerance: float) -> bool:
    old, new = before.space.family, after.space.family
    spread, pooling = np.sqrt(new.variances), after.covariances.pooling
    change = new.blend(new.moments.scatter, pooling) - old.blend(old.moments.scatter, pooling)
    change = change / (spread**2 if change.ndim == 2 else np.outer(spread, spread))
    # Far from zero, a mean cannot move by less than its last digit.
    last_digits = np.spacing(np.abs(new.moments.means))
    drift = (np.abs(new.moments.means - old.moments.means) - 4 * last_digits) / spread
    rounding = (last_digits / spread).max()
    # A direction on its way to zero variance shows only in the determinant.
    collapse = np.abs(after.covariances.factor.log_det - before.covariances.factor.log_det).max()
    return bool(max(np.abs(change).max() - rounding, drift.max()) < tolerance and collapse < 1e-2)


def _first_guess(complete: ClassMoments, batch: Batch, wide: bool) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments with each gap at its class's mean or, if the class has no value there, at everyone's."""
    values = batch.rows.view(slice(None))
    missing = np.isnan(values)
    classes, (of_complete, of_batch) = unite([complete.classes, batch.classes])
    codes, means = of_batch[batch.codes], np.full((len(classes), values.shape[1]), np.nan)
    means[of_complete] = complete.means
    for k in of_batch:
        means[k] = observed_mean(np.vstack([values[codes == k], means[k]]))
    unseen = np.isnan(means)
    empty, everyone = unseen.all(axis=0), observed_mean(means)
    filled = np.where(missing, np.where(unseen, np.nan_to_num(everyone), means)[codes], values)
    guess = merge([complete, _moments_of(filled, values, batch, missing[:, ~empty], complete.scatter.form)])
    if wide:  # no step follows to give the filled cells their spread, so the others make up for it
        degrees = guess.counts.sum() * (1 - len(classes) / guess.sizes.sum())
        boost = (
            np.sqrt(degrees / np.maximum(degrees - batch.frequencies @ missing, degrees / 10))
            if degrees > 0
            else 1
        )
        guess = replace(guess, scatter=guess.scatter.stretched(boost))
    else:
        guess = replace(guess, scatter=guess.scatter.stored_as(guess.scatter.form))
    unseen &= ~empty
    if wide or not unseen.any():
        return guess, ()
    between = np.nan_to_num(observed_mean((means - everyone) ** 2))
    spread = guess.scatter.diagonals.sum(axis=0) / guess.counts.sum() + between
    widened = guess.scatter.plus_diagonals(unseen * np.outer(guess.counts, spread))
    note = (
        f"There is no value of {name_columns(guess.names, np.flatnonzero(unseen.any(axis=0)))} in "
        f"{listing('class', classes[unseen.any(axis=1)])}, so the other classes' average stands in."
    )
    return replace(guess, scatter=widened), (note,)


def observed_mean(values: Floats) -> Floats:
    """Column means that skip NaN, and are exact for a constant column."""
    least = np.fmin.reduce(values)
    return least + np.nansum(values - least, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _moments_of(filled: Floats, observed: Floats, like: Batch, missing: Mask, form: Form) -> ClassMoments:
    """The moments of filled rows, with the support and column ranges of what was really observed."""
    moments, _ = accumulate(replace(like, rows=ArrayRows(filled, like.rows.names)), form)
    worth = np.where(missing.any(axis=1), _INCOMPLETE_SUPPORT, 1)
    support = sums_by(like.codes, worth * np.maximum(like.frequencies, 1))
    low, high = np.fmin.reduce(observed, initial=np.inf), np.fmax.reduce(observed, initial=-np.inf)
    return replace(moments, support=support[support > 0], low=low, high=high)


def _expectation(guess: _Guess, batch: Batch) -> ClassMoments:
    """The expected moments of the batch's incomplete rows."""
    n_rows, n_features = batch.rows.shape
    nothing = ClassMoments.empty(batch.classes, guess.moments.scatter.form, n_features, batch.rows.names)

    def add(moments: ClassMoments, span: slice) -> ClassMoments:
        wanted = np.isnan(batch.rows.view(span)).any(axis=1)
        if batch.weights is not None:
            wanted &= batch.weights[span] > 0
        if not wanted.any():
            return moments
        return merge([moments, _expect_block(guess, batch.take(span.start + np.flatnonzero(wanted)))])

    spans = slices(n_rows, max(4 * BLOCK_CELLS // n_features, 2 * n_features))
    lanes = [spans[lane] for lane in slices(len(spans), -(-len(spans) // 8))]
    return merge(parallel_map(lambda lane: reduce(add, lane, nothing), lanes))


def _expect_block(guess: _Guess, batch: Batch) -> ClassMoments:
    values, free, form = batch.rows.view(slice(None)), guess.free, guess.moments.scatter.form
    codes = guess.moments.classes.searchsorted(batch.classes)[batch.codes]
    weights = batch.frequencies
    means = guess.moments.means[codes]
    z = (values - means)[:, free]
    missing = np.isnan(z)
    z[missing] = 0

    groups = [slice(None)] if form == "pooled" else [np.flatnonzero(codes == k) for k in np.unique(codes)]
    doubts = []
    for rows in groups:
        part, gaps = z[rows], list(find_gaps(missing[rows]))
        _, spreads = guess.factor.fill(part, gaps, guess.factor.slot(codes[rows][0]))
        z[rows] = part
        doubt = np.zeros(len(free) if form == "diagonal" else len(free) ** 2)
        for (members, columns), spread in zip(gaps, spreads):
            cells = columns if form == "diagonal" else columns[:, :, None] * len(free) + columns[:, None, :]
            weighted = spread.T * weights[rows][members].sum(axis=1)
            doubt += np.bincount(cells.ravel(), weighted.T.ravel(), len(doubt))
        doubts.append(doubt)

    dependent, slopes = guess.dependent
    means[:, free] += z
    filled = np.where(np.isnan(values), means, values)
    filled[:, dependent] = means[:, dependent] + z @ slopes
    moments = _moments_of(filled, values, batch, missing, form)
    scatter = moments.scatter.stored_as(form).values.copy()
    if form == "diagonal":
        scatter[:, free] += doubts
    else:
        extra = np.reshape(doubts, (-1, len(free), len(free)))
        extra = np.concatenate([extra, extra @ slopes], axis=2)
        columns = np.concatenate([free, dependent])
        scatter[:, columns[:, None], columns] += np.concatenate([extra, slopes.T @ extra], axis=1)
    return replace(moments, scatter=Scatter(form, len(moments.classes), scatter))
