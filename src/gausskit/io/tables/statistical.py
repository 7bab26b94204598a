"""The files of SPSS, Stata and SAS. What they declare to be missing is, and value labels name levels."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from gausskit.data.texts import Kind
from gausskit.io.advice import Message, ReadError, Remedy
from gausskit.io.tables.cells import NumberFormat, as_text
from gausskit.io.tables.layout import Layout
from gausskit.io.tables.reader import Reader, ReadOptions
from gausskit.io.tables.whole import WholeTable
from gausskit.messages import word_list

_PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}


def read_statistical(ending: str, path: str, options: ReadOptions) -> Reader:
    frame, metadata = _read(ending, path, options.encoding)
    labels = {name: _by_spelling(codes) for name, codes in metadata.variable_value_labels.items()}
    kinds = {name: Kind.DATES for name, dtype in frame.schema.items() if dtype.is_temporal()}
    notes = []
    for name, own in labels.items():
        codes = as_text(frame[name]).drop_nulls().unique().to_list()
        labelled = sorted(code for code in codes if code in own)
        # An age may have a label for 99 alone, and a scale for its two ends.
        if 2 * len(labelled) > len(codes):
            kinds[name] = Kind.CATEGORICAL
        elif labelled and frame[name].dtype.is_numeric():
            examples = word_list(labelled, lambda code, own=own: f"{code} ({own[code]})")  # type: ignore[misc]
            notes.append(Message(f"{name!r} is read as numbers, its labelled values included: {examples}."))
    orders = {name: tuple(own.values()) for name, own in labels.items()}
    layout = Layout(
        tuple(frame.columns),
        has_header=True,
        start=0,
        notes=tuple(notes),
        kinds=kinds,
        orders=orders,
        value_labels=labels,
        has_nulls=True,
    )
    return WholeTable(frame, range(1, len(frame) + 1), layout, options.number_format or NumberFormat())


def _read(ending: str, path: str, encoding: str) -> tuple[pl.DataFrame, Any]:
    import pyreadstat

    # These files name their own encoding, so only one that the user gave overrides it.
    settings = {} if encoding == ReadOptions.encoding else {"encoding": encoding}
    try:
        return getattr(pyreadstat, f"read_{ending}")(path, output_format="polars", **settings)
    except UnicodeError:
        raise ReadError(Message("its text is not in the encoding that it names", Remedy.ENCODING)) from None
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"it is not a whole, readable {_PROGRAMS[ending]} file ({error}).") from None


def _by_spelling(labels: Mapping[Any, str]) -> dict[str, str]:
    """Each label under its code as `as_text` spells it, in the order of the codes. Stata's .a comes last."""
    codes = sorted(labels, key=lambda code: (isinstance(code, str), code))
    return {str(code).removesuffix(".0"): labels[code].strip() for code in codes if labels[code].strip()}
