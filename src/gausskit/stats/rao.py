"""Wilks' lambda as an F statistic."""

from typing import Any, NamedTuple

import numpy as np


class RaoTest(NamedTuple):
    ratio: Any
    """The ratio of sums of squares that lambda amounts to: F df1 / df2."""
    df1: Any
    df2: Any

    @property
    def f(self) -> Any:
        return self.ratio * self.df2 / self.df1


def rao_test(log_lambda: Any, p: Any, q: Any, v: Any) -> RaoTest:
    """For p features, and q and v degrees of freedom between and within. It is exact if p or q is under 3."""
    excess = p**2 + q**2 - 5
    power = np.sqrt(np.where(excess > 0, ((p * q) ** 2 - 4) / np.maximum(excess, 1), 1))
    with np.errstate(over="ignore"):
        ratio = np.expm1(-log_lambda / power)
    return RaoTest(ratio, p * q, (v - (p - q + 1) / 2) * power - p * q / 2 + 1)
