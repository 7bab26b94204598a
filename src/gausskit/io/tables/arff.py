"""Weka's ARFF: a list of attributes above comma-separated rows.

SciPy's reader is not used, as it refuses strings, accents, and quotes that the first row lacks.
"""

import csv
import re
from collections.abc import Iterable

import polars as pl

from gausskit.data.texts import Kind
from gausskit.io.tables.cells import NumberFormat
from gausskit.io.tables.header import Row
from gausskit.io.tables.layout import Layout, distinct_names
from gausskit.io.tables.reader import Reader, ReadOptions
from gausskit.io.tables.text_file import open_text
from gausskit.io.tables.whole import WholeTable

_ATTRIBUTE = re.compile(
    r"""(?i)@attribute\s+(?:(['"])(?P<quoted>.*?)(?<!\\)\1|(?P<bare>[^\s{]+))\s*(?P<type>.*)"""
)
_OPENING_QUOTE = re.compile(r"""(?:^|,)\s*(['"])""")


def read_arff(path: str, options: ReadOptions) -> Reader:
    with open_text(path, options.encoding) as (text, _):
        stripped = ((number, line.strip()) for number, line in enumerate(text, 1))
        lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
        layout = _read_attributes(line for _, line in lines)
        frame, places = layout.frame(((number, _row(line)) for number, line in lines), "line")
    return WholeTable(frame.select(pl.all().replace("?", None)), places, layout, NumberFormat(), "line")


def _read_attributes(lines: Iterable[str]) -> Layout:
    attributes = []
    for line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.fullmatch(line):
            attributes.append(found)
    if not attributes:
        raise ValueError("it has no @attribute line.")
    names, notes = distinct_names([found["quoted"] or found["bare"] or "" for found in attributes])
    types = dict(zip(names, (found["type"] for found in attributes), strict=True))
    orders = {name: tuple(_cells(own[1 : own.rfind("}")])) for name, own in types.items() if own[:1] == "{"}
    kinds = dict.fromkeys(orders, Kind.CATEGORICAL)
    kinds |= {name: Kind.DATES for name, own in types.items() if own.lower().startswith("date")}
    return Layout(names, True, 0, tuple(notes), kinds=kinds, orders=orders, has_nulls=True)


def _row(line: str) -> Row:
    if line.startswith("{"):
        raise ValueError("it is sparse ARFF, which gausskit does not read; save it as dense ARFF first.")
    return _cells(line)


def _cells(line: str) -> Row:
    """Weka quotes with ', and other programs with \"."""
    quote = found[1] if (found := _OPENING_QUOTE.search(line)) else "'"
    (cells,) = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
    return [cell.strip() for cell in cells]
