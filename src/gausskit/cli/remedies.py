"""The options that mend, or undo, what is said of how a file was read."""

from argparse import Namespace
from collections.abc import Iterable, Mapping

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
    Remedy.EXCLUDE: " (--exclude leaves it out).",
    Remedy.NUMBERS_AS_TEXT: "; correct its cells, or name it in --exclude.",
    Remedy.CELL: "; correct or empty the cell, or name the column in --exclude.",
    Remedy.CELL_AMONG_FEW: "; correct or empty the cell, or name the column in --exclude or --categorical.",
    Remedy.TRANSPOSE: "; give --transpose.",
    Remedy.ROW: "; mend or delete it, or check --separator.",
}


_FOR_A_MODEL = ENDINGS | {
    Remedy.COLUMNS: ".",
    Remedy.EXCLUDE: ".",
    Remedy.NUMBERS_AS_TEXT: "; correct its cells.",
    Remedy.CELL: "; correct or empty the cell.",
    Remedy.CELL_AMONG_FEW: "; correct or empty the cell.",
}
"""A command that reads a model's columns has no options for choosing them."""


def endings(options: Namespace) -> Mapping[Remedy, str]:
    return ENDINGS if "columns" in options else _FOR_A_MODEL


def with_options(options: Namespace, messages: Iterable[Message]) -> list[str]:
    return [message.worded(endings(options)) for message in messages]
