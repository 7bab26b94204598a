"""The options that mend, or undo, what is said of how a file was read."""

from collections.abc import Iterable

from gausskit.io.advice import Message, Remedy

ENDINGS = {
    Remedy.ENCODING: "; name its encoding with --encoding (such as cp1252, gb18030 or utf-16).",
    Remedy.SEPARATOR: ", give --separator.",
    Remedy.DECIMAL_MARK: "; give the decimal mark with --decimal . or --decimal ,",
    Remedy.HEADER_OR_NOT: "; say whether it holds column names with --header or --no-header.",
    Remedy.FIRST_ROW_AS_DATA: "; --no-header makes them data.",
    Remedy.FIRST_ROW_AS_NAMES: "; --header reads the first row as names.",
    Remedy.SHEET: "; --sheet picks another.",
    Remedy.COLUMNS: " (--columns overrides this).",
    Remedy.CELL: "; correct or empty the cell, or pick columns with --columns.",
    Remedy.ROW: "; mend or delete it, or check --separator.",
}


def with_options(messages: Iterable[Message]) -> list[str]:
    return [message.worded(ENDINGS) for message in messages]
