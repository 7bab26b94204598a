"""Filling the missing cells of rows that have been shared among subclasses, within one step of EM."""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import TINY
from gausskit.linalg.filling import filling_for
from gausskit.linalg.gaps import Gaps
from gausskit.model.discriminant import Discriminant
from gausskit.model.parameters import widen
from gausskit.types import Floats, Indices


def fill_gaps(batch: Batch, guide: Discriminant, places: Indices) -> tuple[Batch, dict[int, Floats]]:
    """The rows with each gap at its conditional mean and, by code, the scatter that such means lack.

    Each subclass follows the guide's class at its entry in `places` or, given -1, the mean of its own cells.
    """
    values = batch.rows.view()
    missing = np.isnan(values)
    if len(incomplete := np.flatnonzero(missing.any(axis=1))) == 0:
        return batch, {}
    centre = guide.moments.grand_mean
    kept = guide.screening.kept
    offsets = values[:, kept] - centre[kept]
    spreads = {}
    for code in np.unique(batch.codes[incomplete]).tolist():
        own = np.flatnonzero(batch.codes == code)
        weights = batch.frequencies[own]
        if places[code] >= 0:
            offsets[own], spread = _conditional(offsets[own], weights, guide, int(places[code]))
            if spread is not None:
                spreads[code] = widen(guide, widen(guide, spread).T)
        else:
            offsets[own] = _at_means(offsets[own], weights)
    # A column that others determine must go on following them.
    missing[incomplete[:, None], np.array(guide.screening.redundant, np.intp)] = True
    return batch.with_values(np.where(missing, centre + widen(guide, offsets), values)), spreads


def _conditional(
    offsets: Floats, weights: Floats, guide: Discriminant, place: int
) -> tuple[Floats, Floats | None]:
    kept = guide.screening.kept
    mean = guide.ellipsoids.means[place] - guide.moments.grand_mean[kept]
    z = np.subtract(offsets, mean, order="C")
    filling = filling_for(guide.covariances.factor, Gaps(np.isnan(offsets)), [place])
    filling.fill(z[None])
    return mean + z, filling.spread(weights)


def _at_means(offsets: Floats, weights: Floats) -> Floats:
    missing = np.isnan(offsets)
    means = weights @ np.where(missing, 0, offsets) / np.maximum(weights @ ~missing, TINY)
    return np.where(missing, means, offsets)
