"""The classes that a model reports on: those that have rows, and any that were only declared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gausskit.data.labels import locate, unite
from gausskit.data.spelling import as_text, from_text
from gausskit.types import Indices, Labels


def with_declared(classes: Labels, declared: Labels | None) -> Labels:
    """The classes and the declared ones, in order. The text '3' declares the class 3, and the reverse."""
    if declared is None or len(absent := declared[locate(declared.tolist(), classes) < 0]) == 0:
        return classes
    if len(classes) and _are_text(classes) != _are_text(absent):
        absent = as_text(absent) if _are_text(classes) else from_text(absent)
    return unite([classes, absent])[0]


@dataclass(frozen=True)
class Roster:
    classes: Labels
    present: Indices
    """Where the classes that have rows lie among them."""

    @classmethod
    def of(cls, present: Labels, declared: Labels | None) -> Roster:
        classes = with_declared(present, declared)
        return cls(classes, classes.searchsorted(present))

    def spread(self, values: NDArray[Any], filler: float, axis: int = 0) -> NDArray[Any]:
        """Values for the classes that have rows, with `filler` for the others."""
        if len(self.present) == len(self.classes):
            return values
        by_class = np.moveaxis(values, axis, 0)
        result = np.full((len(self.classes), *by_class.shape[1:]), filler, np.float64)
        result[self.present] = by_class
        return np.moveaxis(result, 0, axis)


def _are_text(labels: Labels) -> bool:
    return isinstance(labels[0], str)
