"""The settings that tuning tries."""

from typing import Any, NamedTuple

import numpy as np

from gausskit.model.recipe import Target
from gausskit.types import Floats

SHARES = np.array([0, 0.03, 0.12, 0.3, 0.5, 0.7, 0.85, 1])
"""How much of an average class's covariance is the pooled one; a pooling's effect depends on K."""

FEW_SHARES = np.array([0.03, 0.4, 1])
"""Near QDA, between, and LDA: for when each share is dear."""

SHRINKAGES = np.array([0, 0.001, 0.01, 0.03, 0.08, 0.2, 0.35, 0.5, 0.7, 0.9, 1])
"""Closer together near 0, where a little shrinkage moves the smallest eigenvalues most."""

_TINY_SHRINKAGES = 10.0 ** np.arange(-9, -3)
_FAINT = 0.01
"""These are tried too where most eigenvalues of the correlations are this faint, as in spectra."""

HEAVINESS = np.array([0, 1 / 20, 1 / 5])
"""1 / tails: Gaussian, slightly heavy and heavy."""

_DIGITS = 3
"""As good as any more, and a value that can be read and typed."""


class Scope(NamedTuple):
    """The kind of model that a search is among."""

    heaviness: Floats = HEAVINESS
    predictive: bool = True
    max_features: int | None = None


class Shape(NamedTuple):
    """What an eigendecomposition depends on. One serves every shrinkage and tail."""

    target: Target
    share: float


class Setting(NamedTuple):
    """A point on the grid, or between its points."""

    target: Target
    share: float
    shrinkage: float
    heaviness: float

    @property
    def shape(self) -> Shape:
        return Shape(self.target, self.share)


def shrinkages_for(eigenvalues: Floats) -> Floats:
    """Given those of the pooled correlations. Under a hundredth of their median, shrinkage does little."""
    middle = np.median(eigenvalues)
    if middle >= _FAINT:
        return SHRINKAGES
    return np.union1d(SHRINKAGES, _TINY_SHRINKAGES[_TINY_SHRINKAGES >= middle / 100])


def pooling_of(share: float, n_classes: int) -> Floats:
    """The pooling of each class, or the one of them all, that gives the pooled covariance this share."""
    if share == 1:
        return np.ones(1)
    return np.full(n_classes, rounded(share / (share + (1 - share) * n_classes)))


def tails_of(heaviness: float) -> float | None:
    return rounded(1 / heaviness) if heaviness else None


def rounded(value: Any) -> float:
    return float(f"{value:.{_DIGITS}g}")
