"""The rows that a robust fit set aside."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.messages import counted, word_list
from gausskit.types import Indices

_MOST_KEPT = 1_000_000
"""Positions, which take 8 MB. Memory must not grow with the length of the data."""

_MOST_NAMED = 20
"""In a sentence."""


@dataclass(frozen=True, eq=False)
class Outliers:
    count: int
    rows: Indices | None
    """Where the first of them were in the data. None for a merged model, which had no one table."""

    @classmethod
    def at(cls, rows: Indices) -> Outliers:
        return cls(len(rows), rows[:_MOST_KEPT])

    @classmethod
    def total(cls, parts: Sequence[Outliers]) -> Outliers:
        """Of the parts of one table, in order."""
        rows = np.concatenate([part.rows for part in parts if part.rows is not None])
        return cls(sum(part.count for part in parts), rows[:_MOST_KEPT])

    def in_words(self) -> str:
        """For the commands, whose users count rows from 1."""
        said = f"The robust fit set aside {counted(self.count, 'row')}"
        if self.rows is None or self.count == 0:
            return f"{said}."
        first = word_list((self.rows[:_MOST_NAMED] + 1).tolist(), str, _MOST_NAMED)
        return (
            f"{said}, {'beginning with' if self.count > _MOST_NAMED else 'namely'} {first} (counting from 1)."
        )

    def positions(self) -> Indices:
        if self.rows is None:
            raise AttributeError(
                "A merged model does not know where its outliers were. Ask each of its parts."
            )
        return self.rows.copy()
