"""Batches that come one by one get the roles that one table of them all would.

A first batch of a few rows cannot tell a category from a column of names. So the first rows are kept as they
were read, and are learnt again whenever later ones change a role.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import MOST_LEVELS
from gausskit.data.sample import SAMPLE_CELLS
from gausskit.io.columns.roles import Roles
from gausskit.io.columns.selection import Selection
from gausskit.io.columns.survey import merge_surveys

_MOST_ROWS = 2 * MOST_LEVELS
"""From here on, text is mostly distinct only if it has more values than a category may."""


@dataclass(frozen=True)
class Probation:
    roles: Roles
    batches: tuple[Batch, ...]
    n_rows: int

    @classmethod
    def of(cls, roles: Roles, batch: Batch) -> Probation:
        return cls(roles, (batch,), len(batch.codes))

    @property
    def selection(self) -> Selection:
        """A column that has had no value may yet turn out to hold numbers, or text."""
        selection = self.roles.selection
        empty = {name for name, profile in self.roles.survey.profiles.items() if not profile.counts}
        coded = {name: category for name, category in selection.coded.items() if name not in empty}
        return selection._replace(coded=coded, by_type=empty)

    def can_take(self, columns: Sequence[Any] | None) -> bool:
        """It ends if the user has dropped a column that was left out."""
        return set(self.selection.names or ()) <= set(columns or ())

    def after(self, batch: Batch) -> Probation:
        added = self.roles.choices.survey(batch)
        roles = self.roles.revised(merge_surveys([self.roles.survey, added]))
        return Probation(roles, (*self.batches, batch), self.n_rows + len(batch.codes))

    def continued(self) -> Probation | None:
        """Itself with a copy of its last batch, which the user may change; or None once it is over."""
        n_cells = self.n_rows * len(self.roles.survey.columns)
        if not self.roles.doubtful or self.n_rows >= _MOST_ROWS or n_cells >= SAMPLE_CELLS:
            return None
        *earlier, last = self.batches
        copy = last.take(np.arange(len(last.codes)))
        if last.texts is not None:
            coded = {name: replace(each, codes=each.codes.copy()) for name, each in last.texts.coded.items()}
            copy = replace(copy, texts=last.texts._replace(coded=coded))
        return replace(self, batches=(*earlier, copy))
