"""Ranking the numbers by how well each separates the classes on its own."""

import numpy as np

from gausskit.data.categories import number_positions
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Indices

_DECIMALS = 9
"""Copies of a column must tie, in whatever order their rows were summed."""


def numbers_by_strength(moments: ClassMoments) -> Indices:
    """The strongest first, by the values that each really had. Constant columns come last.

    Without gaps this is the order of their F ratios. With them it is about that of their p-values, so that a
    handful of values cannot come first by chance.
    """
    observed = moments.as_observed()
    degrees = observed.sizes @ observed.class_shares - np.count_nonzero(observed.counts, axis=0)
    with np.errstate(all="ignore"):
        strengths = np.log(degrees * np.log1p(observed.between_squares / observed.within_squares)).round(
            _DECIMALS
        )
    strengths[np.isnan(strengths) | (moments.low >= moments.high)] = -np.inf
    numbers = number_positions(moments.names, moments.n_features)
    return numbers[np.argsort(-strengths[numbers], kind="stable")]
