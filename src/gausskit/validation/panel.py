"""The rows that judge a model, and the cases that they are held out in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.data.sample import Sample
from gausskit.data.source import Source
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.model.class_moments import ClassMoments
from gausskit.model.estimate import Basis
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.types import Floats, Indices, Labels
from gausskit.validation import budget
from gausskit.validation.cases import Cases
from gausskit.validation.copies import DistinctRows, distinct_rows
from gausskit.validation.dealing import deal
from gausskit.validation.folds import Elsewhere, Folds, FoldsInMemory, FoldsOfASample
from gausskit.validation.grouping import Grouping
from gausskit.validation.near_copies import NearCopies
from gausskit.validation.patterns import fingerprints, with_classes
from gausskit.validation.runs import Runs

_LEAST_COPIES = 3
_LEAST_COPIED_SHARE = 0.05
"""A sample is taken to have copies outside it if it shows so many, and implies that this share are copies."""


@dataclass(frozen=True)
class Panel:
    """A sample of the features, in which identical rows of a class are joined unless there are groups."""

    sample: Sample
    cases: Cases
    basis: Basis
    source: Source | None
    """All the rows, if they can be read again."""
    cases_of: Callable[[Batch], Indices] | None = None
    """As in `Elsewhere`. None if each case is one row, which is left out in closed form."""
    stands_alone: bool = False
    """Whether the rows must be held out of a fit to themselves, as they cannot be from the fit to all."""

    @classmethod
    def of(cls, drawn: Sample, source: Source | None) -> Panel:
        grouping = Grouping.among(drawn.kept)
        if grouping is not None and not grouping.cases.are_rows:
            panel = cls(drawn, grouping.measured_on(drawn.kept), grouping.basis(drawn.kept), source)
            return panel._reaching(grouping.cases_of)

        sample, repeats, n_copies = distinct_rows(drawn)
        sampled_share = len(drawn.codes) / drawn.offered
        near = NearCopies.among(sample.kept, sampled_share)
        if near is not None and (sets := near.sets()) is not None:
            cases = Cases.sharing(sets)
            cases = replace(cases, repeats=np.where(np.bincount(cases.codes) > 1, 1, repeats[cases.firsts]))
            panel = cls(sample, cases, Basis("case", cases.count), source)
            return panel._reaching(partial(_near_a_row, near, cases))

        panel = cls._of_distinct(DistinctRows(sample, repeats, n_copies), source)
        are_many = n_copies >= max(_LEAST_COPIES, _LEAST_COPIED_SHARE * sampled_share * len(drawn.codes))
        if drawn.whole or not are_many:
            return panel
        return panel.in_folds()

    @classmethod
    def _of_distinct(cls, rows: DistinctRows, source: Source | None) -> Panel:
        cases = Cases(np.arange(len(rows.repeats)), rows.repeats)
        return cls(rows.sample, cases, Basis("case" if rows.n_copies else "row", cases.count), source)

    @classmethod
    def of_every_row(cls, batch: Batch, grouping: Grouping | None) -> Panel:
        """All that have weight. Without groups each is a case, copies or not."""
        rows = np.flatnonzero(batch.frequencies)
        sample = Sample.of(batch, len(rows))
        if grouping is None:
            return cls(sample, Cases.sharing(rows), Basis("row", len(rows)), batch)
        return cls(sample, grouping.cases.select(rows), grouping.basis(batch), batch, grouping.cases_of)

    def extended_to(self, everything: Sample) -> Panel:
        """The same kind of cases among all the rows. Near copies are sought only of the rows here."""
        batch = everything.kept
        if self.basis.unit == "group" and (grouping := Grouping.among(batch)) is not None:
            return Panel(everything, grouping.measured_on(batch), self.basis, batch, grouping.cases_of)
        if self.cases.are_rows:
            return self._of_distinct(distinct_rows(everything), batch)
        known = self.cases_among(everything)
        own = np.unique(_marks(everything), return_inverse=True)[1]
        cases = Cases.sharing(np.where(known < 0, -1 - own, known))
        return Panel(everything, cases, self.basis, batch, self.cases_of)

    def rows_for(self, drawn: Sample) -> Indices:
        """For each row that the panel was made from, the one here that stands for it and its copies."""
        if len(drawn.codes) == len(self.sample.codes):
            return np.arange(len(drawn.codes))
        return _equal_to_a_row(self.sample.classes, _marks(self.sample), drawn.kept)

    def _reaching(self, cases_of: Callable[[Batch], Indices]) -> Panel:
        panel = replace(self, cases_of=cases_of)
        return panel.alone() if self.source is None and not self.sample.whole else panel

    def in_folds(self) -> Panel:
        """The same cases, to be held out with any copies that are not in the sample."""
        if self.cases_of is not None:
            return self
        return self._reaching(partial(_equal_to_a_row, self.sample.classes, _marks(self.sample)))

    def through(self, features: FeatureMap) -> Panel:
        """The same cases of a panel of columns, as a model with these features sees them."""
        if features is IDENTITY:
            return self
        sample = self.sample.with_values(features(self.sample.values))
        return replace(self, sample=sample, source=self.source and self.source.map(features.apply))

    def alone(self, rows: Rows | None = None) -> Panel:
        """The sampled rows as if they were all the data, perhaps with other cells."""
        sample = self.sample.standing_alone()
        if rows is not None:
            sample = replace(sample, kept=sample.kept.with_rows(rows))
        return replace(self, sample=sample, source=None, stands_alone=True)

    def in_runs(self) -> Panel | None:
        """The rows in runs, if no groups were given and neighbouring cases are far more alike than chance."""
        # Where most rows coincide, the order of their first appearances says nothing of subjects.
        if self.basis.unit == "group" or self.cases.count > 2 * len(self.cases.repeats):
            return None
        firsts = self.cases.firsts
        if (runs := Runs.among(self.sample.select(firsts))) is None:
            return None
        of_case = runs.at(self.sample.positions[firsts], self.sample.codes[firsts])
        present = np.unique(of_case)
        source = self.source and self.source.numbered()
        panel = replace(self, cases=Cases.sharing(of_case[self.cases.codes]), source=source)
        return panel._reaching(partial(_in_a_run, runs, self.sample.classes, present))

    def cases_among(self, drawn: Sample) -> Indices:
        """For each row of a longer sample, its case in this one, or -1."""
        cases_of = self.in_folds().cases_of
        assert cases_of is not None
        cases = cases_of(drawn.kept)
        # A row that has no group is known only by its position.
        _, theirs, ours = np.intersect1d(drawn.positions, self.sample.positions, return_indices=True)
        cases[theirs] = self.cases.codes[ours]
        return cases

    @property
    def is_closed_form(self) -> bool:
        return self.cases_of is None

    @property
    def removed(self) -> Floats:
        return self.cases.removed(self.sample.weights)

    @cached_property
    def n_independent(self) -> float:
        """How many independent rows all the data is worth."""
        n_rows = len(self.cases.codes)
        if self.cases.are_rows:
            return self.cases.effective_rows(self.sample.weights) * self.sample.offered / n_rows
        # Unlike the number of cases, the chance that two rows share one is the same in a sample.
        sizes = np.bincount(self.cases.codes)
        sharing = sizes @ (sizes - 1) / max(n_rows * (n_rows - 1), 1)
        return float(1 / (self.cases.likeness * sharing + 1 / self.sample.offered))

    def n_independent_among(self, sample: Sample) -> float:
        """The same for any sample of the data. One with fewer rows still has about as many groups."""
        n_rows = len(sample.codes)
        if self.cases.are_rows:
            return self.n_independent * n_rows / sample.offered
        return min(self.n_independent, n_rows)

    def folds(self, moments: ClassMoments, recipe: Recipe, levels: LevelPlan | None, most: int) -> Folds:
        """The cases in at most so many folds, to be taken from the moments of all the rows."""
        of_case = deal(self.cases, self.sample.codes, budget.folds(moments.scatter, most))
        if self.sample.whole:
            return FoldsInMemory(moments, recipe, self.sample.kept, self.cases, of_case, levels=levels)
        assert self.source is not None and self.cases_of is not None
        elsewhere = Elsewhere(self.source, self.cases_of)
        return FoldsOfASample(
            moments, recipe, self.sample.kept, self.cases, of_case, elsewhere, levels=levels
        )


def _marks(sample: Sample) -> Indices:
    return with_classes(fingerprints(sample.kept), sample.codes)


def _equal_to_a_row(classes: Labels, marks: Indices, batch: Batch) -> Indices:
    wanted = with_classes(fingerprints(batch), batch.codes_among(classes))
    order = marks.argsort()
    rows = order.take(marks.searchsorted(wanted, sorter=order), mode="clip")
    return np.where(marks[rows] == wanted, rows, -1)


def _near_a_row(near: NearCopies, cases: Cases, batch: Batch) -> Indices:
    return np.append(cases.codes, -1)[near.originals(batch.rows, batch.codes_among(near.batch.classes))]


def _in_a_run(runs: Runs, classes: Labels, present: Indices, batch: Batch) -> Indices:
    positions = batch.rows.first_row + np.arange(len(batch.codes))
    return present.searchsorted(runs.at(positions, batch.codes_among(classes))).clip(max=len(present) - 1)
