"""Cases from groups: those that the user gave, or else the identifier that best explains the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.groups import group_names, locate_groups
from gausskit.messages import counted, listing
from gausskit.model.estimate import Basis
from gausskit.types import Indices, Labels
from gausskit.validation.cases import Cases
from gausskit.validation.likeness import likeness_within

LEAST_ASSUMED_GROUPS = 3
"""Two different values may be a flag, such as has_id."""


@dataclass(frozen=True)
class Grouping:
    """`names` gives each group's case. Any later cases are single rows that had no group."""

    column: Any
    names: Mapping[str, int]
    cases: Cases

    @classmethod
    def among(cls, batch: Batch) -> Grouping | None:
        """None if no groups were declared, and no identifier repeats."""
        if batch.groups is None:
            return None
        columns = batch.groups.columns
        if batch.groups.are_declared:
            (declared,) = (cls._of(*column) for column in columns.items())
            if not declared._can_judge(batch):
                raise ValueError(
                    "No class has rows in two groups, so the error on a new group cannot be judged. "
                    "A group is what will be new in use, such as a subject, and not the class itself."
                )
            return declared
        features = set(batch.schema.names or ())
        found = [cls._of(name, values) for name, values in columns.items() if name not in features]
        found = [each for each in found if each._repeats() and each._can_judge(batch)]
        if len(found) <= 1:
            return found[0] if found else None
        # A trial's number repeats too, but says less of its rows than the subject's does.
        return min(found, key=lambda each: each.measured_on(batch).effective_rows(batch.frequencies))

    @classmethod
    def _of(cls, column: Any, values: Labels) -> Grouping:
        names = {name: case for case, name in enumerate(group_names(values))}
        codes = locate_groups(values, names)
        codes[codes < 0] = len(names) + np.arange(np.count_nonzero(codes < 0))
        return cls(column, names, Cases(codes, np.ones(codes.max() + 1)))

    def _repeats(self) -> bool:
        return len(self.names) >= LEAST_ASSUMED_GROUPS and not self.cases.are_rows

    def _can_judge(self, batch: Batch) -> bool:
        return bool(self.cases.by_class(batch.codes).max() > 1)

    def measured_on(self, batch: Batch) -> Cases:
        """The cases, with the likeness of their rows."""
        return replace(self.cases, likeness=likeness_within(batch, self.cases))

    def basis(self, batch: Batch) -> Basis:
        assert batch.groups is not None
        caveats = []
        if n_ungrouped := len(self.cases.repeats) - len(self.names):
            caveats.append(f"Took each of {counted(n_ungrouped, 'row')} with no group for a case of its own.")
        if len(alone := batch.classes[np.flatnonzero(self.cases.by_class(batch.codes) == 1)]):
            caveats.append(
                f"All the rows of {listing('class', alone)} are in one group, so the error there is unknown."
            )
        return Basis("group", self.cases.count, self.column, not batch.groups.are_declared, tuple(caveats))

    def cases_of(self, batch: Batch) -> Indices:
        """For each row of any batch, its case here, or -1."""
        assert batch.groups is not None
        return locate_groups(batch.groups.columns[self.column], self.names)
