"""How common each level of each category is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Indicator
from gausskit.features.indicators import IndicatorRows
from gausskit.linalg.blocks import add_up
from gausskit.stats.table import Table
from gausskit.types import Floats


class LevelCounts(NamedTuple):
    features: Sequence[Any]
    weights: Floats
    """Of the rows in each feature that is a level."""

    @classmethod
    def of(cls, batch: Batch) -> LevelCounts:
        """Of a batch as it comes from a table."""
        rows = batch.rows
        if not isinstance(rows, IndicatorRows):
            return cls((), np.zeros(0))
        weights = np.zeros(rows.shape[1])
        for levels, span in zip(rows.levels, rows.spans, strict=True):
            weights[span] = np.bincount(levels + 1, batch.weights, 1 + span.stop - span.start)[1:]
        return cls(rows.names or (), weights)

    @classmethod
    def total(cls, parts: Sequence[LevelCounts]) -> LevelCounts:
        return cls(parts[0].features, add_up([part.weights for part in parts]))

    def by_category(self) -> dict[Any, dict[str, float]]:
        found: dict[Any, dict[str, float]] = {}
        for name, weight in zip(self.features, self.weights.tolist(), strict=True):
            if isinstance(name, Indicator):
                found.setdefault(name.category.name, {})[name.level] = weight
        return found

    def table(self) -> Table | None:
        """None if there is no category. Shares are of the rows that have a level."""
        rows = [
            (name, level, weight, 100 * weight / (sum(levels.values()) or np.nan))
            for name, levels in self.by_category().items()
            for level, weight in levels.items()
        ]
        columns = zip(("category", "level", "rows", "%"), zip(*rows, strict=True), strict=True)
        return Table("Categories", dict(columns)) if rows else None
