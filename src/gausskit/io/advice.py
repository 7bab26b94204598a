"""What is said of how a table was read. The fact is worded here, and the remedy by whoever can offer one.

A caller from Python and a user of the commands have different means at hand, so each gets its own ending.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple


class Remedy(Enum):
    """The choice that would mend, or undo, what a message tells of."""

    ENCODING = auto()
    SEPARATOR = auto()
    DECIMAL_MARK = auto()
    HEADER_OR_NOT = auto()
    FIRST_ROW_AS_DATA = auto()
    FIRST_ROW_AS_NAMES = auto()
    SHEET = auto()
    COLUMNS = auto()
    EXCLUDE = auto()
    NUMBERS_AS_TEXT = auto()
    CELL = auto()
    CELL_AMONG_FEW = auto()
    TRANSPOSE = auto()
    ROW = auto()


_FROM_PYTHON = {
    Remedy.ENCODING: "; save it as UTF-8, or read it into a data frame first.",
    Remedy.SEPARATOR: ", read it into a data frame first, giving its separator.",
    Remedy.DECIMAL_MARK: "; read the file into a data frame first, giving its decimal mark.",
    Remedy.HEADER_OR_NOT: "; correct the row, or read the file into a data frame first.",
    Remedy.NUMBERS_AS_TEXT: ". Convert it to numbers, or give it a categorical type.",
    Remedy.TRANSPOSE: "; read the file into a data frame first, and transpose that.",
    Remedy.CELL: "; correct or empty the cell.",
    Remedy.CELL_AMONG_FEW: "; correct or empty the cell, or read the file into a data frame first.",
    Remedy.ROW: "; mend or delete it.",
}


class Message(NamedTuple):
    """A whole sentence or, with a `remedy`, one that lacks its ending."""

    fact: str
    remedy: Remedy | None = None

    def worded(self, endings: Mapping[Remedy, str]) -> str:
        return self.fact if self.remedy is None else self.fact + endings.get(self.remedy, ".")

    def after(self, prefix: str) -> Message:
        return self._replace(fact=prefix + self.fact)

    def __str__(self) -> str:
        return self.worded(_FROM_PYTHON)


class ReadError(ValueError):
    """A mistake in a file, and the messages that tell of it. It prints as they are worded for Python."""

    def __init__(self, *messages: Message) -> None:
        self.messages = messages
        super().__init__(self.worded(_FROM_PYTHON))

    def worded(self, endings: Mapping[Remedy, str]) -> str:
        return " ".join(message.worded(endings) for message in self.messages)

    def __reduce__(self) -> tuple[type[ReadError], tuple[Message, ...]]:
        """A worker on a cluster sends it back as a pickle."""
        return ReadError, self.messages
