"""Some columns of a table in files, as batches."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from gausskit.data.batch import Batch
from gausskit.data.categories import level_key
from gausskit.data.groups import Groups
from gausskit.data.rows import ArrayRows
from gausskit.data.source import Summarise
from gausskit.data.texts import Coded, Kind, Texts
from gausskit.features.codes import Codes
from gausskit.io.advice import Message, Remedy
from gausskit.io.columns.rule import may_identify
from gausskit.io.columns.selection import Selection
from gausskit.io.columns.words import is_missing_mark
from gausskit.io.frame_texts import polars_coded
from gausskit.io.streams import NO_ROWS, Stream
from gausskit.io.tables import Chunk, TableFiles
from gausskit.io.tables.label_column import LabelColumn
from gausskit.io.targets import as_labels, as_weights
from gausskit.linalg.threads import read_ahead
from gausskit.messages import counted
from gausskit.types import Indices, Labels, Names

_MOST_LABELS = 50_000
"""More are taken for an identifier, and refused before their moments fill the memory."""

_MOST_DECIMAL_LABELS = 50
"""Classes such as doses may be named by fractions, but more than this are a measurement."""

_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


@dataclass
class FileSource(Stream):
    """Labels are read as text, and rows without one are left out, and counted in `unlabelled`."""

    table: TableFiles
    target: str | None = None
    weights: str | None = None
    labels: LabelColumn | None = None
    group: str | None = None
    identifiers: Sequence[str] | None = None
    """The columns that may hold groups. None if none are sought."""
    selection: Selection = field(default_factory=Selection)
    headings: Mapping[Any, str] = field(default_factory=dict)
    """The file's name for each of a model's columns, which go by position if the model has no names."""
    categorical: Collection[str] = ()
    """The columns that the user has said are categories."""
    progress: Callable[[float], None] | None = None
    first_row: int = 0
    unlabelled: int = field(default=0, init=False)

    @classmethod
    def of(
        cls, table: TableFiles, target: str | None, weights: str | None, groups: Any = False
    ) -> FileSource:
        """`groups` is as in `io.grouping`."""
        target = None if target is None else table.matched([target])[0]
        weights = None if weights is None else table.matched([weights])[0]
        files = cls(table, target, weights, None if target is None else table.label_column(target))
        if groups is None:
            found = [name for name in table.names if may_identify(name) and name not in files.special]
            files.identifiers = table.shared(found)
        elif groups is not False:
            files.group = table.matched([groups])[0]
        return files

    @property
    def special(self) -> list[str]:
        """The columns of the labels, the weights and the groups."""
        return [name for name in (self.target, self.weights, self.group) if name is not None]

    def selecting(self, selection: Selection) -> FileSource:
        """In place, since whoever opened the files follows their progress and notes here."""
        self.selection = selection
        return self

    @property
    def numbers_only(self) -> Names:
        return None if self.selection.coded else self.selection.names

    def why_unusable(self, reasons: list[Message]) -> list[Message]:
        messages = [Message(f"{self.table.name} has no columns to use."), *reasons]
        if len(self.table.names) == 1:
            messages.append(Message("If it has more than one column", Remedy.SEPARATOR))
        return messages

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

    def glance[Summary](self, summarise: Summarise[Summary]) -> Summary:
        # Which columns must be sound is yet to be decided, and the table's notes wait for the real pass.
        trial = replace(self, table=self.table.for_a_glance(), progress=None)
        trial.selecting(self.selection._replace(unchecked=self.selection.names or ()))
        for batch in trial.batches():
            return summarise(batch)
        raise ValueError(NO_ROWS)

    def chunks(self, texts: Sequence[str] = ()) -> Iterator[tuple[Batch, Chunk]]:
        """Every row, as unlabelled batches, each beside the chunk that holds the columns `texts`."""
        selection = self.selection
        names = tuple(self.headings) if selection.names is None else selection.names
        numbers = tuple(name for name in names if name not in selection.coded)
        parsed = list(map(self._heading, numbers if self.weights is None else (*numbers, self.weights)))
        copied = dict(zip(texts, (self.table.matched([name])[0] for name in texts), strict=True))
        spelled = list(dict.fromkeys([*copied.values(), *map(self._heading, selection.coded)]))
        unchecked = set(map(self._heading, selection.unchecked))
        first_row = self.first_row
        codes = Codes.among(self.table.missing)
        chunks = self.table.read(parsed, spelled, unchecked)
        for chunk in chunks if self.table.is_for_a_glance else read_ahead(chunks):
            values = chunk.numbers.to_numpy() if parsed else np.empty((chunk.n_rows, 0))
            rows = codes.over(ArrayRows(values[:, : len(numbers)], names=numbers, first_row=first_row))
            weights = None
            if self.weights is not None:
                weights = as_weights(values[:, -1], len(values), self.weights, first_row)
            coded = {name: self._coded(name, chunk) for name in selection.coded}
            batch = replace(Batch.unlabelled(rows, weights), texts=Texts(names, coded) if coded else None)
            asked = pl.DataFrame({name: chunk.texts[heading] for name, heading in copied.items()})
            yield batch, replace(chunk, texts=asked)
            first_row += len(values)
            if self.progress is not None:
                self.progress(chunk.done)

    def cells_at(self, name: str, rows: Indices) -> list[str]:
        """A column's cells in some of the rows."""
        found: dict[int, str | None] = {}
        for batch, chunk in replace(self, progress=None).chunks([name]):
            first = batch.rows.first_row
            own = rows[(rows >= first) & (rows < first + len(batch.codes))]
            found |= dict(zip(own.tolist(), chunk.texts[name].gather(own - first), strict=True))
        return [found[row] or "" for row in rows.tolist()]

    def _heading(self, name: Any) -> str:
        return self.headings.get(name, name)

    def _coded(self, name: Any, chunk: Chunk) -> Coded:
        heading = self._heading(name)
        coded = polars_coded(chunk.texts[heading], is_category=True)
        assert coded is not None
        kind = Kind.CATEGORICAL if heading in self.categorical else self.table.declared_kind(heading)
        spellings = coded.spellings
        if not chunk.has_nulls:
            # "None" is as often an answer as the lack of one, and a model may know NA as a level.
            marks = {each for each in filter(is_missing_mark, spellings) if each.lower() != "none"}
            for mark in sorted(mark for mark in marks if mark not in self.selection.coded[name]):
                self.table.note(f"{mark!r} in a column of text is read as a missing cell.")
                spellings = ["" if each == mark else each for each in spellings]
        if codes := set(map(level_key, self.table.missing)):
            spellings = ["" if level_key(each) in codes else each for each in spellings]
        return Coded(coded.codes, spellings, kind or Kind.TEXT, self.table.order(heading))

    def batches(self) -> Iterator[Batch]:
        if self.target is None or self.labels is None:
            yield from (batch for batch, _ in self.chunks())
            return
        self.unlabelled = 0
        seen: set[str] = set()
        grouping = self._grouping()
        for batch, chunk in self.chunks([self.target, *grouping]):
            if grouping:
                columns = {name: chunk.texts[name].to_numpy() for name in grouping}
                batch = replace(batch, groups=Groups(columns, are_declared=self.group is not None))
            labels = self.labels.cleaned(chunk.texts[self.target], chunk.file_name)
            self.table.add_notes(self.labels.notes)
            self.unlabelled += labels.null_count()
            if labels.null_count() < len(labels):
                labelled = _with_labels(batch, labels)
                seen.update(labelled.classes.tolist())
                _refuse_measurements(labelled.classes, len(seen), self.target)
                yield replace(labelled, label_order=self.table.order(self.target))

    def _grouping(self) -> list[str]:
        if self.group is not None:
            return [self.group]
        features = set(self.selection.names or ()) - set(self.selection.unchecked)
        return [name for name in self.identifiers or () if name not in features]

    def by_file(self) -> list[FileSource]:
        """A source for each file, to be read elsewhere."""
        return [replace(self, table=table, progress=None) for table in self.table.split()]


def _with_labels(batch: Batch, labels: pl.Series) -> Batch:
    if labels.null_count():
        batch = batch.without(labels.is_null().to_numpy())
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
