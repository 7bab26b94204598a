"""The columns of a table that are not numbers, as they were read and before they have roles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from gausskit.types import Floats, Indices


class Kind(Enum):
    """What a column's type, or the user, says that it holds."""

    NUMBERS = auto()
    TEXT = auto()
    CATEGORICAL = auto()
    DATES = auto()


@dataclass(frozen=True, eq=False)
class Coded:
    """Row i holds `spellings[codes[i]]`, or nothing where its code is -1.

    A column that plainly has too many values to be a category may have codes for its first rows alone.
    """

    codes: Indices
    spellings: Sequence[str]
    kind: Kind = Kind.TEXT
    order: tuple[str, ...] = ()
    """As in `Category`."""

    @classmethod
    def of_numbers(cls, values: Floats) -> Coded:
        distinct, codes = np.unique(values, return_inverse=True)
        return cls(np.where(np.isfinite(values), codes, -1), list(map(str, distinct)), Kind.NUMBERS)


class Texts(NamedTuple):
    columns: tuple[Any, ...]
    """The names of all the columns in order, the numbers included."""
    coded: Mapping[Any, Coded]
