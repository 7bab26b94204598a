"""Rows whose categories become indicators a block at a time, so that they are never all held at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import indicator_groups, number_positions
from gausskit.data.rows import Rows
from gausskit.types import Floats, Indices


@dataclass(frozen=True, eq=False)
class IndicatorRows(Rows):
    """Where a category has no value, all its indicators are missing."""

    numbers: Rows
    levels: Sequence[Indices]
    """For each category, the place of each row's level, or -1."""
    spans: Sequence[slice]
    """Where each category's indicators lie among the features."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.levels[0]), len(self.names or ())

    @cached_property
    def number_columns(self) -> Indices:
        is_number = np.ones(self.shape[1], bool)
        for span in self.spans:
            is_number[span] = False
        return np.flatnonzero(is_number)

    def take(self, index: Indices) -> Floats:
        return self._features(self.numbers.take(index), index)

    def view(self, span: slice = slice(None)) -> Floats:
        return self._features(self.numbers.view(span), span)

    def _features(self, numbers: Floats, index: Indices | slice) -> Floats:
        features = np.zeros((len(numbers), self.shape[1]))
        row_starts = np.arange(len(numbers)) * self.shape[1]
        for levels, span in zip(self.levels, self.spans, strict=True):
            places = levels[index]
            features.reshape(-1)[row_starts + span.start + np.maximum(places, 0)] = 1
            if places.min(initial=0) < 0:
                features[places < 0, span] = np.nan
        features[:, self.number_columns] = numbers
        return features


def numbers_alone(batch: Batch) -> Batch:
    """The batch without its categories, for what only measurements can show."""
    numbers = _without_categories(batch)
    if numbers.rows.shape[1] == 0:
        raise OnlyCategories
    return numbers


class OnlyCategories(ValueError):
    def __str__(self) -> str:
        return "It needs a column of numbers, and every column is a category."


def _without_categories(batch: Batch) -> Batch:
    rows = batch.rows
    if isinstance(rows, IndicatorRows):
        return batch.with_rows(rows.numbers)
    if not indicator_groups(rows.names):
        return batch
    return batch.with_rows(rows.select(number_positions(rows.names, rows.shape[1])))
