"""One sheet of an Excel workbook. The format caps its size, so it is read whole."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from gausskit.io.advice import Message, Remedy
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.headings import match_name
from gausskit.io.tables.layout import find_layout
from gausskit.io.tables.reader import Cells, Reader, ReadOptions
from gausskit.messages import word_list

_HEAD_ROWS = 1000
"""Rows that decide the sheet, the header and the decimal mark: about as many as the head of a text file."""

_CELL_BYTES = 8
"""About what a cell would take as text, by which batches are sized."""

_COVER_SHEET_ROWS = 2
"""A cover sheet may have this many rows with a number, such as a date and a version."""


class Workbook(Reader):
    unit = "row"

    def __init__(self, path: str, options: ReadOptions) -> None:
        cells, notes = _read_sheet(path, options.sheet)
        typed_as_text = (cell.strip() for row in cells[:_HEAD_ROWS] for cell in row if isinstance(cell, str))
        self.number_format = options.number_format or NumberFormat.detect(typed_as_text, semicolons=False)
        rows = [[self._spelling(cell) for cell in row] for row in cells]
        while rows and not any(rows[-1]):
            rows.pop()
        layout = find_layout(rows[:_HEAD_ROWS], options.header)
        self.layout = replace(layout, notes=(*notes, *layout.notes))
        self._frame, self._places = layout.frame(enumerate(rows[layout.start :], layout.start + 1), self.unit)

    def batches(self, columns: Sequence[int], numeric: Collection[int], size: int) -> Iterator[Cells]:
        height, width = self._frame.shape
        step = max(1, size // (_CELL_BYTES * width))
        for start in range(0, height, step):
            series = self._frame.slice(start, step).get_columns()
            stop = min(start + step, height)
            skipped = 0 if start else self._places[-1] - self._places[0] + 1 - height
            yield Cells(
                {column: series[column] for column in columns},
                self._places[start:stop],
                stop / height,
                skipped,
            )

    def _spelling(self, cell: object) -> str:
        """Write a cell as a CSV file would hold it, so that one set of rules serves both."""
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", self.number_format.decimal)
        return str(cell).upper() if isinstance(cell, bool) else str(cell).strip()


def _read_sheet(path: str, wanted: str | None) -> tuple[Sequence[Sequence[object]], list[Message]]:
    """Return the cells of the wanted sheet, or else of the first visible one with numbers, and notes."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is None:
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
        else:
            names = [match_name(wanted, book.sheet_names, "sheet")]
        chosen = ""
        chosen_cells: Sequence[Sequence[object]] = []
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            numeric_rows = sum(
                any(isinstance(cell, float | int) for cell in row) for row in cells[:_HEAD_ROWS]
            )
            is_data = numeric_rows > _COVER_SHEET_ROWS
            if is_data or len(cells) > len(chosen_cells):
                chosen = name
                chosen_cells = cells
            if is_data:
                break
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error}); save it as xlsx or CSV.") from None
    note = Message(f"Read the sheet {chosen!r} out of {word_list(names)}", Remedy.SHEET)
    return chosen_cells, [note] if len(names) > 1 else []
