"""Eigendecompositions of a stack of matrices M, and what each gives once a row is taken out of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gausskit.types import Floats

_LEAST_REMAINDER = 1e-7
"""If less than this share of the variance along r remains without the row, the formula is not trusted."""


class Downdate(NamedTuple):
    """S = multiple (M - weight r r') + shrinkage I, for each row r of `residuals` and each shrinkage."""

    residuals: Floats
    """(rows, d), in the coordinates of `Spectrum.rotate`."""
    weight: Floats
    """(rows, 1)."""
    multiple: Floats
    """(rows or 1, shrinkages)."""
    shrinkages: Floats


@dataclass(frozen=True)
class Spectrum(ABC):
    """The (matrices, d) eigenvalues of each M, after a scaling whose log det is in `scale_log_dets`."""

    values: Floats
    scale_log_dets: Floats

    @abstractmethod
    def rotate(self, z: Floats, slot: int) -> Floats:
        """Rows in the coordinates that make one M diagonal."""

    @abstractmethod
    def measure(self, z: Floats, slot: int, downdate: Downdate) -> tuple[Floats, Floats]:
        """z' S^-1 z and log det S for rotated rows, as (rows, shrinkages). NaN where S is singular."""


@dataclass(frozen=True)
class DenseSpectrum(Spectrum):
    rotations: Floats

    def rotate(self, z: Floats, slot: int) -> Floats:
        return z @ self.rotations[slot]

    def measure(self, z: Floats, slot: int, downdate: Downdate) -> tuple[Floats, Floats]:
        r, weight, multiple, shrinkages = downdate
        spectrum = multiple[:, None, :] * self.values[slot][:, None] + shrinkages
        inverse = 1 / spectrum

        def form(products: Floats) -> Floats:
            return products @ inverse[0] if len(inverse) == 1 else (products[:, None] @ inverse)[:, 0]

        distances = form(z * z)
        log_dets = np.log(spectrum).sum(axis=1)
        if weight.any():  # the Sherman-Morrison formula
            remainder = 1 - multiple * weight * form(r * r)
            remainder[remainder < _LEAST_REMAINDER] = np.nan
            distances += multiple * weight * form(z * r) ** 2 / remainder
            log_dets = log_dets + np.log(remainder)
        return distances, log_dets


class DiagonalSpectrum(Spectrum):
    """M is diagonal, and only the diagonal of S is kept."""

    def rotate(self, z: Floats, slot: int) -> Floats:
        return z

    def measure(self, z: Floats, slot: int, downdate: Downdate) -> tuple[Floats, Floats]:
        r, weight, multiple, shrinkages = downdate
        values = self.values[slot]
        spectrum = multiple[:, None, :] * (values - weight * r * r)[:, :, None] + shrinkages
        spectrum[spectrum < _LEAST_REMAINDER * multiple[:, None, :] * values[:, None]] = np.nan
        return ((z * z)[:, :, None] / spectrum).sum(axis=1), np.log(spectrum).sum(axis=1)
