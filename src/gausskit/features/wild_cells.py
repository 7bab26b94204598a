"""What was taken for missing, for lying wildly outside its column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gausskit.data.categories import Lineage
from gausskit.messages import listing, word_list
from gausskit.types import Floats

_MOST_NAMED = 6
"""Values or ranges. They show what went wrong, and more would bury that."""


@dataclass(frozen=True, eq=False)
class WildCells:
    """The least and the greatest wild value below each column and above it, as (2, d). NaN where none was."""

    least: Floats
    greatest: Floats

    @classmethod
    def none(cls, n_features: int) -> WildCells:
        return cls(*np.full((2, 2, n_features), np.nan))

    @classmethod
    def total(cls, parts: Sequence[WildCells]) -> WildCells:
        """A cell may be in several parts."""
        return cls(np.fmin.reduce([p.least for p in parts]), np.fmax.reduce([p.greatest for p in parts]))

    def __bool__(self) -> bool:
        return not np.isnan(self.least).all()

    def following(self, lineage: Lineage) -> WildCells:
        least, greatest = (ends[:, lineage.sources] for ends in (self.least, self.greatest))
        return WildCells(*np.where(lineage.is_same, [least, greatest], np.nan))

    def notes(self, columns: Sequence[Any]) -> tuple[str, ...]:
        """One for all, or none."""
        places: dict[str, list[Any]] = {}
        for j, side in np.argwhere(~np.isnan(self.least.T)).tolist():
            ends = dict.fromkeys(f"{value[side, j]:.10g}" for value in (self.least, self.greatest))
            places.setdefault(" to ".join(ends), []).append(columns[j])
        if not places:
            return ()
        named = word_list(
            places, lambda values: f"{values} in {listing('column', places[values])}", _MOST_NAMED
        )
        return (f"Values that lie wildly outside their columns were taken for missing cells: {named}.",)
