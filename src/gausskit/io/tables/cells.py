"""What a cell means: a number, a missing value or text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from gausskit.io.advice import Message, ReadError, Remedy
from gausskit.io.columns.words import MISSING_MARKS
from gausskit.messages import excerpt

# Infinity is no valid feature value, so it stands for every cell that is neither a number nor missing.
INVALID = math.inf

_BOOLEANS = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}([,'\s][0-9]{3})+(\.[0-9]+)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}([.'\s][0-9]{3})+(,[0-9]+)?"),
}
_OVERFLOWING = re.compile(r"(?i)[+-]?(inf(inity)?|[0-9.]+e.*)")


@dataclass(frozen=True)
class NumberFormat:
    """A file's decimal mark. The other mark sets off thousands only where the user `declared` this one."""

    decimal: str = "."
    declared: bool = False
    codes: frozenset[str] = frozenset()
    """Further words for a missing number, in lower case."""

    @classmethod
    def detect(cls, cells: Iterable[str], *, semicolons: bool) -> NumberFormat:
        """Take the mark from the cells in which it cannot be setting off thousands."""
        votes = {".": 0, ",": 0}
        doubtful = None
        for cell in cells:
            mark = "," if cell.rfind(",") > cell.rfind(".") else "."
            if _AMBIGUOUS.fullmatch(cell):
                doubtful = cell
            elif mark in cell and (_NUMBER.fullmatch(cell) or _GROUPED[mark].fullmatch(cell)):
                votes[mark] += 1
        # Semicolons come from the countries that write a thousand as 1.000.
        if semicolons and doubtful and not any(votes.values()):
            raise ReadError(cls().complaint(doubtful))
        return cls("," if votes[","] > votes["."] else ".")

    def value(self, cell: str) -> float | None:
        """Return a cell's number, None if it is missing, and otherwise INVALID."""
        cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
        if cell in MISSING_MARKS or cell in self.codes:
            return None
        other = "," if self.decimal == "." else "."
        doubtful = other in cell and (self.declared or _AMBIGUOUS.fullmatch(cell))
        if not doubtful and _NUMBER.fullmatch(cell):
            return float(cell.replace(",", "."))
        if _GROUPED[self.decimal].fullmatch(cell) and (self.declared or self.decimal in cell):
            return float(re.sub(rf"[{other}'\s]", "", cell).replace(",", "."))
        return _BOOLEANS.get(cell, INVALID)

    def complaint(self, cell: str) -> Message:
        """Say what is wrong with an INVALID cell."""
        shown = excerpt(cell)
        if _AMBIGUOUS.fullmatch(cell):
            return Message(f"{shown} could hold a decimal mark or a thousands separator", Remedy.DECIMAL_MARK)
        if not self.declared and any(pattern.fullmatch(cell) for pattern in _GROUPED.values()):
            return Message(f"{shown} seems to hold thousands separators", Remedy.DECIMAL_MARK)
        kind = "a finite number" if _OVERFLOWING.fullmatch(cell) else "a number"
        return Message(f"{shown} is not {kind}", Remedy.CELL)

    def plain_values(self, text: pl.Series) -> pl.Series:
        """Convert the cells that are written in the usual way, at polars' speed; the rest become null."""
        if self.decimal == ",":
            text = text.str.replace_many([",", "."], [".", "_"])
        return text.cast(pl.Float64, strict=False)

    def parse(self, columns: Sequence[pl.Series]) -> list[pl.Series]:
        """Return each column as Float64 with the meaning of `value`, though NaN may stand for null."""
        parsed = list(columns)
        texts = {}
        for index, column in enumerate(columns):
            if isinstance(dtype := column.dtype, pl.Float64):
                continue
            if dtype.is_numeric() or dtype == pl.Boolean:
                parsed[index] = column.cast(pl.Float64)
            else:
                texts[index] = _as_string(column)
        if texts:
            # One long column costs one conversion, however wide the table is.
            values = self._values(pl.concat(texts.values(), rechunk=True))
            height = len(columns[0])
            for count, index in enumerate(texts):
                parsed[index] = values.slice(count * height, height)
        return parsed

    def _values(self, text: pl.Series) -> pl.Series:
        values = self.plain_values(text)
        unusual = (values.is_null() & text.is_not_null()).arg_true()
        if len(unusual):
            cells = text.gather(unusual).str.strip_chars()
            mended = self.plain_values(cells)
            meanings = {cell: self.value(cell) for cell in cells.filter(mended.is_null()).unique()}
            if meanings:
                mended = mended.fill_null(
                    cells.replace_strict(meanings, default=None, return_dtype=pl.Float64)
                )
            values = values.scatter(unusual, mended)
        return values.rechunk()


def as_text(column: pl.Series) -> pl.Series:
    """Return a column of any type as text without outer space, null where it is empty."""
    text = _as_string(column)
    spellings = text.drop_nulls().unique()  # labels are few, and seldom need any change
    clean = spellings.str.strip_chars().str.normalize("NFC")
    if column.dtype.is_float():  # whole-number labels become floats wherever one of them is missing
        clean = clean.str.strip_suffix(".0").replace("NaN", "")
    clean = clean.replace("", None)
    return text if clean.equals(spellings) else text.replace(spellings, clean)


def _as_string(column: pl.Series) -> pl.Series:
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:  # lists, durations and bytes
        return pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
