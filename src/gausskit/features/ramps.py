"""Cutting each column into stretches, so that any function of it is near a sum of straight pieces."""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.categories import Lineage
from gausskit.features.feature_map import FeatureMap
from gausskit.types import Floats, Indices, Names


@dataclass(frozen=True)
class Ramps(FeatureMap):
    """Ramp i rises by 1 as `columns[i]` goes from `starts[i]` to `ends[i]`, and is level elsewhere.

    Each is taken about its mean, which is also what a missing cell gets.
    """

    columns: Indices
    starts: Floats
    ends: Floats
    means: Floats

    def __call__(self, values: Floats) -> Floats:
        # With a row for each ramp, every step runs along the long axis.
        ramps = values.T[self.columns]
        ramps -= self.starts[:, None]
        ramps *= 1 / (self.ends - self.starts)[:, None]
        np.clip(ramps, 0, 1, out=ramps)
        ramps -= self.means[:, None]
        if np.isnan(ramps.sum()):
            ramps[np.isnan(ramps)] = 0
        return ramps.T

    def n_features(self, n_columns: int) -> int:
        return len(self.columns)

    def feature_names(self, names: Names) -> Names:
        return None

    def following(self, lineage: Lineage) -> Ramps:
        """The same ramps, of columns that later features have moved."""
        return replace(self, columns=lineage.places[self.columns])
