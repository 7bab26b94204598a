"""Whether a label such as NA stands for a missing one, as from R, SAS and Stata, or for North America."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from gausskit.data.texts import Kind
from gausskit.io.columns.words import is_missing_mark
from gausskit.io.tables.header import is_number_like
from gausskit.io.tables.kinds import kind_of
from gausskit.io.tables.one_file import TableFile
from gausskit.io.tables.reader import BATCH_BYTES, Cells

_JUDGED_CELLS = 200
"""A program quotes all cells of a kind alike, so the first of them show its habit."""


def means_missing(mark: str, target: str, files: Sequence[TableFile]) -> bool:
    """Read the files as far as it takes to tell, so that the answer does not depend on the order of rows."""
    signs = _Signs(mark, target)
    for file in files:
        (label_column,) = file.find([target])
        columns = range(len(file.reader.layout.names))
        # A column that has the mark fails to parse as numbers, and keeps its spelling; but NaN would parse.
        numeric = set() if "nan" in mark.lower() else set(columns) - {label_column}
        for batch in file.batches(columns, numeric, BATCH_BYTES):
            signs.add(file, batch, label_column)
            if signs.written_as_missing:
                return True
    return bool(signs.others_are_numbers)


@dataclass
class _Signs:
    """What the rows so far show. Each sign is None until a cell has shown it."""

    mark: str
    target: str
    others_are_numbers: bool | None = None
    others_are_quoted: bool | None = None
    label_is_quoted: bool | None = None
    gap_is_quoted: bool | None = None
    """Where the mark stands for a missing number."""

    @property
    def written_as_missing(self) -> bool:
        """R writes a missing value bare, so a quoted mark is one only if missing numbers are quoted too."""
        if self.label_is_quoted is None:
            return False
        if self.label_is_quoted:
            return bool(self.gap_is_quoted)
        return self.gap_is_quoted is not None or bool(self.others_are_quoted)

    def add(self, file: TableFile, batch: Cells, label_column: int) -> None:
        def quoting(column: int, rows: pl.Series) -> set[bool]:
            places = [batch.places[row] for row in rows.arg_true().head(_JUDGED_CELLS)]
            return file.reader.quoting(column, places)

        labels = file.text(batch, label_column)
        if others := [label for label in labels.drop_nulls().unique() if not is_missing_mark(label)]:
            if self.others_are_numbers is not False:
                self.others_are_numbers = all(map(is_number_like, others))
            if self.others_are_quoted is None:
                self.others_are_quoted = quoting(label_column, labels.is_in(others)) == {True}
        if self.label_is_quoted is None and (marked := labels == self.mark).any():
            ways = quoting(label_column, marked)
            if len(ways) > 1:
                raise ValueError(
                    f"{file.name}: {self.target!r} holds {self.mark} both in quotes and without, as if it "
                    "were both a class and a missing label. Rename the class, or empty the missing cells."
                )
            self.label_is_quoted = ways == {True}
        if self.gap_is_quoted is None:
            for column, gaps in self._gaps_among_numbers(file, batch, label_column):
                self.gap_is_quoted = quoting(column, gaps) == {True}
                break

    def _gaps_among_numbers(
        self, file: TableFile, batch: Cells, label_column: int
    ) -> Iterator[tuple[int, pl.Series]]:
        for column, cells in batch.columns.items():
            if column == label_column or cells.dtype != pl.String:
                continue
            if (marked := cells.str.strip_chars() == self.mark).any():
                (values,) = file.reader.number_format.parse([cells])
                if kind_of(cells, values.to_numpy()) is Kind.NUMBERS:
                    yield column, marked
