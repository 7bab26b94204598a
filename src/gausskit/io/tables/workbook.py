"""One sheet of an Excel workbook. The format caps its size, so it is read whole."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.layout import find_layout
from gausskit.io.tables.names import find_names, quoted_list
from gausskit.io.tables.reader import Cells, Options

_HEAD_ROWS = 1000
_CELL_BYTES = 8


class Workbook:
    unit = "row"

    def __init__(self, path: str, options: Options) -> None:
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
            series, stop = self._frame.slice(start, step).get_columns(), min(start + step, height)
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


def _read_sheet(path: str, wanted: str | None) -> tuple[Sequence[Sequence[object]], list[str]]:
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
            names = [book.sheet_names[find_names([wanted], book.sheet_names, "sheet")[0]]]
        chosen: tuple[str, Sequence[Sequence[object]]] = ("", [])
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            numeric_rows = sum(
                any(isinstance(cell, float | int) for cell in row) for row in cells[:_HEAD_ROWS]
            )
            if numeric_rows > 2 or len(cells) > len(chosen[1]):
                chosen = name, cells
            if numeric_rows > 2:  # more than a cover sheet has
                break
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error}); save it as xlsx or CSV.") from None
    note = f"Read the sheet {chosen[0]!r} out of {quoted_list(names)}; --sheet picks another."
    return chosen[1], [note] if len(names) > 1 else []
