"""Sources whose batches come one after another, and can be read as often as a fit needs."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from gausskit.data.batch import Batch
from gausskit.data.source import Merge, Summarise
from gausskit.io.columns.selection import Selection, Table
from gausskit.io.columns.survey import HEAD_ROWS
from gausskit.io.memory import read_batch

NO_ROWS = "There are no rows of data, or none with a label."

_CELLS_IN_A_CHUNK = 2**21
"""16 MB: enough work for every core, and small beside the memory of the libraries themselves."""


class Stream(Table):
    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """The rows in order, from the start."""

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        found = self.summaries(summarise, merge)
        if not found:
            raise ValueError(NO_ROWS)
        return found[0]

    def summaries[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> list[Summary]:
        """The one merged summary, or none if there are no batches."""
        held: list[Summary] = []
        for batch in self.batches():
            held = [merge([*held, summarise(batch)])]
        return held


@dataclass(frozen=True)
class LazyFrameSource(Stream):
    """A polars LazyFrame; `y`, `weights` and any `groups` name its columns."""

    frame: Any
    y: str | None
    weights: str | None
    groups: Any
    selection: Selection

    def selecting(self, selection: Selection) -> LazyFrameSource:
        return replace(self, selection=selection)

    def glance[Summary](self, summarise: Summarise[Summary]) -> Summary:
        return summarise(self._read(self.frame.head(HEAD_ROWS).collect()))

    def batches(self) -> Iterator[Batch]:
        size = max(1, _CELLS_IN_A_CHUNK // len(self.frame.collect_schema()))
        first_row = 0
        for part in self.frame.collect_batches(chunk_size=size):
            yield self._read(part, first_row)
            first_row += len(part)
        if first_row == 0:
            yield self._read(self.frame.clear().collect())

    def _read(self, part: Any, first_row: int = 0) -> Batch:
        return read_batch(part, self.y, self.weights, self.selection, first_row, self.groups)
