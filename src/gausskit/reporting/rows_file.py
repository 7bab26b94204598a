"""The CSV file that has a line for each row of the data."""

import os
from typing import Any

import numpy as np
import polars as pl

from gausskit.data.source import Source
from gausskit.io.output import as_csv, replace_file
from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.reporting.material import Material
from gausskit.stats.casewise import Casewise


def rows_frame(material: Material, every_row: Source) -> pl.DataFrame:
    """`every_row` has the features of the analysis, and no labels."""
    found = Casewise.of(material.analysis, every_row)
    positions = np.arange(len(found.codes))
    naming = material.naming
    results = found.results(material.analysis)
    target = material.target or "class"
    name, names = ("row", positions + 1) if naming is None else (naming.heading, naming.names_at(positions))
    given: dict[str, Any] = {f"{name} (input)" if name in (*results, target) else name: names}
    given[f"{target} (input)" if target in results else target] = found.labels(material.analysis)
    return pl.DataFrame(given | results, nan_to_null=True)


def save_rows(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    with replace_file(path) as stream:
        for span in slices(len(frame), max(1, BLOCK_CELLS // frame.width)):
            stream.write(as_csv(frame[span], header=span.start == 0))
