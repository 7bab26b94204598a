"""Fisher's canonical variates: the directions that best separate the class means."""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.rows import Rows
from gausskit.linalg.centring import centred
from gausskit.model.discriminant import Discriminant
from gausskit.model.imputation import expected_rows
from gausskit.model.regularisation import regularise
from gausskit.types import Floats

_OFF_CENTRE = 1e-6
"""A class's part in an axis, which has unit length. Anything less may be rounding, whose sign is chance."""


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
        axes = factor.solve(factor.unwhiten(directions[:count])).T * signs
        return cls(model, centre, axes, lengths[:count] ** 2)

    @property
    def shares(self) -> Floats:
        """The share of the between-class variance on each axis."""
        total = self.eigenvalues.sum()
        return self.eigenvalues / total if total else self.eigenvalues

    def transform(self, rows: Rows, count: int | None = None) -> Floats:
        """The first `count` variates. Missing cells take their expected values given the rest of the row."""
        axes = self.axes[:, :count]

        def project(block: Block) -> Floats:
            variates = axes.T @ centred(block.values, self.centre).T
            if len(odd := np.flatnonzero(~np.isfinite(variates[0]))):
                variates[:, odd] = axes.T @ (expected_rows(self.pooled, block, odd) - self.centre).T
            return variates

        return self.pooled.each_block(rows, project, axes.shape[1])
