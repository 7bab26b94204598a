"""The pass over the rows that a test of several variables makes, and the notes on what it leaves out."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Variables
from gausskit.data.source import Source
from gausskit.data.spelling import typed_labels
from gausskit.fitting.tally import Tally, tally_of
from gausskit.linalg.scatter import Storage
from gausskit.messages import counted, listing
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Indices, Mask, Names


class Reading(NamedTuple):
    """A source and its tally, without the columns that have too few values."""

    source: Source
    storage: Storage
    tally: Tally
    left_out: tuple[Any, ...] = ()

    @classmethod
    def of(cls, source: Source, storage: Storage) -> Reading:
        """An empty column goes at once, lest it leave no row complete."""
        read = cls(source, storage, tally_of(source, storage))
        incomplete = read.tally.incomplete
        if incomplete is None or len(read.tally.moments.classes):
            return read
        return read.without(np.isnan(incomplete.values).all(axis=0))

    def without(self, unwanted: Mask) -> Reading:
        """Unless that would leave none."""
        if unwanted.all() or not unwanted.any():
            return self
        features = self.tally.moments.columns
        names = Variables.of([features[j] for j in np.flatnonzero(unwanted).tolist()]).names
        source = self.source.map(partial(_with_only, tuple(features), np.flatnonzero(~unwanted)))
        return Reading(source, self.storage, tally_of(source, self.storage), (*self.left_out, *names))

    def typed(self, moments: ClassMoments) -> ClassMoments:
        return moments.relabelled(typed_labels(moments.classes, self.source))


def _with_only(names: Names, columns: Indices, batch: Batch) -> Batch:
    """An array's columns are named by their positions first, so that they keep those."""
    return batch.with_rows(batch.rows.named(names).select(columns))


def measurements_note(categories: Sequence[Any]) -> tuple[str, ...]:
    """For a test of what only measurements can be."""
    return (f"Leaves out {listing('column', categories)}: not measurements.",) if categories else ()


def few_values_note(columns: Sequence[Any]) -> tuple[str, ...]:
    return (f"Leaves out {listing('column', columns)}: too few values.",) if columns else ()


def complete_rows_note(n_used: float, n_incomplete: int) -> tuple[str, ...]:
    note = f"Uses {counted(n_used, 'complete row')}, and leaves out {n_incomplete:,} with missing cells."
    return (note,) if n_incomplete else ()
