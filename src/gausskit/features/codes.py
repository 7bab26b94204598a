"""Values that the user has declared to stand for a missing cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.types import Floats


def as_number(code: str) -> float | None:
    """With either decimal mark. None for a word."""
    try:
        return float(code.replace(",", "."))
    except ValueError:
        return None


@dataclass(frozen=True)
class Codes(FeatureMap):
    numbers: tuple[float, ...]

    @classmethod
    def among(cls, spellings: Sequence[str]) -> FeatureMap:
        """The map for those of the codes that are numbers, also as single precision would store them."""
        numbers = np.array([number for number in map(as_number, spellings) if number is not None])
        with np.errstate(over="ignore"):
            both = np.union1d(numbers, numbers.astype(np.float32))
        return cls(tuple(both.tolist())) if len(both) else IDENTITY

    def __call__(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.numbers), np.nan, values)
