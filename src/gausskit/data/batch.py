"""Rows in memory, with their labels, weights and groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.categories import Lineage, indicator_groups
from gausskit.data.groups import Groups, join_groups
from gausskit.data.labels import narrow, unite
from gausskit.data.rows import ArrayRows, Rows
from gausskit.data.schema import Schema
from gausskit.data.source import Change, Merge, Source, Summarise
from gausskit.data.texts import Texts
from gausskit.types import Floats, Indices, Labels, Mask, Names


@dataclass(frozen=True)
class Batch(Source):
    """Row i belongs to `classes[codes[i]]`. A class may have no rows."""

    rows: Rows
    classes: Labels
    codes: Indices
    weights: Floats | None = None
    groups: Groups | None = None
    reading_notes: tuple[str, ...] = ()
    unfilled: tuple[Any, ...] = ()
    label_order: tuple[str, ...] = ()
    """Both as in `Schema`."""
    texts: Texts | None = None
    """Only while it is being read: the columns that are not yet features, beside the numbers in `rows`."""

    @classmethod
    def unlabelled(cls, rows: Rows, weights: Floats | None = None) -> Batch:
        """Rows that are all of one class, labelled 0."""
        return cls(rows, np.zeros(1, int), np.zeros(rows.shape[0], np.uint8), weights)

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        return summarise(self)

    def map(self, change: Change) -> Batch:
        return change(self)

    @property
    def notes(self) -> list[str]:
        return list(self.reading_notes)

    @property
    def categories(self) -> list[Any]:
        return list(indicator_groups(self.rows.names))

    @property
    def schema(self) -> Schema:
        """Of a batch whose rows are features."""
        schema = Schema.of(self.rows.names, self.rows.shape[1])
        if self.unfilled or self.label_order:
            return replace(schema, unfilled=self.unfilled, label_order=self.label_order)
        return schema

    @property
    def frequencies(self) -> Floats:
        """The weights, which are 1 if none were given."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    @property
    def n_classes_present(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes)))

    def codes_among(self, classes: Labels) -> Indices:
        """Each row's position among the sorted classes that have any weight. Any will do for other rows."""
        return classes.searchsorted(self.classes).clip(max=len(classes) - 1)[self.codes]

    def take(self, index: Indices) -> Batch:
        """A copy of some of the rows."""
        return Batch(
            ArrayRows(self.rows.take(index), names=self.rows.names),
            self.classes,
            self.codes[index],
            None if self.weights is None else self.weights[index],
            None if self.groups is None else self.groups.take(index),
            unfilled=self.unfilled,
            label_order=self.label_order,
        )

    def without(self, rows: Mask) -> Batch:
        """With no weight in these rows, which leaves the others in their places."""
        return replace(self, weights=self.frequencies * ~rows)

    def with_rows(self, rows: Rows) -> Batch:
        """The same labels, weights and groups, for other rows."""
        return self if rows is self.rows else replace(self, rows=rows)

    def with_values(self, values: Floats) -> Batch:
        """The same, for other values in the same columns."""
        return self.with_rows(ArrayRows(values, names=self.rows.names))

    def under(self, names: Names) -> Batch:
        """The batch with the features that later rows have brought."""
        if names is None or self.rows.names is None or names == self.rows.names:
            return self
        lineage = Lineage.of(self.rows.names, names)
        values = self.rows.view()[:, lineage.sources] * lineage.is_same
        values[:, ~lineage.is_known] = np.nan
        return self.with_rows(ArrayRows(values, names=names))

    def relabelled(self, labels: Labels) -> Batch:
        """The batch with a new label for each class. Classes that get the same label become one."""
        classes, places = np.unique(labels, return_inverse=True)
        return replace(self, classes=classes, codes=narrow(places, len(classes))[self.codes])


def join(batches: Sequence[Batch]) -> Batch:
    """One batch of all the rows."""
    classes, positions = unite([batch.classes for batch in batches])
    codes = np.concatenate([where[batch.codes] for batch, where in zip(batches, positions, strict=True)])
    values = np.concatenate([batch.rows.view() for batch in batches])
    weighted = any(batch.weights is not None for batch in batches)
    return Batch(
        ArrayRows(values, names=batches[0].rows.names),
        classes,
        narrow(codes, len(classes)),
        np.concatenate([batch.frequencies for batch in batches]) if weighted else None,
        join_groups([batch.groups for batch in batches]),
        unfilled=batches[0].unfilled,
        label_order=batches[0].label_order,
    )
