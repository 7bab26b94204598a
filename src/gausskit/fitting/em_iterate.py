"""The model at one step of EM."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gausskit.linalg.factor import Factor
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import CovarianceFamily
from gausskit.model.recipe import Recipe
from gausskit.model.regularisation import Covariances, regularise
from gausskit.model.screening import Screening, screen_columns
from gausskit.types import Floats, Indices


@dataclass(frozen=True)
class Iterate:
    """Only its `free` columns are random; the rest follow from them."""

    moments: ClassMoments
    screening: Screening
    covariances: Covariances
    recipe: Recipe

    @classmethod
    def of(cls, moments: ClassMoments, recipe: Recipe) -> Iterate:
        # Without names, since what is done for a lacking level must not get into the moments.
        screening = screen_columns(replace(moments.reduced_to(recipe.storage), names=None), unbiased=False)
        return cls(moments, screening, regularise(screening, recipe), recipe)

    @cached_property
    def free(self) -> Indices:
        free = np.setdiff1d(self.screening.kept, self.screening.separating)
        return free if len(free) else self.screening.kept

    @cached_property
    def factor(self) -> Factor:
        """The covariances of the free columns."""
        if len(self.free) == len(self.screening.kept):
            return self.covariances.factor
        moments = self.moments.reduced_to(self.recipe.storage).select(self.free)
        family = CovarianceFamily(moments, unbiased=False)
        return family.factor(self.covariances.pooling, self.covariances.shrinkage, self.recipe.target)

    @cached_property
    def dependent(self) -> tuple[Indices, Floats]:
        """The columns that vary but are not free, and their regression on the free ones."""
        scatter = self.moments.scatter
        varying = np.flatnonzero(scatter.diagonals.any(axis=0))
        columns = np.setdiff1d(varying, [*self.free, *self.screening.constant])
        if len(columns) == 0 or self.screening.scarce or not scatter.storage.is_square:
            return columns[:0], np.zeros((len(self.free), 0))
        return columns, scatter.regression(self.free, columns)
