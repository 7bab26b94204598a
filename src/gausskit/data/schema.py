"""Which columns a table has, and what each one holds."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from gausskit.types import Names


class Role(Enum):
    """What a column is to a model. Only numbers are used; the other roles say why a column is not."""

    NUMBER = auto()
    ROW_NUMBER = auto()
    IDENTIFIER = auto()
    TEXT = auto()
    EMPTY = auto()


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

    @classmethod
    def of_numbers(cls, names: Names, n_columns: int, owner: str = "the model") -> "Schema":
        return cls(names, (Role.NUMBER,) * n_columns, owner=owner)

    @property
    def n_columns(self) -> int:
        return len(self.roles)

    def having(self, role: Role) -> list[Any]:
        """The names of the columns that have this role or, for a plain array, their positions."""
        return [name for name, own in zip(self.names or range(self.n_columns), self.roles) if own is role]

    def require_width(self, n_columns: int) -> None:
        if n_columns != self.n_columns:
            raise ValueError(
                f"X has {n_columns} features, but {self.owner} is expecting {self.n_columns} "
                "features as input."
            )
