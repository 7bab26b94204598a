"""Files and lazy frames as sources, read a chunk at a time as often as a fit needs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gausskit.core.messages import counted, listing
from gausskit.core.rows import Batch, Summary
from gausskit.core.threads import read_ahead
from gausskit.core.types import Labels
from gausskit.io.batch import as_batch, as_labels, as_weights
from gausskit.io.features import Schema
from gausskit.io.tables import Chunk, Table, match_name

NO_ROWS = "There are no rows of data, or none with a label."

_CELLS_IN_A_CHUNK = 2**21
_MOST_LABELS = 50_000
_MOST_DECIMAL_LABELS = 50
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


class Stream:
    """A source whose batches come one after another."""

    def batches(self) -> Iterator[Batch]:
        raise NotImplementedError

    def reduce(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Sequence[Summary]], Summary]
    ) -> Summary:
        found = self.summaries(summarise, merge)
        if not found:
            raise ValueError(NO_ROWS)
        return found[0]

    def summaries(
        self, summarise: Callable[[Batch], Summary], merge: Callable[[Sequence[Summary]], Summary]
    ) -> list[Summary]:
        """The one merged summary, or none if there are no batches."""
        held: list[Summary] = []
        for batch in self.batches():
            held = [merge([*held, summarise(batch)])]
        return held


@dataclass
class LazySource(Stream):
    """A polars LazyFrame; `y` and `weights` name its columns."""

    frame: Any
    y: str | None
    weights: str | None
    schema: Schema | None

    def batches(self) -> Iterator[Batch]:
        size = max(1, _CELLS_IN_A_CHUNK // len(self.frame.collect_schema()))
        first_row = 0
        for part in self.frame.collect_batches(chunk_size=size):
            batch = as_batch(part, self.y, self.weights, self.schema)
            batch.rows.first_row, first_row = first_row, first_row + len(part)
            yield batch


@dataclass
class FileSource(Stream):
    """Some columns of a table in files. Labels are read as text, and rows without one are left out."""

    table: Table
    features: list[str]
    target: str | None = None
    weights: str | None = None
    progress: Callable[[float], None] | None = None
    first_row: int = 0
    unlabelled: int = field(default=0, init=False)
    labels_are_text = True

    @classmethod
    def of(
        cls, table: Table, target: str | None, weights: str | None, columns: Sequence[Any] | None
    ) -> "FileSource":
        """Find the named columns. Without `columns`, the features are all others that hold measurements."""
        target = None if target is None else match_name(target, table.names)
        weights = None if weights is None else match_name(weights, table.names)
        special = [name for name in (target, weights) if name is not None]
        if columns is None:
            return cls(table, table.features(special), target, weights)
        features = [str(name) for name in columns]
        known = set(table.names)
        found = [name if name in known else match_name(name, table.names) for name in features]
        if len(set(found + special)) < len(found + special):
            twice = [name for name in dict.fromkeys(found) if (found + special).count(name) > 1]
            raise ValueError(f"Each column can be used once, but {listing('column', twice)} is used twice.")
        return cls(table, features, target, weights)

    @property
    def notes(self) -> list[str]:
        left_out = f"Left out {counted(self.unlabelled, 'row')} with no label in {self.target!r}."
        return self.table.notes + [left_out] * bool(self.unlabelled)

    def chunks(self, texts: Sequence[str] = ()) -> Iterator[tuple[Batch, Chunk]]:
        """Every row, as unlabelled batches, each beside the chunk that holds the columns `texts`."""
        numbers, first_row = (
            self.features if self.weights is None else [*self.features, self.weights],
            self.first_row,
        )
        for chunk in read_ahead(self.table.read(numbers, texts)):
            values = chunk.numbers.to_numpy()
            batch = as_batch(values[:, : len(self.features)])
            if self.weights is not None:
                batch = replace(
                    batch, weights=as_weights(values[:, -1], len(values), self.weights, first_row)
                )
            batch.rows.names, batch.rows.first_row = tuple(self.features), first_row
            first_row += len(values)
            yield batch, chunk
            if self.progress is not None:
                self.progress(chunk.done)

    def batches(self) -> Iterator[Batch]:
        self.unlabelled = 0
        seen: set[str] = set()
        for batch, chunk in self.chunks([] if self.target is None else [self.target]):
            if self.target is not None:
                labels = chunk.texts[self.target]
                self.unlabelled += labels.null_count()
                if labels.null_count() == len(labels):
                    continue
                if labels.null_count():  # no weight is no row, and leaves the others in their places
                    batch = replace(batch, weights=batch.frequencies * labels.is_not_null().to_numpy())
                    labels = labels.fill_null(labels.drop_nulls()[0])
                classes, codes = as_labels(labels)
                seen.update(classes.tolist())
                _refuse_measurements(classes, len(seen), self.target)
                batch = replace(batch, classes=classes, codes=codes)
            yield batch

    def by_file(self) -> list["FileSource"]:
        """A source for each file, to be read elsewhere."""
        return [replace(self, table=table, progress=None) for table in self.table.split()]


def _refuse_measurements(classes: Labels, n_seen: int, target: str) -> None:
    """Refuse a target that has too many labels in all, or mostly fractions among those of one chunk."""
    odd = classes.tolist()
    if n_seen <= _MOST_LABELS:
        odd = [label for label in odd if _DECIMAL.fullmatch(label)] if n_seen > _MOST_DECIMAL_LABELS else []
    if len(odd) > max(_MOST_DECIMAL_LABELS, len(classes)) // 2 or n_seen > _MOST_LABELS:
        raise ValueError(
            f"The target {target!r} is continuous or an identifier: it has at least {n_seen:,} different "
            f"values, such as {odd[0]} and {odd[-1]}. The target must be a column that names classes."
        )
