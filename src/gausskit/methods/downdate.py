"""Measuring each training row against the model fitted without it, in closed form.

Taking weight w of row x out of class c, with r = x - m_c, moves the mean by -w r / (n_c - w) and takes
h r r' from W_c and W, where h = w n_c / (n_c - w). Every S_k becomes a (M_k - b r r') + g T, so one
eigendecomposition of M_k gives every row and every g by the Sherman-Morrison formula. The priors, the
target T and any amounts chosen from the data stay at their full-data values, except as in `HeldOut`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices, squared_norms
from gausskit.core.covariance import Family, Frame
from gausskit.core.densities import Densities, Measures
from gausskit.core.distances import middle
from gausskit.core.recipe import Target
from gausskit.core.singular import RESOLUTION
from gausskit.core.types import Floats, Indices

_LEAST_REMAINDER = 1e-7
"""If less than this share of the variance along r remains without the row, the formula is not trusted."""


@dataclass(frozen=True)
class Spectra:
    """The eigendecomposition of each M_k = (1 - l) W_k + l W, on the scale of a target.

    With no target there must be no shrinkage, and each M_k takes its own scale, which is more accurate.
    """

    family: Family
    pooling: Floats
    target: Target | None

    @cached_property
    def frame(self) -> Frame:
        return self.family.frame(self.target or "variance")

    @cached_property
    def parts(self) -> tuple[Floats, Floats | None, Floats]:
        """Eigenvalues, the maps onto eigenvectors (None if M_k is diagonal), and the scales' log dets."""
        divisors = self.family.blended_divisors(self.pooling)
        blends = (self.family.blend(self.frame.scatter, self.pooling).T * divisors).T
        log_dets = np.full(len(blends), 2 * np.log(self.frame.scale).sum())
        if blends.ndim == 2:
            return blends, None, log_dets
        scales = np.ones(blends.shape[:2]) if self.target else np.sqrt(np.einsum("kii->ki", blends))
        values, vectors = np.linalg.eigh(blends / scales[:, :, None] / scales[:, None, :])
        values[values < RESOLUTION / 100 * values[:, -1:]] = 0
        return values, vectors / scales[:, :, None], log_dets + 2 * np.log(scales).sum(axis=1)


class HeldOut:
    """Training rows, over the kept columns, each to be measured with weight `removed` of itself taken out.

    A row with missing cells is filled, for each class in turn, by the `guide` densities. It then takes
    out what EM put in, apart from its small conditional covariance.

    The variance target holds the row's own residual, and over thousands of columns that gives its label
    away. With `moving_target`, wide data takes the row out of T too, where T alone sets the distance.
    """

    def __init__(
        self,
        family: Family,
        values: Floats,
        codes: Indices,
        removed: Floats,
        guide: Densities | None,
        moving_target: bool,
    ) -> None:
        moments = family.moments
        self.family, self.codes, self.removed = family, codes, removed
        self.moving_target = moving_target and moments.scatter.wide
        self.residuals = values - moments.means[codes]
        self.incomplete = np.flatnonzero(np.isnan(values).any(axis=1))
        self.dimensions: Floats | int = values.shape[1]
        self.filled: list[tuple[Floats, Floats]] = []
        if len(self.incomplete):
            assert guide is not None
            self.dimensions = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
            for k, (z, log_dets) in enumerate(guide.deviations(values[self.incomplete])):
                own = codes[self.incomplete] == k
                self.residuals[self.incomplete[own]] = z[own]
                self.filled.append((z, log_dets - guide.factor.log_det[guide.factor.slot(k)]))
        counts = moments.counts[codes]
        self.last = removed > counts * (1 - 1e-12)
        """Rows that are all their class has: without them, it cannot be predicted."""
        self.stretch = counts / np.where(self.last, counts, counts - removed)
        self.downdate = removed * self.stretch
        self.lost_divisor = np.minimum(removed, family.divisors[codes])
        self._located: dict[int, tuple[Floats, Floats, Floats]] = {}

    def _locate(self, spectra: Spectra) -> tuple[Floats, Floats, Floats]:
        """Residuals and class means in the frame, and each row's squared distance (K, rows) outside it."""
        frame, means = spectra.frame, self.family.moments.means
        if id(frame) not in self._located:
            centres, outside = frame.split(means - middle(means))
            beyond = np.zeros((len(means), len(self.codes)))
            for k, point in enumerate(outside) if outside.size else ():
                beyond[k] = squared_norms(outside - point)[self.codes]
            if self.moving_target and spectra.target == "variance":
                beyond += (1 - centres.shape[1] / len(frame.scale)) * self._growth_without_the_row()
            self._located[id(frame)] = frame.coordinates(self.residuals), centres, beyond
        return self._located[id(frame)]

    def _growth_without_the_row(self) -> Floats:
        """How much z' T^-1 z grows, for each class, when T loses the row."""
        means = self.family.moments.means - middle(self.family.moments.means)
        growth = np.empty((len(means), len(self.codes)))
        for rows in slices(len(self.codes), max(16, BLOCK_CELLS // means.shape[1])):
            r, codes = self.residuals[rows], self.codes[rows]
            gain, x = (self.variance_ratios(rows) - 1) / self.family.variances, r + means[codes]
            growth[:, rows] = (gain * x * x).sum(axis=1) - 2 * means @ (gain * x).T + means**2 @ gain.T
            growth[codes, np.arange(rows.start, rows.stop)] = (gain * r * r).sum(axis=1) * self.stretch[
                rows
            ] ** 2
        return growth

    def variance_ratios(self, rows: slice | Indices) -> Floats:
        """Each pooled variance over what it is without each of these rows, up to 100."""
        total, variances = self.family.total_divisor, self.family.variances
        own = self.downdate[rows, None] * self.residuals[rows] ** 2 / (total * variances)
        return (1 - self.lost_divisor[rows, None] / total) / np.maximum(1 - own, 0.01)

    def measure(self, spectra: Spectra, shrinkages: Floats, exact: bool) -> Measures:
        """Measures of shape (shrinkages, K, rows), which are NaN where S_k is singular without the row.

        Unless `exact`, what would give a row's label away to a search is left as in the full fit. A class
        with fewer rows than columns loses a dimension with the row, so its determinant stays; and a smaller
        divisor would widen it in every direction that its rows do not span, so that stays too.
        """
        eigenvalues, rotations, scale_log_dets = spectra.parts
        located, means, outside_frame = self._locate(spectra)
        divisors = self.family.blended_divisors(spectra.pooling)
        downdate = _diagonal_downdate if rotations is None else _rank_one_downdate
        n_spare = len(spectra.frame.scale) - located.shape[1]
        spanned = (
            np.ones(len(means)) if exact else np.minimum(self.family.degrees / len(spectra.frame.scale), 1)
        )
        distances, log_dets = np.empty((2, len(shrinkages), len(means), len(located)))
        for k in range(len(means)):
            slot = min(k, len(eigenvalues) - 1)
            if slot == k:
                r, centres = (v if rotations is None else v @ rotations[k] for v in (located, means))
            z, beyond = r + (centres - centres[k])[self.codes], outside_frame[k].copy()
            if self.filled:
                inside, outside = spectra.frame.split(self.filled[k][0])
                z[self.incomplete] = inside if rotations is None else inside @ rotations[slot]
                beyond[self.incomplete] = squared_norms(outside)
            # Measure every row as a stranger to class k, then its own rows again.
            own = np.flatnonzero(self.codes == k)
            stranger = slice(None), spectra.pooling[slot], spectra.pooling[slot], z
            member = own, 1.0, max(spanned[k], spectra.pooling[slot]), r[own] * self.stretch[own, None]
            for rows, share, divisor_share, deviations in stranger, member:
                remaining = divisors[slot] - divisor_share * _collapsed(self.lost_divisor[rows])
                a, b = (1 - shrinkages) / remaining[:, None], share * self.downdate[rows, None]
                found = downdate(deviations, r[rows], eigenvalues[slot], a, b, shrinkages)
                distances[:, k, rows], log_dets[:, k, rows] = found[0].T, found[1].T
            if not exact:
                spectrum = np.outer(1 - shrinkages, eigenvalues[slot] / divisors[slot]) + shrinkages[:, None]
                log_dets[:, k] = np.log(spectrum).sum(axis=1, keepdims=True)
            log_dets[:, k] += scale_log_dets[slot]
            if n_spare:
                distances[:, k] += beyond / shrinkages[:, None]
                log_dets[:, k] += n_spare * np.log(shrinkages)[:, None]
            if self.filled:
                log_dets[:, k, self.incomplete] += self.filled[k][1]
        last = np.flatnonzero(self.last)
        distances[:, self.codes[last], last], log_dets[:, self.codes[last], last] = np.inf, 0
        return Measures(distances, log_dets, self.dimensions)


def _collapsed(values: Floats) -> Floats:
    """One value in place of many equal ones, which turns the sums over rows into matrix products."""
    return values[:1] if (values == values[:1]).all() else values


def _rank_one_downdate(
    z: Floats, r: Floats, values: Floats, a: Floats, b: Floats, g: Floats
) -> tuple[Floats, Floats]:
    """z' S^-1 z and log det S for S = a (diag(values) - b r r') + g I, as (rows, shrinkages)."""
    spectrum = a[:, None, :] * values[:, None] + g
    inverse = 1 / spectrum

    def form(products: Floats) -> Floats:
        return products @ inverse[0] if len(inverse) == 1 else (products[:, None] @ inverse)[:, 0]

    distances, log_dets = form(z * z), np.log(spectrum).sum(axis=1)
    if b.any():
        remainder = 1 - a * b * form(r * r)
        remainder[remainder < _LEAST_REMAINDER] = np.nan
        distances += a * b * form(z * r) ** 2 / remainder
        log_dets = log_dets + np.log(remainder)
    return distances, log_dets


def _diagonal_downdate(
    z: Floats, r: Floats, values: Floats, a: Floats, b: Floats, g: Floats
) -> tuple[Floats, Floats]:
    """The same for the diagonal of S."""
    spectrum = a[:, None, :] * (values - b * r * r)[:, :, None] + g
    spectrum[spectrum < _LEAST_REMAINDER * a[:, None, :] * values[:, None]] = np.nan
    return ((z * z)[:, :, None] / spectrum).sum(axis=1), np.log(spectrum).sum(axis=1)
