"""Making some columns constant, so that they neither count nor leave a row incomplete."""

from dataclasses import dataclass

from gausskit.features.feature_map import FeatureMap
from gausskit.types import Floats, Indices


@dataclass(frozen=True)
class Blanking(FeatureMap):
    """Zeros in these `columns`."""

    columns: Indices

    def __call__(self, values: Floats) -> Floats:
        features = values.copy()
        features[:, self.columns] = 0
        return features
