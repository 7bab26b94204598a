"""Values that the user has declared to stand for a missing cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.types import Floats


def is_number(code: str) -> bool:
    try:
        float(code)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class Codes(FeatureMap):
    numbers: tuple[float, ...]

    @classmethod
    def among(cls, spellings: Sequence[str]) -> FeatureMap:
        """The map for those of the codes that are numbers, also as single precision would store them."""
        numbers = np.array([float(spelling) for spelling in spellings if is_number(spelling)])
        with np.errstate(over="ignore"):
            both = np.union1d(numbers, numbers.astype(np.float32))
        return cls(tuple(both.tolist())) if len(both) else IDENTITY

    def __call__(self, values: Floats) -> Floats:
        return np.where(np.isin(values, self.numbers), np.nan, values)
