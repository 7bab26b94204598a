"""Checking the names of output files, before any work is done."""

import errno
import os
from collections.abc import Sequence


def check_csv_name(output: str | None, writer: str) -> None:
    if (output or "").lower().endswith((".parquet", ".xlsx", ".xls", ".gz", ".tsv")):
        raise ValueError(f"{writer} writes CSV, so {output} would be misnamed. End the name in .csv.")


def check_output(output: str | None, inputs: Sequence[str], option: str = "-o") -> None:
    """Refuse an output that has no folder or would replace an input."""
    if output is None:
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", output)
    if os.path.isfile(output) and any(os.path.exists(p) and os.path.samefile(output, p) for p in inputs):
        raise ValueError(
            f"{output} is also an input, and would be overwritten. Give another name to {option}."
        )
