"""Which columns a table has, and what each one holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from gausskit.messages import distinct, word_list
from gausskit.types import Names


class Role(Enum):
    """What a column is to a model. Only numbers are used; the other roles say why a column is not."""

    NUMBER = "numbers"
    ROW_NUMBER = "row numbers"
    IDENTIFIER = "identifiers"
    TEXT = "text, not numbers"
    EMPTY = "no values"

    def note(self, names: Sequence[str]) -> str:
        """Why these columns are not used. It lacks its full stop, so that a remedy can follow."""
        return f"Left out {word_list(names)}: {self.value}"


@dataclass(frozen=True)
class Schema:
    """The name and role of each column, other than those of the labels and weights."""

    names: Names
    roles: tuple[Role, ...]
    target: str | None = None
    """The name of the column of labels, if they came from one."""
    weights: str | None = None
    """The same for the weights."""
    owner: str = "the model"
    """What errors call the thing that expects these columns."""
    unfilled: tuple[str, ...] = ()
    """A file's columns that were left out for having no values. They join the others when they get some."""

    @classmethod
    def of_numbers(cls, names: Names, n_columns: int, owner: str = "the model") -> "Schema":
        return cls(names, (Role.NUMBER,) * n_columns, owner=owner)

    @property
    def n_columns(self) -> int:
        return len(self.roles)

    def having(self, role: Role) -> list[Any]:
        """The names of the columns that have this role or, for a plain array, their positions."""
        return [
            name
            for name, own in zip(self.names or range(self.n_columns), self.roles, strict=True)
            if own is role
        ]

    def widened(self, names: tuple[str, ...]) -> "Schema":
        """The schema once these `unfilled` columns have numbers."""
        return replace(
            self,
            names=(*(self.names or ()), *names),
            roles=(*self.roles, *[Role.NUMBER] * len(names)),
            unfilled=tuple(name for name in self.unfilled if name not in names),
        )

    def renewed(self, notes: tuple[str, ...], before: "Schema") -> tuple[str, ...]:
        """The notes, where one on the columns that were unfilled `before` names only those that still are."""
        if self.unfilled == before.unfilled:
            return notes
        lapsed = f"{Role.EMPTY.note(before.unfilled)}."
        current = [f"{Role.EMPTY.note(self.unfilled)}."] if self.unfilled else []
        return distinct((note for note in notes if note != lapsed), current)

    def require_width(self, n_columns: int) -> None:
        if n_columns != self.n_columns:
            raise ValueError(
                f"X has {n_columns} features, but {self.owner} is expecting {self.n_columns} "
                "features as input."
            )
