"""What is asked of a table, and how a table answers, before its columns are features."""

from abc import abstractmethod
from collections.abc import Collection, Container, Mapping
from typing import Any, NamedTuple

from gausskit.data.categories import Category
from gausskit.data.schema import Schema
from gausskit.data.source import Source, Summarise
from gausskit.io.advice import Message
from gausskit.types import Names

NO_COLUMNS = Message("X has no columns to use.")


class Selection(NamedTuple):
    """The columns to read, or None for all. Those that are not `coded` must hold numbers."""

    names: Names = None
    coded: Mapping[Any, Category] = {}
    """Each with the levels that are known of it already."""
    by_type: Container[Any] = ()
    """Other columns that are coded too, if their type is not a number's."""
    unchecked: Collection[Any] = ()
    """Numbers that are only looked at, so that a word among them is no error."""

    @classmethod
    def of(cls, schema: Schema) -> Selection:
        return cls(schema.names, schema.categories)


class _AnyName:
    def __contains__(self, name: object) -> bool:
        return True


EVERYTHING = Selection(by_type=_AnyName())


class Table(Source):
    """A source whose batches have the numbers of its selection as `rows`, and the rest as `texts`."""

    @abstractmethod
    def glance[Summary](self, summarise: Summarise[Summary]) -> Summary:
        """Summarise the first rows alone."""

    @abstractmethod
    def selecting(self, selection: Selection) -> Table: ...

    @property
    def numbers_only(self) -> Names:
        """The selected columns, if all are known to hold numbers without a look at the rows."""
        return None

    def numbered(self) -> Table:
        return self

    def why_unusable(self, reasons: list[Message]) -> list[Message]:
        """All that is to be said when every column was left out, for these reasons."""
        return [NO_COLUMNS, *reasons]
