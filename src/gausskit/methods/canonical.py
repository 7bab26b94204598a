"""Fisher's canonical variates: the directions that best separate the class means."""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.core.distances import centred
from gausskit.core.mapping import Block
from gausskit.core.model import Model
from gausskit.core.rows import Rows
from gausskit.core.singular import regularise
from gausskit.core.types import Floats


@dataclass(frozen=True)
class Canonical:
    """The eigenvectors of W^-1 B, scaled to unit variance under the model's pooled covariance.

    Each axis points so that the first class whose mean is off its centre lies on the negative side,
    a rule that depends on neither the units nor the order of the columns.
    """

    pooled: Model
    centre: Floats
    axes: Floats
    """(kept columns, variates)."""
    eigenvalues: Floats

    @classmethod
    def of(cls, model: Model) -> "Canonical":
        if not model.covariances.factor.shared:
            recipe = replace(model.recipe, pooling=1.0, shrinkage=model.covariances.shrinkage)
            model = replace(model, recipe=recipe, covariances=regularise(model.space, recipe))
        family, factor = model.space.family, model.covariances.factor
        moments, centre = family.moments, family.moments.grand_mean
        offsets = (moments.means - centre) * np.sqrt(moments.counts / family.total_divisor)[:, None]
        placements, lengths, directions = np.linalg.svd(factor.whiten(offsets), full_matrices=False)
        count = min(len(moments.counts) - 1, len(centre))
        placements = placements[:, :count]
        first = (np.abs(placements) > 1e-6).argmax(axis=0)
        signs = -np.sign(placements[first, np.arange(count)])
        return cls(
            model, centre, factor.solve(factor.unwhiten(directions[:count])).T * signs, lengths[:count] ** 2
        )

    @property
    def shares(self) -> Floats:
        """The share of the between-class variance on each axis."""
        total = self.eigenvalues.sum()
        return self.eigenvalues / total if total else self.eigenvalues

    def transform(self, rows: Rows, count: int | None = None) -> Floats:
        """The first `count` variates. Missing cells take their expected values given the rest of the row."""
        axes, pooled = self.axes[:, :count], self.pooled

        def project(block: Block) -> Floats:
            variates = axes.T @ centred(block.values, self.centre).T
            if len(odd := np.flatnonzero(~np.isfinite(variates[0]))):
                variates[:, odd] = axes.T @ (pooled.expected_rows(block, odd) - self.centre).T
            return variates

        return pooled.densities.each_block(rows, project, np.empty((axes.shape[1], rows.shape[0]))).T
