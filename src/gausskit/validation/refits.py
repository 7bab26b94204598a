"""Holding cases out of what has no closed form, by learning it again without them."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.rows import ArrayRows
from gausskit.data.sample import Sample
from gausskit.fitting.training import Training
from gausskit.linalg.blocks import BLOCK_CELLS, sums_by
from gausskit.linalg.threads import parallel_map
from gausskit.model.decision import Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.types import Floats, Indices
from gausskit.validation import budget
from gausskit.validation.cases import Cases
from gausskit.validation.dealing import deal
from gausskit.validation.panel import Panel
from gausskit.validation.unavailable import Unavailable, attempt

_THREADED_CELLS = BLOCK_CELLS
"""With fewer in the training rows, a mixture is mostly Python, and threads would only fight."""

_ROUNDING = 1e-9
"""Keeps a count that should be whole from being rounded up."""

type Work[Result] = Callable[[Training, Block], Result]


class Fold(NamedTuple):
    weights: Floats
    """What is left of each training row."""
    places: Indices
    """Which of the judged rows it holds out."""


@dataclass(frozen=True)
class Refits:
    """A fold takes at most about a fifth of any class, so long data, judged on few rows, needs only one."""

    training: Training
    folds: list[Fold]
    values: Floats
    """The rows that are judged."""

    @classmethod
    def of(cls, panel: Panel, rows: Indices, base: Discriminant, drawn: Sample | None = None) -> Refits:
        """To judge these `rows` of the panel. It learns from the panel, or from the longer sample `drawn`."""
        if drawn is None or len(drawn.codes) <= panel.sample.capacity:
            drawn = panel.sample
        batch = drawn.batch()
        cases = panel.cases.codes if drawn is panel.sample else panel.cases_among(drawn)
        training, places = Training.of(batch, base, panel.n_independent_among(drawn))

        first_places = np.full(len(panel.cases.repeats) + 1, len(places))
        np.minimum.at(first_places, cases, places)
        judged = panel.cases.codes[rows]
        # Numbered by their rows' values, cases fall in the same folds for any order of the rows.
        in_order = first_places[:-1].argsort(kind="stable").argsort()
        dealt = Cases.sharing(in_order[judged])
        dealt = replace(dealt, repeats=panel.cases.repeats[judged[dealt.firsts]])

        at_stake = batch.frequencies * np.isin(cases, judged)
        removed = at_stake / np.append(panel.cases.repeats, 1)[cases]
        # Even if each cell of a table of counts loses only one, the cells must go apart: were every class
        # to lose one there at once, the fit would know all that it did before.
        share = (sums_by(batch.codes, at_stake) / sums_by(batch.codes, batch.frequencies)).max()
        n_folds = max(math.ceil(budget.refits(len(training.weights)) * share - _ROUNDING), 1)
        of_row = deal(dealt, panel.sample.codes[rows], n_folds)[dealt.codes]
        of_case = np.full(len(first_places), -1)
        of_case[judged] = of_row

        def fold(number: int) -> Fold:
            left = batch.frequencies - removed * (of_case[cases] == number)
            return Fold(sums_by(places, left), np.flatnonzero(of_row == number))

        return cls(training, list(map(fold, range(of_row.max() + 1))), panel.sample.kept.rows.take(rows))

    def each[Result](self, work: Work[Result]) -> list[Result | None]:
        """What `work` makes of each fold's rows and the training without them. None if that has no model."""
        is_large = self.training.values.size >= _THREADED_CELLS
        return parallel_map(partial(self._run, work), self.folds, worthwhile=is_large)

    def each_beside[Result, Other](
        self, work: Work[Result], other: Callable[[], Other]
    ) -> tuple[list[Result | None], Other]:
        """`each`, and another job that keeps a spare core busy."""
        jobs: list[Any] = [other, *(partial(self._run, work, fold) for fold in self.folds)]
        beside, *found = parallel_map(operator.call, jobs)
        return found, beside

    def gathered(self, found: list[Evidence | None], n_settings: int, n_classes: int) -> Evidence:
        """The evidence on all the judged rows, from each fold's on its own."""
        log_likelihoods = np.zeros((n_settings, n_classes, len(self.values)))
        seen = np.zeros(len(self.values))
        for fold, own in zip(self.folds, found, strict=True):
            if own is not None:
                log_likelihoods[..., fold.places], seen[fold.places] = own
        return Evidence(log_likelihoods, seen)

    def evidence_and_strangeness(
        self, work: Work[tuple[Evidence, Floats]], n_settings: int, n_classes: int
    ) -> tuple[Evidence, Floats]:
        """Of all the judged rows, from `work` that gives both for one fold's."""
        by_fold = self.each(work)
        strangeness = np.full(len(self.values), np.nan)
        for fold, found in zip(self.folds, by_fold, strict=True):
            if found is not None:
                strangeness[fold.places] = found[1]
        return self.gathered([found and found[0] for found in by_fold], n_settings, n_classes), strangeness

    def _run[Result](self, work: Work[Result], fold: Fold) -> Result | None:
        training = self.training.reweighted(fold.weights)
        if training.batch.n_classes_present <= 1:
            return None
        rows = ArrayRows(self.values[fold.places])
        block = Block(rows.array, rows, slice(0, len(fold.places)), np.arange(rows.shape[1]))
        with np.errstate(all="ignore"):
            found = attempt(partial(work, training, block))
        return None if isinstance(found, Unavailable) else found
