"""A source's classes, each as unlabelled rows of its own and with its own summary, from one pass."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.labels import shown_order
from gausskit.data.rows import ArrayRows, Rows
from gausskit.data.sample import SAMPLE_CELLS
from gausskit.data.source import Chain, Merge, Source, Summarise
from gausskit.data.spelling import typed_labels
from gausskit.features.indicators import IndicatorRows
from gausskit.types import Indices

_MOST_CLASSES = 1000
"""More are an identifier or a measurement, and each would cost a matrix."""


class _Split[Summary](NamedTuple):
    summaries: dict[Any, Summary]
    label_order: tuple[str, ...]
    batches: list[Batch] | None
    """All that were read, while they are small enough to keep for any further pass."""


def split_by_class[Summary](
    source: Source, summarise: Summarise[Summary], merge: Merge[Summary]
) -> dict[Any, tuple[Source, Summary]]:
    """In the order in which tables show the classes."""
    found = source.reduce(partial(_split, summarise), partial(_merged, merge))
    again = source if found.batches is None else Chain(found.batches)
    labels = np.array(list(found.summaries), object)
    typed = typed_labels(labels, source)
    ascending = typed.argsort()
    in_order = labels[ascending[shown_order(typed[ascending], found.label_order)]]
    return {label: (again.map(partial(_only, label)), found.summaries[label]) for label in in_order}


def _split[Summary](summarise: Summarise[Summary], batch: Batch) -> _Split[Summary]:
    rows = np.flatnonzero(batch.frequencies)
    rows = rows[batch.codes[rows].argsort(kind="stable")]
    present, starts = np.unique(batch.codes[rows], return_index=True)
    _refuse_many(len(present))
    summaries = {}
    for label, own in zip(batch.classes[present].tolist(), np.split(rows, starts)[1:], strict=True):
        weights = None if batch.weights is None else batch.weights[own]
        summaries[label] = summarise(Batch.unlabelled(_taken(batch.rows, own), weights))
    return _Split(summaries, batch.label_order, _if_small([batch]))


def _merged[Summary](merge: Merge[Summary], parts: Sequence[_Split[Summary]]) -> _Split[Summary]:
    gathered: dict[Any, list[Summary]] = {}
    for part in parts:
        for label, summary in part.summaries.items():
            gathered.setdefault(label, []).append(summary)
    _refuse_many(len(gathered))
    has_all = all(part.batches is not None for part in parts)
    batches = _if_small([batch for part in parts for batch in part.batches or ()]) if has_all else None
    return _Split({label: merge(own) for label, own in gathered.items()}, parts[0].label_order, batches)


def _if_small(batches: list[Batch]) -> list[Batch] | None:
    n_cells = sum(len(batch.codes) * batch.rows.shape[1] for batch in batches)
    return batches if n_cells <= SAMPLE_CELLS else None


def _refuse_many(count: int) -> None:
    if count > _MOST_CLASSES:
        raise ValueError(
            f"At most {_MOST_CLASSES:,} groups can each be described, and there are {count:,} or more."
        )


def _taken(rows: Rows, index: Indices) -> Rows:
    """Categories stay as codes."""
    if isinstance(rows, IndicatorRows):
        return replace(
            rows, numbers=_taken(rows.numbers, index), levels=[each[index] for each in rows.levels]
        )
    return ArrayRows(rows.take(index), names=rows.names, first_row=rows.first_row)


def _only(label: Any, batch: Batch) -> Batch:
    """The other rows keep their places, with no weight."""
    return Batch.unlabelled(batch.rows, batch.frequencies * (batch.classes == label)[batch.codes])
