"""A spreadsheet's last row of totals, which would pass for one enormous case."""

import numpy as np
import polars as pl

_LEAST_ROWS = 4
"""Among fewer, one row is the sum of the others by chance too often."""

_ROUNDING = 1e-3
"""As a share of the total. A sheet saves its numbers as they are shown, but adds up all their digits."""

_LONE_TOTAL_RATIO = 2
"""A total must exceed the other values in some column; so many times over, if it is the only one."""


class RunningTotals:
    """Follows the numbers of one file."""

    def __init__(self) -> None:
        self.n_rows = 0
        self.sums = np.zeros(1)

    def end_with_total(self, numbers: pl.DataFrame) -> bool:
        """Take in more rows, and say whether the last one's numbers are the sums of all before it."""
        if numbers.is_empty():
            return False
        last = np.array(numbers.row(-1), np.float64)
        self.n_rows += len(numbers)
        with np.errstate(all="ignore"):
            self.sums = self.sums + np.array([column.sum() for column in numbers])
            differs = np.abs((self.sums - last) - last) > _ROUNDING * np.abs(last)
        telling = np.flatnonzero(np.abs(last) > 0)
        if self.n_rows <= _LEAST_ROWS or differs.any() or len(telling) == 0:
            return False
        ratio = 1 if len(telling) > 1 else _LONE_TOTAL_RATIO
        greatest = np.nanmax(np.abs(numbers[:-1].to_numpy()[:, telling]), axis=0, initial=0)
        return bool((np.abs(last[telling]) > ratio * greatest).any())
