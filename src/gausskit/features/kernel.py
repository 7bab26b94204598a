"""Kernel features: how near a row is to each of some landmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.caching import Caching
from gausskit.features.feature_map import FeatureMap
from gausskit.features.ramps import Ramps
from gausskit.linalg.blocks import TINY, squared_norms
from gausskit.types import Floats, Indices, Names


@dataclass(frozen=True)
class KernelFeatures(Caching, FeatureMap):
    """exp(-|z - l|^2) for each landmark l, where z is a row's ramps times the `projection`.

    Each coordinate of z comes from one variable. If that is missing, the feature is its own mean over a
    normal coordinate, centred on 0, with its entry in `variances`.
    """

    ramps: Ramps
    projection: Floats
    landmarks: Floats
    variances: Floats

    def __call__(self, values: Floats) -> Floats:
        exponents = self._exponents(self.ramps(values) @ self.projection)
        if len(incomplete := _incomplete(values)):
            exponents[incomplete] += self._gaps(values[incomplete]) @ self._gap_exponents
        return np.exp(exponents, out=exponents)

    def n_features(self, n_columns: int) -> int:
        return len(self.landmarks)

    def feature_names(self, names: Names) -> Names:
        return None

    def seen(self, values: Floats) -> Floats | float:
        """The share of the coordinates' variance that each row has cells for."""
        if len(incomplete := _incomplete(values)) == 0:
            return 1.0
        seen = np.ones(len(values))
        seen[incomplete] -= self._gaps(values[incomplete]) @ self.variances / self.variances.sum()
        return np.maximum(seen, 0)

    @cached_property
    def of_landmarks(self) -> Floats:
        """The landmarks' own features. As a quadratic form, they measure how rough a boundary is."""
        return np.exp(self._exponents(self.landmarks))

    def _exponents(self, coordinates: Floats) -> Floats:
        """-|z - l|^2 = 2 z'l - |z|^2 - |l|^2, in one product."""
        extended = np.empty((len(coordinates), len(self._extended_landmarks)))
        extended[:, :-2] = coordinates
        extended[:, -2] = squared_norms(coordinates)
        extended[:, -1] = 1
        return extended @ self._extended_landmarks

    @cached_property
    def _extended_landmarks(self) -> Floats:
        return np.vstack(
            [2 * self.landmarks.T, -np.ones(len(self.landmarks)), -squared_norms(self.landmarks)]
        )

    def _gaps(self, values: Floats) -> Floats:
        """How much of each coordinate each row lacks."""
        return np.isnan(values)[:, self.ramps.columns] @ self._ramp_shares

    @cached_property
    def _ramp_shares(self) -> Floats:
        squares = self.projection**2
        return squares / np.maximum(squares.sum(axis=0), TINY)

    @cached_property
    def _gap_exponents(self) -> Floats:
        """What a missing coordinate adds: the mean of exp(-(z - l)^2) is exp(-l^2 / w) / sqrt(w)."""
        widening = 1 + 2 * self.variances[:, None]
        return self.landmarks.T**2 * (1 - 1 / widening) - np.log(widening) / 2


def _incomplete(values: Floats) -> Indices:
    missing = np.isnan(values)
    return np.flatnonzero(missing.any(axis=1)) if missing.any() else np.zeros(0, np.intp)
