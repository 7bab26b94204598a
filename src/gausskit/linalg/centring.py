"""Moving rows near the origin before they are multiplied, so that large values do not cancel."""

import numpy as np

from gausskit.types import Floats

NARROW = 24
"""Rows with fewer cells are too short to vectorise, so blocks of them are laid out by column."""


def middle(means: Floats) -> Floats:
    """A point among the classes that one distant class does not move."""
    return np.sort(means, axis=0)[len(means) // 2]


def centred(block: Floats, centre: Floats) -> Floats:
    """`block - centre`, in the layout that suits its width."""
    return np.subtract(block, centre, order="F" if block.shape[1] < NARROW else "K")
