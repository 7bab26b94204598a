"""Holding out cases of several rows: the moments of all the rows, less those of one fold at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.source import Source
from gausskit.fitting.tally import tally_of
from gausskit.linalg.blocks import BLOCK_CELLS
from gausskit.linalg.threads import parallel_map
from gausskit.model.class_moments import ClassMoments
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.model.subtraction import Portion, without
from gausskit.types import Floats, Indices
from gausskit.validation.cases import Cases
from gausskit.validation.summing import Summing

_LEAST_REMAINDER = 1e-3
"""If a fold holds all but this share of a variance, subtraction loses digits, so the rest is refitted."""

_THREADED_CELLS = BLOCK_CELLS // 4
"""In a fold's rows and scatter together. With fewer, the work is mostly Python, and threads would fight."""


class Elsewhere(NamedTuple):
    """All the rows, where a sample has only part of each case."""

    source: Source
    cases_of: Callable[[Batch], Indices]
    """For each row of any batch, its case in the sample, or -1."""


@dataclass(frozen=True)
class Folds(ABC):
    """The rows of `batch` are among those behind `moments`, whose gaps were filled under the `recipe`."""

    moments: ClassMoments
    recipe: Recipe
    batch: Batch
    cases: Cases
    of_case: Indices
    """The fold of each case, or -1 for one that is never held out."""
    levels: LevelPlan | None = field(default=None, kw_only=True)
    """Those of all the rows, if filled cells would hide which of them a class lacks."""

    @cached_property
    def members(self) -> list[Indices]:
        """The rows of each fold, in the order of their classes."""
        return _by_fold(self.of_case[self.cases.codes], self.batch.codes, int(self.of_case.max()) + 1)

    def each[Result](self, work: Callable[[ClassMoments, Indices], Result]) -> list[Result]:
        """What `work` makes of each fold's rows, and of the moments without them."""
        if self.moments.scatter.is_wide:
            # It is rows, which can be left out but not subtracted. Each fit is as large as the data.
            return [work(self._refitted(fold), rows) for fold, rows in enumerate(self.members)]
        self._prepare()
        cells = self.moments.scatter.values.size + len(self.members[0]) * self.moments.n_features

        def one(fold: int) -> Result:
            return work(self._without(fold), self.members[fold])

        return parallel_map(one, range(len(self.members)), worthwhile=cells > _THREADED_CELLS)

    def levels_of(self, rest: ClassMoments, recipe: Recipe | None = None) -> LevelPlan | None:
        if self.levels is None:
            return LevelPlan.of(rest, recipe) if len(rest.classes) else None
        return replace(
            self.levels, padding=self.levels.padding[self.moments.classes.searchsorted(rest.classes)]
        )

    @abstractmethod
    def _prepare(self) -> None:
        """Make what all the folds share, before their threads would race to."""

    @abstractmethod
    def _without(self, fold: int) -> ClassMoments: ...

    @abstractmethod
    def _others(self, fold: int) -> Source:
        """All the rows, with no weight in those of the fold."""

    def _refitted(self, fold: int) -> ClassMoments:
        others = self._others(fold)
        try:
            return tally_of(others, self.moments.scatter.storage).settle(self.recipe, others)[0]
        except ValueError:  # EM found no spread to go on
            return self.moments.without_rows()

    @cached_property
    def _summing(self) -> Summing:
        return Summing(self.moments, self.recipe)


class FoldsInMemory(Folds):
    """The batch has every row."""

    def _prepare(self) -> None:
        _ = self._ranges

    def _without(self, fold: int) -> ClassMoments:
        rest = without(self.moments, self._summing.portion(self.batch, self.members[fold], self._removed))
        before = self.moments.scatter.diagonals
        after = rest.scatter.diagonals
        if len(after) < len(before):
            before = before[self.moments.classes.searchsorted(rest.classes)]
        if (after < _LEAST_REMAINDER * before).any() and not self.moments.had_gaps:
            return self._refitted(fold)
        return replace(rest, low=self._ranges[0][fold], high=self._ranges[1][fold])

    def _others(self, fold: int) -> Source:
        is_out = self.of_case[self.cases.codes] == fold
        return replace(self.batch, weights=self.batch.frequencies - self._removed * is_out)

    @cached_property
    def _removed(self) -> Floats:
        return self.cases.removed(self.batch.frequencies)

    @cached_property
    def _ranges(self) -> tuple[Floats, Floats]:
        """The least and greatest value of each column without each fold."""
        weights = self.batch.frequencies
        staying = np.flatnonzero((weights > self._removed) | (self.of_case[self.cases.codes] < 0))
        lows = []
        highs = []
        for rows in *self.members, staying:
            values = self.batch.rows.take(rows[weights[rows] > 0])
            lows.append(np.fmin.reduce(values, initial=np.inf))
            highs.append(np.fmax.reduce(values, initial=-np.inf))
        return _least_of_the_others(np.array(lows)), -_least_of_the_others(-np.array(highs))


class RefittedFolds(FoldsInMemory):
    """Each fit starts afresh, which alone is exact where cells are missing."""

    def _prepare(self) -> None:
        pass

    def _without(self, fold: int) -> ClassMoments:
        return self._refitted(fold)


@dataclass(frozen=True)
class FoldsOfASample(Folds):
    """One more pass sums each fold's rows, so that a sampled row is held out with the whole of its case."""

    elsewhere: Elsewhere

    def _prepare(self) -> None:
        _ = self._portions

    def _without(self, fold: int) -> ClassMoments:
        return without(self.moments, self._portions[fold])

    def _others(self, fold: int) -> Source:
        return self.elsewhere.source.map(partial(self._placing.without, fold))

    @cached_property
    def _placing(self) -> _Placing:
        return _Placing(
            self.elsewhere.cases_of, np.append(self.of_case, -1), np.append(self.cases.repeats, 1)
        )

    @cached_property
    def _portions(self) -> list[Portion]:
        summarise = partial(_portions_of, self._summing, self._placing, len(self.members))
        return self.elsewhere.source.reduce(summarise, _added)


@dataclass(frozen=True)
class _Placing:
    """The arrays have an entry for each case, and a last one for the rows that are in none."""

    cases_of: Callable[[Batch], Indices]
    folds: Indices
    repeats: Floats

    def of(self, batch: Batch) -> tuple[Indices, Floats]:
        """Each row's fold, and how much of it goes with that."""
        cases = self.cases_of(batch)
        return self.folds[cases], batch.frequencies / self.repeats[cases]

    def without(self, fold: int, batch: Batch) -> Batch:
        folds, removed = self.of(batch)
        return replace(batch, weights=batch.frequencies - removed * (folds == fold))


def _portions_of(summing: Summing, placing: _Placing, n_folds: int, batch: Batch) -> list[Portion]:
    folds, removed = placing.of(batch)
    portion = partial(summing.portion, batch, removed=removed)
    is_large = len(folds) * batch.rows.shape[1] > n_folds * _THREADED_CELLS
    return parallel_map(portion, _by_fold(folds, batch.codes, n_folds), worthwhile=is_large)


def _added(parts: Sequence[list[Portion]]) -> list[Portion]:
    return [reduce(add, portions) for portions in zip(*parts, strict=True)]


def _by_fold(folds: Indices, class_codes: Indices, n_folds: int) -> list[Indices]:
    """Rows whose fold is -1 are in none."""
    order = np.lexsort((class_codes, folds.astype(np.min_scalar_type(-n_folds))))
    borders = folds[order].searchsorted(np.arange(n_folds + 1))
    return [order[start:stop] for start, stop in pairwise(borders)]


def _least_of_the_others(values: Floats) -> Floats:
    """Row i has the least of every row but i."""
    none = np.full_like(values[:1], np.inf)
    above = np.minimum.accumulate(np.concatenate([none, values[:-1]]))
    below = np.minimum.accumulate(np.concatenate([none, values[:0:-1]]))[::-1]
    return np.minimum(above, below)
