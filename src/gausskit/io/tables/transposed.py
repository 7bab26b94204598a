"""A table with a column for each case and a row for each variable, as gene panels often come."""

from dataclasses import replace

from gausskit.io.tables.cells import as_text
from gausskit.io.tables.reader import BATCH_BYTES, Reader, ReadOptions
from gausskit.io.tables.whole import of_grid


def transposed(upright: Reader, options: ReadOptions) -> Reader:
    """`upright` must have read its first row as the header, which becomes the first column."""
    rows = [[cell] for cell in upright.layout.header or upright.layout.names]
    for batch in upright.batches(range(len(rows)), (), BATCH_BYTES):
        for column, row in enumerate(rows):
            row += as_text(batch.columns[column]).fill_null("").to_list()
    options = replace(options, skip=0, transpose=False)
    return of_grid(rows, options, upright.number_format, "transposed row", upright.layout.notes)
