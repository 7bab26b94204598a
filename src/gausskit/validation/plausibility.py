"""Whether the classes could be Gaussian. If so, anything more flexible has more to prove."""

import numpy as np

from gausskit.fitting.training import Training
from gausskit.linalg.blocks import TINY
from gausskit.model.discriminant import Discriminant

_LEVEL = 0.01
"""The chance that some column of Gaussian classes seems not to be normal."""


def could_be_gaussian(training: Training, base: Discriminant) -> bool:
    """Not if there is a category, or if a column fails Jarque and Bera's test within the classes."""
    if base.screening.references:
        return False
    codes = training.batch.codes
    residuals = training.values[:, base.screening.kept] - base.ellipsoids.means[codes]
    is_present = ~np.isnan(residuals)
    residuals[~is_present] = 0
    weights = is_present * (training.weights / training.unit)[:, None]
    squares = np.zeros((len(base.classes), residuals.shape[1]))
    counts = np.zeros_like(squares)
    np.add.at(squares, codes, weights * residuals**2)
    np.add.at(counts, codes, weights)
    scores = residuals * np.sqrt(counts / np.maximum(squares, TINY * counts + TINY))[codes]

    sizes = np.maximum(counts.sum(axis=0), TINY)
    cubes = weights * scores * scores * scores
    skewness = cubes.sum(axis=0) / sizes
    excess = (cubes * scores).sum(axis=0) / sizes - 3
    statistics = sizes * (skewness**2 / 6 + excess**2 / 24)
    # Each is chi-square on two degrees of freedom, whose tail is exp(-x / 2).
    return bool(statistics.max() < 2 * np.log(len(statistics) / _LEVEL))
