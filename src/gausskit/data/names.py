"""The one way to find the columns, or the sheet, that a user means."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gausskit.data.categories import indicator_groups
from gausskit.messages import listing, word_list
from gausskit.types import Indices, Names


def find_names(
    wanted: Sequence[Any],
    names: Sequence[Any],
    complaint: Callable[[list[Any]], str],
    loosely: Callable[[Any], Any] | None = None,
    kind: str = "column",
) -> list[int]:
    """The position of each wanted name: the same name or, failing that, the only one that is `loosely` so.

    `complaint` words the error for the names that are not found.
    """
    exact = {name: position for position, name in enumerate(names)}
    alike = defaultdict(list)
    if loosely is not None and any(name not in exact for name in wanted):
        for name in names:
            alike[loosely(name)].append(name)

    found: dict[int, Any] = {}
    absent = []
    for name in wanted:
        matches = [name] if name in exact else alike[loosely(name) if loosely else name]
        if len(matches) > 1:
            raise ValueError(f"The {kind} name {name!r} fits {word_list(matches)}; give its exact spelling.")
        if not matches:
            absent.append(name)
        elif (position := exact[matches[0]]) in found:
            raise ValueError(f"The {kind} {matches[0]!r} is asked for as {found[position]!r} and {name!r}.")
        else:
            found[position] = name
    if absent:
        raise ValueError(complaint(absent))
    return list(found)


def named_columns(keys: Sequence[Any], names: Names) -> Indices:
    """The positions of the columns with exactly these names."""
    return np.array(find_names(keys, names or (), lambda absent: f"Cannot find {listing('column', absent)}."))


def chosen_columns(keys: Any, names: Names, n_columns: int) -> Indices:
    """The positions of one column or several. Keys are names if all of them are, and otherwise positions.

    The name of a category stands for all its indicators.
    """
    keys = [keys] if np.ndim(keys) == 0 else list(keys)
    if names is not None and (groups := indicator_groups(names)):
        keys = [
            name for key in keys for name in ([names[j] for j in groups[key]] if key in groups else [key])
        ]
    are_positions = all(isinstance(key, int | np.integer) and -n_columns <= key < n_columns for key in keys)
    by_position = are_positions and not set(keys) <= set(names or ())
    chosen = [key % n_columns for key in keys] if by_position else keys
    if not 0 < len(keys) == len(set(chosen)):
        raise ValueError(f"Give each column once, and at least one, not {keys}.")
    return np.array(chosen, np.intp) if by_position else named_columns(keys, names)
