"""What the functions that compare classes are given."""

from typing import Any

from gausskit.data.source import Source
from gausskit.io.points import points_source
from gausskit.model.class_moments import ClassMoments
from gausskit.moments import Moments


def moments_or_source(X: Any, y: Any, weights: Any) -> ClassMoments | Source:
    if isinstance(X, Moments):
        if y is not None or weights is not None:
            raise ValueError("Moments hold their labels and weights already, so give nothing else.")
        return X._moments
    if isinstance(X, Source):
        return X
    if y is None:
        raise ValueError("y is needed: the class of each row.")
    return points_source(X, y, weights)
