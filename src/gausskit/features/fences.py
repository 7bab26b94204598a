"""Taking a cell for missing if it lies wildly outside its column, as -9999 or a lost decimal mark does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Lineage
from gausskit.data.rows import Rows
from gausskit.features.feature_map import FeatureMap, MappedRows
from gausskit.features.wild_cells import WildCells
from gausskit.linalg.blocks import column_range, slices
from gausskit.messages import warn
from gausskit.types import Floats, Indices, Mask, Names


@dataclass(frozen=True, eq=False)
class Fences(FeatureMap):
    """The features are the columns, without the finite cells that are under `low` or over `high`."""

    low: Floats
    high: Floats
    names: Names
    found: WildCells
    """In the training rows."""

    def __call__(self, values: Floats) -> Floats:
        if len(columns := self._suspects(values)) == 0:
            return values
        cells = values[:, columns]
        is_wild = self._sides(cells, columns).any(axis=0)
        if is_wild.any():
            values = values.copy()
            values[:, columns] = np.where(is_wild, np.nan, cells)
        return values

    def over(self, rows: Rows) -> Rows:
        kind: Any = _Telling if isinstance(rows, _Watched) else MappedRows
        return kind(rows, self.under(rows.names), names=rows.names, first_row=rows.first_row)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.notes_on(self.found)

    def notes_on(self, cells: WildCells) -> tuple[str, ...]:
        return cells.notes(self.names or range(len(self.low)))

    def in_batch(self, batch: Batch) -> WildCells:
        """Among the rows that have weight."""
        rows = batch.rows
        has_weight = batch.frequencies > 0
        spans = slices(len(has_weight), rows.block_rows(len(self.low)))
        return WildCells.total([self.in_block(rows.view(span)[has_weight[span]]) for span in spans])

    def in_block(self, values: Floats) -> WildCells:
        found = WildCells.none(len(self.low))
        if len(columns := self._suspects(values)):
            cells = values[:, columns]
            wild = np.where(self._sides(cells, columns), cells, np.nan)
            found.least[:, columns] = np.fmin.reduce(wild, axis=1)
            found.greatest[:, columns] = np.fmax.reduce(wild, axis=1)
        return found

    def under(self, names: Names) -> Fences:
        """Among the features that later rows have brought, which get no fences."""
        if names is None or self.names is None or names == self.names:
            return self
        lineage = Lineage.of(self.names, names)
        low = np.where(lineage.is_same, self.low[lineage.sources], -np.inf)
        high = np.where(lineage.is_same, self.high[lineage.sources], np.inf)
        return Fences(low, high, names, self.found.following(lineage))

    def having_found(self, cells: WildCells) -> Fences:
        return replace(self, found=WildCells.total([self.found, cells]))

    @classmethod
    def around(cls, parts: Sequence[Fences], names: Names) -> Fences:
        """What any of the parts lets in."""
        parts = [part.under(names) for part in parts]
        low = np.min([part.low for part in parts], axis=0)
        high = np.max([part.high for part in parts], axis=0)
        return cls(low, high, names, WildCells.total([part.found for part in parts]))

    def _suspects(self, values: Floats) -> Indices:
        """The columns whose range does not clear them. A missing cell hides a column's range."""
        if len(values) == 0:
            return np.zeros(0, np.intp)
        least, greatest = column_range(values)
        return np.flatnonzero(~((least >= self.low) & (greatest <= self.high)))

    def _sides(self, cells: Floats, columns: Indices) -> Mask:
        """Whether each cell is wildly low, and whether wildly high. Infinity is left, to be refused."""
        return np.array([cells < self.low[columns], cells > self.high[columns]]) & np.isfinite(cells)


def wild_cells_of(features: FeatureMap, batch: Batch) -> WildCells:
    return features.in_batch(batch) if isinstance(features, Fences) else WildCells.none(batch.rows.shape[1])


def warning_of_wild_cells[Result](
    features: FeatureMap, score: Callable[[Rows], Result], rows: Rows
) -> Result:
    """Score the rows, with one warning for any cells that this took for missing."""
    if not isinstance(features, Fences):
        return score(rows)
    watched = _Watched(rows, names=rows.names, first_row=rows.first_row)
    result = score(watched)
    if watched.found:
        warn(features.notes_on(WildCells.total(watched.found)))
    return result


@dataclass(frozen=True, eq=False)
class _Watched(Rows):
    """Rows as they are, with room for what fences find in them. That spares a pass to look first."""

    rows: Rows
    found: list[WildCells] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape

    def take(self, index: Indices) -> Floats:
        return self.rows.take(index)

    def view(self, span: slice = slice(None)) -> Floats:
        return self.rows.view(span)

    def block_rows(self, cells_per_row: int) -> int:
        return self.rows.block_rows(cells_per_row)


@dataclass(frozen=True, eq=False)
class _Telling(MappedRows):
    rows: _Watched
    features: Fences

    def view(self, span: slice = slice(None)) -> Floats:
        values = self.rows.view(span)
        if (tame := self.features(values)) is not values:
            self.rows.found.append(self.features.in_block(values))
        return tame

    def block_rows(self, cells_per_row: int) -> int:
        """A block is read again after the look at its range, so it must stay in the cache."""
        return self.rows.block_rows(max(cells_per_row, self.shape[1]))
