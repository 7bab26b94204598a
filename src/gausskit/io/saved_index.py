"""The columns in which pandas saved its index. Rows sorted by class would give their labels away in them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from gausskit.io.libraries import is_arrow, is_instance
from gausskit.messages import word_list

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")


def index_columns(names: Sequence[str], pandas_metadata: str | bytes | None = None) -> list[str]:
    """An unnamed level is known by its column's name, and a named one from the Arrow or Parquet metadata."""
    listed = json.loads(pandas_metadata or "{}").get("index_columns", ())
    return [name for name in names if name in listed or _UNNAMED_LEVEL.fullmatch(name)]


def index_note(names: Sequence[str]) -> str:
    """It lacks its full stop, so that a remedy can follow."""
    return f"Left out {word_list(names)}: the index that pandas saved"


def without_saved_index(X: Any, keep: Sequence[Any]) -> tuple[Any, tuple[str, ...]]:
    """An Arrow table or polars frame without any such columns but those named in `keep`, and a note."""
    if is_arrow(X):
        names = X.schema.names
        metadata = (X.schema.metadata or {}).get(b"pandas")
    elif is_instance(X, "polars", "DataFrame", "LazyFrame"):
        names = X.collect_schema().names()
        metadata = None
    else:
        return X, ()
    kept = [name for name in keep if isinstance(name, str)]
    index = [name for name in index_columns(names, metadata) if name not in kept]
    if not index:
        return X, ()
    return (X.drop_columns(index) if is_arrow(X) else X.drop(index)), (f"{index_note(index)}.",)
