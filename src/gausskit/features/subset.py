"""Some of the columns, each of which keeps its name or its position."""

from dataclasses import dataclass

from gausskit.features.feature_map import FeatureMap
from gausskit.types import Floats, Indices, Names


@dataclass(frozen=True)
class Subset(FeatureMap):
    columns: Indices

    def __call__(self, values: Floats) -> Floats:
        return values[:, self.columns]

    def n_features(self, n_columns: int) -> int:
        return len(self.columns)

    def feature_names(self, names: Names) -> Names:
        return tuple(j if names is None else names[j] for j in self.columns.tolist())
