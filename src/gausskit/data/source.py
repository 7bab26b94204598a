"""Where rows come from. Arrays, batches, files and clusters differ only in their `Source`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from gausskit.types import Labels

if TYPE_CHECKING:
    from gausskit.data.batch import Batch

Summary = TypeVar("Summary")
Summarise: TypeAlias = Callable[["Batch"], Summary]
Merge: TypeAlias = Callable[[Sequence[Summary]], Summary]
Change: TypeAlias = Callable[["Batch"], "Batch"]
Renaming: TypeAlias = Callable[[Labels], Labels]


class Source(ABC):
    """Labelled rows that can be read again and again. A new kind of source needs only `reduce`."""

    @abstractmethod
    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        """Summarise every batch, and merge the summaries in the order of the rows."""

    def map(self, change: Change) -> "Source":
        """The source whose every batch is changed on the way."""
        return _Mapped(self, change, self.labels_are_text)

    def typed(self, renaming: Renaming) -> "Source":
        """The source whose labels have their type at last."""
        return _Mapped(self, partial(_renamed, renaming), is_text=False)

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
class Chain(Source):
    """Several sources, one after another."""

    sources: Sequence[Source]

    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return merge([source.reduce(summarise, merge) for source in self.sources])


@dataclass(frozen=True)
class _Mapped(Source):
    source: Source
    change: Change
    is_text: bool

    def reduce(self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return self.source.reduce(partial(_after, self.change, summarise), merge)

    def numbered(self) -> Source:
        return replace(self, source=self.source.numbered())

    @property
    def labels_are_text(self) -> bool:
        return self.is_text

    @property
    def notes(self) -> list[str]:
        return self.source.notes


def _after(change: Change, summarise: Summarise[Summary], batch: "Batch") -> Summary:
    return summarise(change(batch))


def _renamed(renaming: Renaming, batch: "Batch") -> "Batch":
    return batch.relabelled(renaming(batch.classes))
