"""One sheet of an Excel workbook. The format caps its size, so it is read whole."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from gausskit.io.advice import Message, Remedy
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.header import Row
from gausskit.io.tables.headings import match_name, unmatched
from gausskit.io.tables.layout import find_layout
from gausskit.io.tables.reader import Reader, ReadOptions
from gausskit.io.tables.whole import HEAD_ROWS, of_grid
from gausskit.messages import word_list

_COVER_SHEET_ROWS = 2
"""A cover sheet may have this many rows with a number, such as a date and a version."""


class _Sheet(NamedTuple):
    name: str
    cells: Sequence[Sequence[object]]
    merit: tuple[int, bool, int]
    """How many of the sought columns it has; whether it has numbers; and if not, its length."""


def read_workbook(path: str, options: ReadOptions) -> Reader:
    cells, notes = _read_sheet(path, options)
    typed_as_text = (cell.strip() for row in cells[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    number_format = options.number_format or NumberFormat.detect(typed_as_text, semicolons=False)
    rows = _as_rows(cells, number_format)
    while rows and not any(rows[-1]):
        rows.pop()
    return of_grid(rows, options, number_format, "row", notes)


def _as_rows(cells: Sequence[Sequence[object]], number_format: NumberFormat) -> list[Row]:
    """Write the cells as a CSV file would hold them, so that one set of rules serves both."""

    def spelling(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", number_format.decimal)
        return str(cell).upper() if isinstance(cell, bool) else str(cell).strip()

    return [[spelling(cell) for cell in row] for row in cells]


def _read_sheet(path: str, options: ReadOptions) -> tuple[Sequence[Sequence[object]], list[Message]]:
    """Return the cells of the wanted sheet, or else of the first visible one of most merit, and notes."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sought = {str(name) for name in options.sought if name is not None}
    best = _Sheet("", [], (0, False, 0))
    try:
        with open(path, "rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if options.sheet is None:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        else:
            names = [match_name(options.sheet, book.sheet_names, "sheet")]
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            cells[: options.skip] = [[] for _ in cells[: options.skip]]
            numeric_rows = sum(
                any(isinstance(cell, float | int) for cell in row) for row in cells[:HEAD_ROWS]
            )
            is_data = numeric_rows > _COVER_SHEET_ROWS
            n_found = _count_found(sought, cells, options) if sought and len(names) > 1 else len(sought)
            if (merit := (n_found, is_data, 0 if is_data else len(cells))) > best.merit:
                best = _Sheet(name, cells, merit)
            if is_data and n_found == len(sought):
                break
    except CalamineError as error:
        raise ValueError(f"it is not a readable workbook ({error}); save it as xlsx or CSV.") from None
    note = Message(f"Read the sheet {best.name!r} out of {word_list(names)}", Remedy.SHEET)
    return best.cells, [note] if len(names) > 1 else []


def _count_found(sought: Collection[str], cells: Sequence[Sequence[object]], options: ReadOptions) -> int:
    """Only a header counts, since a sheet that explains the columns names them too."""
    names: Sequence[str] = ()
    if options.transpose:
        names = [str(row[0]) for row in cells if row]
    else:
        with suppress(ValueError):
            names = find_layout(
                _as_rows(cells[: options.skip + HEAD_ROWS], NumberFormat()), options.header
            ).names
    return len(sought) - len(unmatched(list(sought), names))
