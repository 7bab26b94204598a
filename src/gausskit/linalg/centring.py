"""The point that rows are moved from before they are multiplied, so that large values do not cancel."""

import numpy as np

from gausskit.types import Floats


def middle(means: Floats) -> Floats:
    """A point among the classes that one distant class does not move."""
    return np.sort(means, axis=0)[len(means) // 2]
