"""Measuring each training row against the model fitted without it, in closed form.

Taking weight w of row x out of class c, with r = x - m_c, moves the mean by -w r / (n_c - w) and takes
h r r' from W_c and W, where h = w n_c / (n_c - w). Every S_k becomes a (M_k - b r r') + g T, so one
eigendecomposition of M_k gives every row and every g by the Sherman-Morrison formula. The priors, the
target T and any amounts chosen from the data stay at their full-data values, except as in `HeldOut`.
"""

from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, slices, squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.spectrum import Downdate
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import CovarianceFamily, Spectra
from gausskit.model.ellipsoids import Ellipsoids, Measures
from gausskit.types import Floats, Indices, Mask

MOST_TARGET_RATIO = 100
"""Without a row, an entry of T falls by at most this factor, lest one lone value swamp every other."""

_ALL_OF_A_CLASS = 1 - 1e-12
"""A row with this share of its class's weight has all of it, but for rounding."""

_LEAST_BLOCK_ROWS = 16
"""With fewer, each block would read all the class means for too little work."""


def wide_block_rows(n_features: int) -> int:
    """How many held-out rows to handle at a time, for work on every one of their cells."""
    return max(_LEAST_BLOCK_ROWS, BLOCK_CELLS // n_features)


def is_whole_class(removed: Floats, class_counts: Floats) -> Mask:
    """Whether removing this much of each row leaves its class, of that count, with nothing."""
    return removed > class_counts * _ALL_OF_A_CLASS


def sizes_without(moments: ClassMoments, codes: Indices, removed: Floats) -> Floats:
    """The rows in each class, as (K, rows), once so much of each of these is taken out."""
    is_own = codes == np.arange(len(moments.classes))[:, None]
    return moments.sizes[:, None] - is_own * np.maximum(removed, 1)


class _Located(NamedTuple):
    """The rows in a frame."""

    residuals: Floats
    means: Floats
    beyond: Floats
    """Each row's squared distance (K, rows) from each class, outside the frame."""


class _Filled(NamedTuple):
    """The incomplete rows, as one class would fill them."""

    deviations: Floats
    log_det_changes: Floats


class HeldOut:
    """Training rows, over the kept columns, each to be measured with weight `removed` of itself taken out.

    A row with missing cells is filled, for each class in turn, by the `guide`. It then takes out what EM
    put in, apart from its small conditional covariance.

    The variance target holds the row's own residual, and over thousands of columns that gives its label
    away. With `moving_target`, wide data takes the row out of T too, where T alone sets the distance.
    """

    def __init__(
        self,
        family: CovarianceFamily,
        values: Floats,
        codes: Indices,
        removed: Floats,
        guide: Ellipsoids | None,
        moving_target: bool,
    ) -> None:
        self.family = family
        self.codes = codes
        self.moving_target = moving_target and family.moments.scatter.is_wide
        self.residuals = values - family.moments.means[codes]
        self.incomplete = np.flatnonzero(np.isnan(values).any(axis=1))
        self.dimensions: Floats | int = values.shape[1]
        self._filled: list[_Filled] = []
        if len(self.incomplete):
            assert guide is not None
            self._fill(values, guide)

        counts = family.moments.counts[codes]
        self.last = is_whole_class(removed, counts)
        """Rows that are all their class has: without them, it cannot be predicted."""
        self.stretch = counts / np.where(self.last, counts, counts - removed)
        """How much farther each row is from its class's mean without it."""
        self._downdate = removed * self.stretch
        self._lost_divisor = np.minimum(removed, family.divisors[codes])
        self._located: dict[int, _Located] = {}

    def measure(self, spectra: Spectra, shrinkages: Floats, exact: bool) -> Measures:
        """Measures of shape (shrinkages, K, rows), which are NaN where S_k is singular without the row.

        Unless `exact`, what would give a row's label away to a search is left as in the full fit. A class
        with fewer rows than columns loses a dimension with the row, so its determinant stays; and a smaller
        divisor would widen it in every direction that its rows do not span, so that stays too.
        """
        spectrum = spectra.spectrum
        located = self._locate(spectra)
        divisors = self.family.blended_divisors(spectra.pooling)
        n_classes = len(located.means)
        n_features = len(spectra.frame.scale)
        n_spare = n_features - located.means.shape[1]
        spanned = np.ones(n_classes) if exact else np.minimum(self.family.degrees / n_features, 1)
        distances = np.empty((len(shrinkages), n_classes, len(self.codes)))
        log_dets = np.empty_like(distances)

        def fill_in(
            k: int, rows: slice | Indices, z: Floats, scatter_share: float, divisor_share: float
        ) -> None:
            """Measure rows from class k, which loses these shares of each one's scatter and weight."""
            remaining = divisors[slot] - divisor_share * _collapsed(self._lost_divisor[rows])
            downdate = Downdate(
                residuals=residuals[rows],
                weight=scatter_share * self._downdate[rows, None],
                multiple=(1 - shrinkages) / remaining[:, None],
                shrinkages=shrinkages,
            )
            found_distances, found_log_dets = spectrum.measure(z, slot, downdate)
            distances[:, k, rows] = found_distances.T
            log_dets[:, k, rows] = found_log_dets.T

        for k in range(n_classes):
            slot = min(k, len(divisors) - 1)
            if slot == k:
                residuals = spectrum.rotate(located.residuals, slot)
                means = spectrum.rotate(located.means, slot)
            z = residuals + (means - means[k])[self.codes]
            beyond = located.beyond[k].copy()
            if self._filled:
                inside, outside = spectra.frame.split(self._filled[k].deviations)
                z[self.incomplete] = spectrum.rotate(inside, slot)
                beyond[self.incomplete] = squared_norms(outside)

            # Measure every row as a stranger to class k, then its own rows again.
            pooling = spectra.pooling[slot]
            own = np.flatnonzero(self.codes == k)
            fill_in(k, slice(None), z, pooling, pooling)
            fill_in(k, own, residuals[own] * self.stretch[own, None], 1.0, max(spanned[k], pooling))

            if not exact:
                shrunk = (
                    np.outer(1 - shrinkages, spectrum.values[slot] / divisors[slot]) + shrinkages[:, None]
                )
                log_dets[:, k] = np.log(shrunk).sum(axis=1, keepdims=True)
            log_dets[:, k] += spectra.scale_log_dets[slot]
            if n_spare:
                distances[:, k] += beyond / shrinkages[:, None]
                log_dets[:, k] += n_spare * np.log(shrinkages)[:, None]
            if self._filled:
                log_dets[:, k, self.incomplete] += self._filled[k].log_det_changes

        last = np.flatnonzero(self.last)
        distances[:, self.codes[last], last] = np.inf
        log_dets[:, self.codes[last], last] = 0
        return Measures(distances, log_dets, self.dimensions)

    def variance_ratios(self, rows: slice | Indices) -> Floats:
        """Each pooled variance over what it is without each of these rows."""
        total = self.family.total_divisor
        own = self._downdate[rows, None] * self.residuals[rows] ** 2 / (total * self.family.variances)
        return (1 - self._lost_divisor[rows, None] / total) / np.maximum(1 - own, 1 / MOST_TARGET_RATIO)

    def _fill(self, values: Floats, guide: Ellipsoids) -> None:
        self.dimensions = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
        for k, (z, log_dets) in enumerate(guide.deviations(values[self.incomplete])):
            own = self.codes[self.incomplete] == k
            self.residuals[self.incomplete[own]] = z[own]
            self._filled.append(_Filled(z, log_dets - guide.factor.log_det[guide.factor.slot(k)]))

    def _locate(self, spectra: Spectra) -> _Located:
        frame = spectra.frame
        if id(frame) not in self._located:
            means = self.family.moments.means
            inside, outside = frame.split(means - middle(means))
            beyond = np.zeros((len(means), len(self.codes)))
            if outside.size:
                for k, point in enumerate(outside):
                    beyond[k] = squared_norms(outside - point)[self.codes]
            if self.moving_target and spectra.target == "variance":
                beyond += self._share_beyond() * self._growth_without_the_row()
            self._located[id(frame)] = _Located(frame.coordinates(self.residuals), inside, beyond)
        return self._located[id(frame)]

    def _share_beyond(self) -> float:
        """About how much of a row lies outside the span of the others: next to none, for smooth spectra."""
        values = self.family.correlation_spectrum
        evenness = min(float(np.median(values) / values.mean()), 1)
        return evenness * (1 - len(values) / self.family.moments.n_features)

    def _growth_without_the_row(self) -> Floats:
        """How much z' T^-1 z grows, for each class, when T loses the row."""
        means = self.family.moments.means - middle(self.family.moments.means)
        growth = np.empty((len(means), len(self.codes)))
        for rows in slices(len(self.codes), wide_block_rows(means.shape[1])):
            r = self.residuals[rows]
            codes = self.codes[rows]
            x = r + means[codes]
            gain = (self.variance_ratios(rows) - 1) / self.family.variances
            growth[:, rows] = (gain * x * x).sum(axis=1) - 2 * means @ (gain * x).T + means**2 @ gain.T
            from_own_class = (gain * r * r).sum(axis=1) * self.stretch[rows] ** 2
            growth[codes, np.arange(rows.start, rows.stop)] = from_own_class
        return growth


def _collapsed(values: Floats) -> Floats:
    """One value in place of many equal ones, which turns the sums over rows into matrix products."""
    return values[:1] if (values == values[:1]).all() else values
