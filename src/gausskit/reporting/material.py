"""All that a report is written from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gausskit.io.identifiers import RowNaming
from gausskit.stats.analysis import Analysis
from gausskit.stats.performance import Performance


class TestSet(NamedTuple):
    performance: Performance
    notes: Sequence[str]


@dataclass(frozen=True)
class Material:
    analysis: Analysis
    target: str | None
    reading_notes: Sequence[str]
    naming: RowNaming | None = None
    test: TestSet | None = None

    @property
    def omissions(self) -> list[str]:
        """The notes on columns and rows that were left out, all of which say so in those words."""
        return [note for note in self.reading_notes if "Left out " in note]
