"""From the columns as they were read to a model's features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Category
from gausskit.data.names import named_columns
from gausskit.data.rows import Rows
from gausskit.data.schema import Schema
from gausskit.data.texts import Coded, Texts
from gausskit.features.codes import Codes
from gausskit.features.indicators import IndicatorRows
from gausskit.messages import word_list
from gausskit.types import Indices

type Unseen = Mapping[Any, Sequence[str]]
"""For each category, the first few levels that the model does not know."""

_MOST_NAMED = 8
"""Enough to show whether the levels are new, or spelled in another way."""


def encoded(schema: Schema, batch: Batch) -> Batch:
    """The batch as features. It may have been read with more columns than the schema has."""
    rows = features_of(schema, batch.rows, batch.texts).named(schema.features)
    if batch.texts is None and batch.unfilled == schema.unfilled:
        return batch.with_rows(rows)
    return replace(batch, rows=rows, texts=None, unfilled=schema.unfilled)


def features_of(schema: Schema, numbers: Rows, texts: Texts | None) -> Rows:
    """A level that the schema lacks is a missing cell, and so is any of its codes."""
    if schema.missing:
        numbers = Codes.among(schema.missing).over(numbers)
    if numbers.names is None or schema.numbers is None:
        # An array may hold the features themselves, as `impute` and `sample` give them.
        if numbers.shape[1] != schema.n_features:
            schema.require_width(numbers.shape[1])
        return numbers
    if numbers.names != schema.numbers:
        numbers = numbers.select(named_columns(schema.numbers, numbers.names).astype(np.intp))
    if not schema.categories:
        return numbers
    assert texts is not None
    return IndicatorRows(
        numbers,
        [_places(schema.categories[name], texts.coded[name]) for name in schema.indicators],
        [slice(positions[0], positions[-1] + 1) for positions in schema.indicators.values()],
        names=schema.features,
        first_row=numbers.first_row,
    )


def _places(category: Category, coded: Coded) -> Indices:
    return np.append(category.places(coded.spellings), np.int16(-1)).take(coded.codes)


def unseen_levels(schema: Schema, batch: Batch) -> Unseen:
    return {} if batch.texts is None else unseen_among(schema, batch.texts)


def unseen_among(schema: Schema, texts: Texts) -> Unseen:
    unseen = {}
    for name, category in schema.categories.items():
        coded = texts.coded[name]
        if unknown := [j for j, each in enumerate(coded.spellings) if each.strip() and each not in category]:
            # A categorical type may declare levels that no row has.
            unseen[name] = [coded.spellings[j].strip() for j in np.intersect1d(unknown, coded.codes)]
    return merge_unseen([unseen])


def merge_unseen(parts: Sequence[Unseen]) -> Unseen:
    merged: dict[Any, list[str]] = {}
    for part in parts:
        for name, levels in part.items():
            merged[name] = sorted({*merged.get(name, ()), *levels})[: _MOST_NAMED + 1]
    return {name: levels for name, levels in merged.items() if levels}


def unseen_notes(unseen: Unseen) -> list[str]:
    """One note for all, or none."""

    def named(levels: Sequence[str]) -> str:
        shown = word_list(levels[:_MOST_NAMED])
        return shown if len(levels) <= _MOST_NAMED else f"{shown}, among others,"

    places = "; ".join(f"{named(levels)} in {name!r}" for name, levels in unseen.items())
    return [f"The model has not seen {places}. Such cells count as missing."] if unseen else []
