"""The portion that some rows have in the moments of all."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import slices
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.parameters import widen
from gausskit.model.recipe import Recipe
from gausskit.model.subtraction import Portion
from gausskit.types import Floats, Indices


@dataclass(frozen=True)
class Summing:
    """A row with gaps takes out what EM put in, apart from its small conditional covariance."""

    moments: ClassMoments
    recipe: Recipe

    def portion(self, batch: Batch, rows: Indices, removed: Floats) -> Portion:
        """Of some rows in the order of their classes."""
        rows = rows[removed[rows] > 0]
        positions = self.moments.classes.searchsorted(batch.classes)

        def of_block(span: slice) -> Portion:
            codes = positions[batch.codes[rows[span]]]
            values = self._filled(batch.rows.take(rows[span]), codes)
            return Portion.of(self.moments, values, codes, removed[rows[span]])

        return reduce(add, map(of_block, slices(len(rows), batch.rows.block_rows(self.moments.n_features))))

    def _filled(self, values: Floats, codes: Indices) -> Floats:
        if not self.moments.had_gaps:
            return values
        guide = self._guide
        incomplete = np.isnan(values).any(axis=1)
        for k in np.unique(codes[incomplete]).tolist():
            own = np.flatnonzero(incomplete & (codes == k))
            z, _ = next(guide.ellipsoids.deviations(values[own][:, guide.screening.kept], [k]))
            values[own] = self.moments.means[k] + widen(guide, z)
        return values

    @cached_property
    def _guide(self) -> Discriminant:
        return Discriminant.build(self.moments, self.recipe, final=False)
