"""The clouds that a model takes the rows to form: one for each class, or one for each subclass."""

from typing import NamedTuple

import numpy as np

from gausskit.data.rows import Rows
from gausskit.model.discriminant import Discriminant
from gausskit.model.simulation import simulate
from gausskit.types import Floats, Indices


class Shapes(NamedTuple):
    clouds: Discriminant
    owners: Indices
    """The class of each, in order."""

    def mahalanobis(self, rows: Rows) -> Floats:
        """The distance of each row from the nearest cloud of each class, as (N, K)."""
        distances = self.clouds.mahalanobis(rows)
        classes, starts = np.unique(self.owners, return_index=True)
        return (
            distances if len(classes) == len(self.owners) else np.minimum.reduceat(distances, starts, axis=1)
        )

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """Rows of features, and the position of each one's class."""
        rows, clouds = simulate(self.clouds, count, rng)
        return rows, self.owners[clouds]
