"""The columns in which pandas saved its index. Rows sorted by class would give their labels away in them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from gausskit.io.columns.rule import Role
from gausskit.io.libraries import is_arrow, is_instance

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")


def index_columns(names: Sequence[str], pandas_metadata: str | bytes | None = None) -> list[str]:
    """An unnamed level is known by its column's name, and a named one from the Arrow or Parquet metadata."""
    listed = json.loads(pandas_metadata or "{}").get("index_columns", ())
    return [name for name in names if name in listed or _UNNAMED_LEVEL.fullmatch(name)]


def index_roles(X: Any, keep: Sequence[Any], identifier: str | None = None) -> dict[str, Role]:
    """Any such columns of an Arrow table or polars frame, and the `identifier`, but those named in `keep`."""
    index: list[str] = []
    if is_arrow(X):
        index = index_columns(X.schema.names, (X.schema.metadata or {}).get(b"pandas"))
    elif is_instance(X, "polars", "DataFrame", "LazyFrame"):
        index = index_columns(X.collect_schema().names())
    roles = dict.fromkeys(index, Role.SAVED_INDEX)
    if identifier is not None:
        roles[identifier] = Role.IDENTIFIER
    kept = [name for name in keep if isinstance(name, str)]
    return {name: role for name, role in roles.items() if name not in kept}
