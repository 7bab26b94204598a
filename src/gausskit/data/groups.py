"""What says which rows came from one subject. The values stay as they were read until they are needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.categories import tidied
from gausskit.data.labels import factorise
from gausskit.messages import plain
from gausskit.types import Indices, Labels


@dataclass(frozen=True)
class Groups:
    """Rows that share a value, in any batch, are not independent."""

    columns: Mapping[Any, Labels]
    """A value for each row, under its column's name, or under None if it came from no column."""
    are_declared: bool
    """Whether the user gave the one column. Otherwise these are identifiers, which may not even repeat."""

    def take(self, index: Indices) -> Groups:
        return replace(self, columns={name: values[index] for name, values in self.columns.items()})


def require_all_or_none(parts: Sequence[Groups | None]) -> None:
    if len({part is not None and part.are_declared for part in parts}) > 1:
        raise ValueError("Some batches have groups and others do not. Give groups for all the rows, or none.")


def join_groups(parts: Sequence[Groups | None]) -> Groups | None:
    require_all_or_none(parts)
    given = [part for part in parts if part is not None]
    if len(given) < len(parts):
        return None
    if given[0].are_declared:
        (name,) = given[0].columns
        values = _joined([column for part in given for column in part.columns.values()])
        return Groups({name: values}, are_declared=True)
    shared = [name for name in given[0].columns if all(name in part.columns for part in given)]
    return Groups({name: _joined([part.columns[name] for part in given]) for name in shared}, False)


def _joined(parts: Sequence[Labels]) -> Labels:
    """NumPy would round long integers that meet floats."""
    are_alike = len({part.dtype for part in parts}) == 1
    return np.concatenate(parts if are_alike else [part.astype(object) for part in parts])


def group_names(values: Labels) -> list[str]:
    """In sorted order. They are text, so that a file's 7 is a frame's 7.0."""
    return sorted(set(map(_name, _distinct(values)[0])) - {""})


def locate_groups(values: Labels, positions: Mapping[str, int]) -> Indices:
    """The position of each row's group, given that of each name, or -1."""
    distinct, codes = _distinct(values)
    return np.array([positions.get(name, -1) for name in map(_name, distinct)], np.intp)[codes]


def _distinct(values: Labels) -> tuple[list[Any], Indices]:
    if values.dtype.kind in "OT":
        return factorise(values.tolist())
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct.tolist(), codes


def _name(value: Any) -> str:
    """Empty for a missing value. pandas' NA is neither equal nor unequal to itself."""
    if type(value) is str:
        return tidied(value)
    return "" if value is None or (plain(value) == plain(value)) is not True else tidied(str(value))
