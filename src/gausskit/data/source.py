"""Where rows come from. Arrays, batches, files and clusters differ only in their `Source`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from gausskit.types import Labels

if TYPE_CHECKING:
    from gausskit.data.batch import Batch

type Summarise[Summary] = Callable[[Batch], Summary]
type Merge[Summary] = Callable[[Sequence[Summary]], Summary]
type Change = Callable[[Batch], Batch]
type Renaming = Callable[[Labels], Labels]


class Source(ABC):
    """Labelled rows that can be read again and again. A new kind of source needs only `reduce`."""

    @abstractmethod
    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        """Summarise every batch, and merge the summaries in the order of the rows."""

    def map(self, change: Change) -> Source:
        """The source whose every batch is changed on the way."""
        return _Mapped(self, change, self.labels_are_text)

    def typed(self, renaming: Renaming) -> Source:
        """The source whose labels have their type at last."""
        return _Mapped(self, partial(_renamed, renaming), is_text=False)

    def numbered(self) -> Source:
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

    @property
    def categories(self) -> list[Any]:
        """The columns that were read as categories, once the rows have been read through."""
        return []


@dataclass(frozen=True)
class Chain(Source):
    """Several sources, one after another."""

    sources: Sequence[Source]

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return merge([source.reduce(summarise, merge) for source in self.sources])


@dataclass(frozen=True)
class Wrapper(Source):
    """Another source's rows, of which it says all that the other does. Only its `reduce` is its own."""

    source: Source

    def numbered(self) -> Source:
        return replace(self, source=self.source.numbered())

    @property
    def labels_are_text(self) -> bool:
        return self.source.labels_are_text

    @property
    def notes(self) -> list[str]:
        return self.source.notes

    @property
    def categories(self) -> list[Any]:
        return self.source.categories


@dataclass(frozen=True)
class _Mapped(Wrapper):
    change: Change
    is_text: bool

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return self.source.reduce(partial(_after, self.change, summarise), merge)

    @property
    def labels_are_text(self) -> bool:
        return self.is_text


def chained[Summary](lists: Sequence[list[Summary]]) -> list[Summary]:
    """The merge of summaries that are lists."""
    return [item for each in lists for item in each]


def reduce_both[Summary, Other](
    source: Source,
    first: tuple[Summarise[Summary], Merge[Summary]],
    second: tuple[Summarise[Other], Merge[Other]],
) -> tuple[Summary, Other]:
    """Two summaries, each with its merge, from one pass."""
    summarise, merge = zip(first, second, strict=True)
    return source.reduce(partial(_each_of, summarise), partial(_each_merged, merge))


def _each_of(summaries: Any, batch: Batch) -> Any:
    return tuple(summarise(batch) for summarise in summaries)


def _each_merged(merges: Any, parts: Sequence[Any]) -> Any:
    return tuple(merge(own) for merge, own in zip(merges, zip(*parts, strict=True), strict=True))


def _after[Summary](change: Change, summarise: Summarise[Summary], batch: Batch) -> Summary:
    return summarise(change(batch))


def _renamed(renaming: Renaming, batch: Batch) -> Batch:
    return batch.relabelled(renaming(batch.classes))
