"""The user's own name for each row."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gausskit.io.libraries import column_names, is_dask, is_in_memory, is_path
from gausskit.io.sources import open_files
from gausskit.io.targets import target_name
from gausskit.messages import listing
from gausskit.types import Indices, Labels
from gausskit.validation.grouping import LEAST_ASSUMED_GROUPS

_GAPS = ("None", "nan", "<NA>", "NaT")
"""How each library's missing value prints."""


class RowNaming(NamedTuple):
    heading: str
    names_at: Callable[[Indices], list[str]]
    """For the rows at some positions."""
    repeats: bool = False
    """Whether a frame's column names groups of rows. A file's reader finds that for itself."""

    @classmethod
    def of(cls, X: Any, identifier: Any) -> RowNaming:
        """From the name of a column of X, or from a value for each row."""
        if not isinstance(identifier, str):
            values = np.asarray(identifier, object)
            if not is_in_memory(X) or values.shape != np.shape(X)[:1]:
                raise ValueError("id must name a column or, if X is in memory, have one value for each row.")
            return cls(target_name(identifier) or "id", partial(_at, _as_text(values)))
        if is_path(X):
            return cls(identifier, partial(open_files(X, None, None, False, None).cells_at, identifier))
        if identifier not in (column_names(X) or ()):
            raise ValueError(f"X lacks {listing('column', [identifier])}, which id names.")
        column = X[[identifier]].compute() if is_dask(X) else X
        import narwhals.stable.v2 as nw

        cells = nw.from_native(column).lazy().select(identifier).collect()[identifier]
        names = _as_text(np.array(cells.to_list(), object))
        repeats = LEAST_ASSUMED_GROUPS <= len(set(names) - {""}) < len(names) - names.count("")
        return cls(identifier, partial(_at, names), repeats)


def _as_text(values: Labels) -> list[str]:
    return [
        "" if not isinstance(value, str) and str(value) in _GAPS else str(value) for value in values.tolist()
    ]


def _at(names: list[str], rows: Indices) -> list[str]:
    return [names[row] for row in rows.tolist()]
