"""A table that is held whole, as its format cannot be read a part at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from gausskit.io.advice import Message
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.header import Row
from gausskit.io.tables.layout import Layout, find_layout
from gausskit.io.tables.reader import Cells, Reader, ReadOptions

HEAD_ROWS = 1000
"""Rows that decide the header and the decimal mark: about as many as the head of a text file."""

_CELL_BYTES = 8
"""About what a cell would take as text, by which batches are sized."""


class WholeTable(Reader):
    def __init__(
        self,
        frame: pl.DataFrame,
        places: Sequence[int],
        layout: Layout,
        number_format: NumberFormat,
        unit: str = "row",
        skipped: int = 0,
    ) -> None:
        self._frame = frame
        self._places = places
        self._skipped = skipped
        self.layout = layout
        self.number_format = number_format
        self.unit = unit

    def batches(self, columns: Sequence[int], numeric: Collection[int], size: int) -> Iterator[Cells]:
        height, width = self._frame.shape
        step = max(1, size // (_CELL_BYTES * width))
        for start in range(0, height, step):
            series = self._frame.slice(start, step).get_columns()
            stop = min(start + step, height)
            # Without names, since polars takes "*" and "^a$" for patterns.
            cells = {column: series[column].alias("") for column in columns}
            yield Cells(cells, self._places[start:stop], stop / height, 0 if start else self._skipped)


def of_grid(
    rows: Sequence[Row],
    options: ReadOptions,
    number_format: NumberFormat,
    unit: str,
    notes: Sequence[Message],
) -> WholeTable:
    """The table among rows of text cells, by the rules for a text file."""
    layout = find_layout(rows[: options.skip + HEAD_ROWS], options.header, options.transpose)
    frame, places = layout.frame(enumerate(rows[layout.start :], layout.start + 1), unit)
    skipped = places[-1] - places[0] + 1 - len(places) if places else 0
    layout = replace(layout, notes=(*notes, *layout.notes))
    return WholeTable(frame, places, layout, number_format, unit, skipped)
