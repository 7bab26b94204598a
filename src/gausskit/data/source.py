"""Where rows come from. Arrays, batches, files and clusters differ only in their `Source`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

if TYPE_CHECKING:
    from gausskit.data.batch import Batch

Summary = TypeVar("Summary")
Summarise: TypeAlias = Callable[["Batch"], Summary]
Merge: TypeAlias = Callable[[Sequence[Summary]], Summary]
Change: TypeAlias = Callable[["Batch"], "Batch"]


class Source(ABC):
    """Labelled rows that can be read again and again. A new kind of source needs only `reduce`."""

    @abstractmethod
    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        """Summarise every batch, and merge the summaries in the order of the rows."""

    def map(self, change: Change) -> "Source":
        """The source whose every batch is changed on the way."""
        return _Mapped(self, change)

    def numbered(self) -> "Source":
        """The same rows in batches that know where they start, as a sample needs. That may cost a pass."""
        return self

    @property
    def labels_are_text(self) -> bool:
        """Whether labels come as a file spells them, so that their type is yet to be decided."""
        return False

    @property
    def notes(self) -> list[str]:
        """What the user should know of how the rows were read."""
        return []


@dataclass(frozen=True)
class _Mapped(Source):
    source: Source
    change: Change

    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return self.source.reduce(partial(_after, self.change, summarise), merge)

    def numbered(self) -> Source:
        return self.source.numbered().map(self.change)

    @property
    def labels_are_text(self) -> bool:
        return self.source.labels_are_text

    @property
    def notes(self) -> list[str]:
        return self.source.notes


def _after(change: Change, summarise: Summarise[Summary], batch: "Batch") -> Summary:
    return summarise(change(batch))
