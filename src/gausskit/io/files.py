"""Some columns of a table in files, as a source."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.data.schema import Schema
from gausskit.io.advice import Message
from gausskit.io.streams import Stream
from gausskit.io.tables import Chunk, TableFiles, match_name
from gausskit.io.tables.label_column import LabelColumn
from gausskit.io.targets import as_labels, as_weights
from gausskit.linalg.threads import read_ahead
from gausskit.messages import counted, listing
from gausskit.types import Labels

_MOST_LABELS = 50_000
"""More are taken for an identifier, and refused before their moments fill the memory."""

_MOST_DECIMAL_LABELS = 50
"""Classes such as doses may be named by fractions, but more than this are a measurement."""

_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


@dataclass
class FileSource(Stream):
    """Labels are read as text, and rows without one are left out, and counted in `unlabelled`."""

    table: TableFiles
    columns: list[str]
    target: str | None = None
    weights: str | None = None
    progress: Callable[[float], None] | None = None
    first_row: int = 0
    labels: LabelColumn | None = None
    unlabelled: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.labels is None and self.target is not None:
            self.labels = self.table.label_column(self.target)

    @classmethod
    def of(
        cls, table: TableFiles, target: str | None, weights: str | None, columns: Sequence[Any] | None
    ) -> "FileSource":
        """Find the named columns. Without `columns`, all others that hold measurements are used."""
        target = None if target is None else match_name(target, table.names)
        weights = None if weights is None else match_name(weights, table.names)
        special = [name for name in (target, weights) if name is not None]
        if columns is None:
            return cls(table, table.measurements(special), target, weights)
        wanted = [str(name) for name in columns]
        known = set(table.names)
        found = [name if name in known else match_name(name, table.names) for name in wanted]
        used = found + special
        if len(set(used)) < len(used):
            twice = [name for name in dict.fromkeys(found) if used.count(name) > 1]
            raise ValueError(f"Each column can be used once, but {listing('column', twice)} is used twice.")
        return cls(table, wanted, target, weights)

    def admit(self, schema: Schema) -> None:
        """Read too any of a model's unfilled columns that have numbers here."""
        waiting = [name for name in schema.unfilled if name not in (self.target, self.weights)]
        self.columns = [*self.columns, *self.table.holding_numbers(waiting)]

    @property
    def labels_are_text(self) -> bool:
        return True

    @property
    def messages(self) -> list[Message]:
        """`notes`, before their remedies are worded."""
        if not self.unlabelled:
            return list(self.table.notes)
        left_out = f"Left out {counted(self.unlabelled, 'row')} with no label in {self.target!r}."
        return [*self.table.notes, Message(left_out)]

    @property
    def notes(self) -> list[str]:
        return list(map(str, self.messages))

    def chunks(self, texts: Sequence[str] = ()) -> Iterator[tuple[Batch, Chunk]]:
        """Every row, as unlabelled batches, each beside the chunk that holds the columns `texts`."""
        numbers = self.columns if self.weights is None else [*self.columns, self.weights]
        first_row = self.first_row
        for chunk in read_ahead(self.table.read(numbers, texts)):
            values = chunk.numbers.to_numpy()
            rows = ArrayRows(values[:, : len(self.columns)], names=tuple(self.columns), first_row=first_row)
            weights = None
            if self.weights is not None:
                weights = as_weights(values[:, -1], len(values), self.weights, first_row)
            yield replace(Batch.unlabelled(rows, weights), unfilled=self.table.unfilled), chunk
            first_row += len(values)
            if self.progress is not None:
                self.progress(chunk.done)

    def batches(self) -> Iterator[Batch]:
        if self.target is None or self.labels is None:
            yield from (batch for batch, _ in self.chunks())
            return
        self.unlabelled = 0
        seen: set[str] = set()
        for batch, chunk in self.chunks([self.target]):
            labels = self.labels.cleaned(chunk.texts[self.target], chunk.file_name)
            self.table.add_notes(self.labels.notes)
            self.unlabelled += labels.null_count()
            if labels.null_count() < len(labels):
                labelled = _with_labels(batch, labels)
                seen.update(labelled.classes.tolist())
                _refuse_measurements(labelled.classes, len(seen), self.target)
                yield labelled

    def by_file(self) -> list["FileSource"]:
        """A source for each file, to be read elsewhere."""
        return [replace(self, table=table, progress=None) for table in self.table.split()]


def _with_labels(batch: Batch, labels: pl.Series) -> Batch:
    if labels.null_count():  # no weight is no row, and leaves the others in their places
        batch = replace(batch, weights=batch.frequencies * labels.is_not_null().to_numpy())
        labels = labels.fill_null(labels.drop_nulls()[0])
    classes, codes = as_labels(labels)
    return replace(batch, classes=classes, codes=codes)


def _refuse_measurements(classes: Labels, n_seen: int, target: str) -> None:
    """Refuse a target that has too many labels in all, or mostly fractions among those of one chunk."""
    if n_seen <= _MOST_DECIMAL_LABELS:
        return
    odd = classes.tolist()
    if n_seen <= _MOST_LABELS:
        odd = [label for label in odd if _DECIMAL.fullmatch(label)]
        if len(odd) <= max(_MOST_DECIMAL_LABELS, len(classes)) // 2:
            return
    raise ValueError(
        f"The target {target!r} is continuous or an identifier: it has at least {n_seen:,} different "
        f"values, such as {odd[0]} and {odd[-1]}. The target must be a column that names classes."
    )
