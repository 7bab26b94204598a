"""Reading the groups: one value for each row, a named column, or whichever identifiers a table has.

Throughout, `groups` is False for none, and None to look for identifiers.
"""

from typing import Any

import numpy as np

from gausskit.data.groups import Groups
from gausskit.io.columns.rule import may_identify
from gausskit.io.libraries import column_names
from gausskit.io.targets import target_name
from gausskit.types import Labels


def as_groups(groups: Any, X: Any, n_rows: int, name: Any = None) -> Groups | None:
    """`name` is that of the column which `groups` was split from."""
    if groups is False:
        return None
    if groups is None:
        return _identifiers(X)
    values = _values(groups)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups must name a column, or have one value for each of the {n_rows} rows of X, but its shape "
            f"is {values.shape}."
        )
    return Groups({name or target_name(groups): values.ravel()}, are_declared=True)


def _identifiers(X: Any) -> Groups | None:
    columns = {name: _values(X[name]) for name in column_names(X) or () if may_identify(name)}
    return Groups(columns, are_declared=False) if columns else None


def _values(column: Any) -> Labels:
    if isinstance(column, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(column), np.array(None), column.data)
    # NumPy would round a list's long integers if it also held a float.
    return np.asarray(column, object if isinstance(column, list | tuple) else None)
