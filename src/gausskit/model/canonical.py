"""Fisher's canonical variates: the directions that best separate the class means."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.rows import Rows
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.imputation import expected_rows
from gausskit.model.parameters import linear_form
from gausskit.model.regularisation import regularise
from gausskit.types import Floats

_OFF_CENTRE = 1e-6
"""A class's part in an axis, which has unit length. Anything less may be rounding, whose sign is chance."""

_PARALLEL = 1e-4
"""Two directions that differ by less than this share are the same, but for rounding."""


def check_components(wanted: Any, moments: ClassMoments) -> None:
    most = min(len(moments.classes) - 1, moments.n_features)
    if wanted is not None and not (isinstance(wanted, int | np.integer) and 1 <= wanted <= most):
        raise ValueError(
            f"n_components must be from 1 to min(classes - 1, features) = {most}, not {wanted!r}."
        )


def variate_names(count: int) -> list[str]:
    return [f"CV{axis + 1}" for axis in range(count)]


def by_variate(matrix: Floats) -> dict[str, Floats]:
    return dict(zip(variate_names(matrix.shape[1]), matrix.T, strict=True))


@dataclass(frozen=True)
class CanonicalAxes:
    """The eigenvectors of W^-1 B, scaled to unit variance under the model's pooled covariance.

    Each axis points so that the first class whose mean is off its centre lies on the negative side,
    a rule that depends on neither the units nor the order of the columns.
    """

    pooled: Discriminant
    centre: Floats
    axes: Floats
    """(kept columns, variates)."""
    covariances: Floats
    """Within the classes, of each kept column with each variate."""
    eigenvalues: Floats

    @classmethod
    def of(cls, model: Discriminant) -> CanonicalAxes:
        if not model.covariances.factor.shared:
            recipe = replace(model.recipe, pooling=1.0, shrinkage=model.covariances.shrinkage)
            model = replace(model, recipe=recipe, covariances=regularise(model.screening, recipe))
        family = model.screening.family
        factor = model.covariances.factor
        moments = family.moments
        centre = moments.grand_mean
        offsets = (moments.means - centre) * np.sqrt(moments.counts / family.total_divisor)[:, None]
        placements, lengths, directions = np.linalg.svd(factor.whiten(offsets), full_matrices=False)

        count = min(len(moments.counts) - 1, len(centre))
        first = (np.abs(placements[:, :count]) > _OFF_CENTRE).argmax(axis=0)
        signs = -np.sign(placements[first, np.arange(count)])
        covariances = factor.unwhiten(directions[:count]) * signs[:, None]
        return cls(model, centre, factor.solve(covariances).T, covariances.T, lengths[:count] ** 2)

    @property
    def deviations(self) -> Floats:
        """Of each kept column, under the model's pooled covariance."""
        family = self.pooled.screening.family
        shrinkage = self.pooled.covariances.shrinkage
        return np.sqrt(
            (1 - shrinkage) * family.variances + shrinkage * family.target(self.pooled.recipe.target)
        )

    @property
    def standardised(self) -> Floats:
        """The axes, free of the columns' units."""
        return self.axes * self.deviations[:, None]

    @property
    def loadings(self) -> Floats:
        """The within-class correlation of each kept column with each variate."""
        return self.covariances / self.deviations[:, None]

    @property
    def centroids(self) -> Floats:
        """The class means, as (K, variates)."""
        return (self.pooled.screening.family.moments.means - self.centre) @ self.axes

    @property
    def shares(self) -> Floats:
        """The share of the between-class variance on each axis."""
        total = self.eigenvalues.sum()
        return self.eigenvalues / total if total else self.eigenvalues

    @property
    def cut_off(self) -> float | None:
        """The variate's value above which a linear model names the second of its two classes.

        None if the decision does not follow that variate alone.
        """
        slopes, intercepts = linear_form(self.pooled)
        slope = (slopes[1] - slopes[0])[self.pooled.screening.kept]
        rate = slope @ self.covariances[:, 0]  # of the log-odds, for each unit of the variate
        remainder = (slope - rate * self.axes[:, 0]) * self.deviations
        costs = 1 - np.eye(2) if self.pooled.rule.costs is None else self.pooled.rule.costs
        with np.errstate(all="ignore"):
            needed = np.log((costs[0, 1] - costs[0, 0]) / (costs[1, 0] - costs[1, 1]))
            value = (needed - (intercepts[1] - intercepts[0]) - slope @ self.centre) / rate
        is_parallel = np.abs(remainder).max() <= _PARALLEL * rate * np.abs(self.standardised).max()
        return float(value) if is_parallel and np.isfinite(value) else None

    def transform(self, rows: Rows, count: int | None = None) -> Floats:
        """The first `count` variates. Missing cells take their expected values given the rest of the row."""
        axes = self.axes[:, :count]

        def project(block: Block) -> Floats:
            variates = axes.T @ (block.values - self.centre).T
            if len(odd := np.flatnonzero(~np.isfinite(variates[0]))):
                variates[:, odd] = axes.T @ (expected_rows(self.pooled, block, odd) - self.centre).T
            return variates

        return self.pooled.each_block(rows, project, axes.shape[1])
