"""The labels of a table in files, where each program has its own way to write them, or to leave one out."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from gausskit.data.spelling import SpellingHabits, alike
from gausskit.io.advice import Message
from gausskit.io.columns.words import is_missing_mark
from gausskit.io.tables.label_marks import means_missing
from gausskit.io.tables.one_file import TableFile

_HEAD_BYTES = 1 << 16
"""Enough of a file to show how it spells its labels."""


class LabelColumn:
    """It knows all the files, so that one that is read on its own, by a worker, gets the same labels."""

    def __init__(self, target: str, files: Sequence[TableFile]) -> None:
        self.target = target
        self._files = files
        self._is_missing: dict[str, bool] = {}
        self._habits = SpellingHabits()
        self._respelled_files: set[str] = set()
        if len(files) > 1:
            heads = {file.name: self._first_labels(file) for file in files}
            labels = [label for head in heads.values() for label in head]
            self._judge(labels)
            self._habits = SpellingHabits.among(labels)
            # A file that has both spellings means two classes by them.
            self._respelled_files = {
                name for name, head in heads.items() if not alike(np.array(head, object))
            }

    @property
    def notes(self) -> list[Message]:
        meanings = {True: "a missing label", False: "a class, and not as a missing label"}
        return [
            Message(f"{mark!r} in {self.target!r} is read as {meanings[missing]}.")
            for mark, missing in sorted(self._is_missing.items())
        ]

    def cleaned(self, cells: pl.Series, file_name: str) -> pl.Series:
        """Some of a file's labels, with null for a missing one."""
        spellings = cells.drop_nulls().unique().to_list()
        self._judge(spellings)
        respell = self._habits.respell if file_name in self._respelled_files else str
        changes = {label: None if self._is_missing.get(label) else respell(label) for label in spellings}
        changes = {label: changed for label, changed in changes.items() if changed != label}
        return cells.replace(changes) if changes else cells

    def _judge(self, labels: Iterable[str]) -> None:
        for mark in filter(is_missing_mark, labels):
            if mark not in self._is_missing:
                self._is_missing[mark] = means_missing(mark, self.target, self._files)

    def _first_labels(self, file: TableFile) -> list[str]:
        (column,) = file.find([self.target])
        for batch in file.batches([column], set(), _HEAD_BYTES):
            return file.text(batch, column).drop_nulls().unique(maintain_order=True).to_list()
        return []
