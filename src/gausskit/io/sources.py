"""The one door for data of every kind: in memory, in files, in a lazy frame or on a Dask cluster."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gausskit.data.schema import Schema
from gausskit.data.source import Merge, Source, Summarise, Wrapper
from gausskit.io.columns.roles import Choices
from gausskit.io.columns.selection import EVERYTHING, Selection, Table
from gausskit.io.columns.table_source import RowsToLearn, RowsToScore
from gausskit.io.libraries import column_names, is_dask, is_in_memory, is_instance, is_path
from gausskit.io.memory import as_batch
from gausskit.io.saved_index import index_roles
from gausskit.io.streams import LazyFrameSource
from gausskit.messages import warn

if TYPE_CHECKING:
    from gausskit.io.files import FileSource


def as_source(
    X: Any,
    y: Any = None,
    weights: Any = None,
    schema: Schema | None = None,
    groups: Any = False,
    identifier: str | None = None,
) -> Source:
    """The rows as a model's features or, without a `schema`, as those that their columns call for.

    For files and lazy frames, `y`, `weights` and `groups` must name columns. What is left out is warned of.
    The column `identifier` names the rows, and is no feature.
    """
    if is_in_memory(X):
        batch = as_batch(X, y, weights, schema, groups=groups, identifier=identifier)
        warn(batch.reading_notes)
        return batch
    if is_path(X):
        from gausskit.io.file_columns import ColumnOptions, to_learn, to_score

        files = open_files(X, y, weights, groups, schema)
        columns = ColumnOptions(identifier=identifier)
        return Announced(to_learn(files, columns) if schema is None else to_score(files, schema))
    table = lazy_table(X, y, weights, groups, EVERYTHING)
    if schema is not None:
        return Announced(RowsToScore.of(table, schema))
    if is_instance(X, "dask.array", "Array"):
        return table
    return Announced(RowsToLearn.of(table, Choices(index_roles(X, (y, weights, groups), identifier))))


@dataclass(frozen=True)
class Announced(Wrapper):
    """A source whose notes are not all known until it has been read. Each is then warned of once."""

    told: set[str] = field(default_factory=set)

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        summary = self.source.reduce(summarise, merge)
        warn(note for note in self.notes if note not in self.told)
        self.told.update(self.notes)
        return summary


def columns_of(X: Any) -> list[Any]:
    """The names in any kind of table. An array has none."""
    return list(open_files(X, None, None, False, None).table.names) if is_path(X) else column_names(X) or []


def lazy_table(X: Any, y: Any, weights: Any, groups: Any, selection: Selection) -> Table:
    """A Dask collection or a polars lazy frame."""
    if is_dask(X):
        from gausskit.io.cluster import DaskSource

        return DaskSource(X, y, weights, groups, selection)
    _require_names(y, weights, groups)
    return LazyFrameSource(X, y, weights, groups, selection)


def open_files(X: Any, y: Any, weights: Any, groups: Any, schema: Schema | None) -> FileSource:
    from gausskit.io.files import FileSource
    from gausskit.io.tables import ReadOptions, TableFiles

    _require_names(y, weights, groups)
    sought = (y, weights, groups or None, *((schema and schema.names) or ()))
    options = ReadOptions(missing=schema.missing if schema else (), sought=sought)
    return FileSource.of(TableFiles(X if isinstance(X, list | tuple) else [X], options), y, weights, groups)


def _require_names(*parts: Any) -> None:
    if not all(part is None or part is False or isinstance(part, str) for part in parts):
        raise ValueError(
            "When X is a file or a lazy frame, y, sample_weight and groups must be names of its columns."
        )
