"""Which rows belong with the rest of their class.

Only the numbers have a say. A class with enough rows is judged by its own shape, any other by a pooled one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import number_positions
from gausskit.features.indicators import OnlyCategories
from gausskit.fitting.core import ROWS_PER_COLUMN, Core, core_of
from gausskit.linalg.blocks import slices
from gausskit.messages import counted
from gausskit.types import Floats, Labels, Mask

_LEAST_ROWS_PER_COLUMN = 2
"""With fewer, half of the rows have a determinant of 0 whichever half it is."""


class _Standard(NamedTuple):
    """The core that judges a class, and the class's place among its centres."""

    core: Core | None
    """None if no column varies."""
    place: int


@dataclass(frozen=True)
class Sieve:
    classes: Labels
    standards: list[_Standard]
    inflation: float
    """What the scatter of the rows that are kept is multiplied by, to make up for the clean ones lost."""

    @classmethod
    def of(cls, batch: Batch) -> Sieve:
        """From rows that all have weight, and of which every class has some."""
        numbers = number_positions(batch.rows.names, batch.rows.shape[1])
        if len(numbers) == 0:
            raise OnlyCategories
        values = batch.rows.view()
        weights = batch.frequencies
        sizes = np.bincount(batch.codes, np.maximum(weights, 1))
        _require_rows(sizes, len(numbers))
        has_a_shape = sizes >= ROWS_PER_COLUMN * (len(numbers) + 1)

        def own(k: int) -> _Standard:
            rows = np.flatnonzero(batch.codes == k)
            return _Standard(core_of(values[rows], np.zeros_like(rows), weights[rows], numbers), 0)

        with np.errstate(all="ignore"):
            pooled = None if has_a_shape.all() else core_of(values, batch.codes, weights, numbers)
            standards = [own(k) if has_a_shape[k] else _Standard(pooled, k) for k in range(len(sizes))]
        inflations = [1 if core is None else core.inflation for core, _ in standards]
        return cls(batch.classes, standards, float(np.average(inflations, weights=sizes)))

    def outliers(self, batch: Batch) -> Mask:
        found = np.zeros(len(batch.codes), bool)
        weighted = np.flatnonzero(batch.frequencies)
        codes = batch.codes_among(self.classes)[weighted]
        ends = np.bincount(codes, minlength=len(self.classes)).cumsum()
        by_class = np.split(weighted[codes.argsort(kind="stable")], ends[:-1])
        for (core, place), members in zip(self.standards, by_class, strict=True):
            if core is None or len(members) == 0:
                continue
            for span in slices(len(members), batch.rows.block_rows(batch.rows.shape[1])):
                rows = members[span]
                with np.errstate(all="ignore"):
                    found[rows] = core.excess(batch.rows.take(rows), np.full(len(rows), place)) > 1
        return found

    def apply(self, batch: Batch) -> Batch:
        return batch.without(self.outliers(batch))


def _require_rows(sizes: Floats, n_numbers: int) -> None:
    needed = _LEAST_ROWS_PER_COLUMN * (n_numbers + len(sizes))
    if sizes.sum() < needed:
        raise ValueError(
            f"A robust fit of {counted(n_numbers, 'column')} of numbers needs {needed:,} rows, and has "
            f"{counted(round(sizes.sum()), 'row')} to go on. Give it fewer columns."
        )
