"""New subclasses for later rows that lie where a mixture has none of their class."""

from functools import partial

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample, merge_samples
from gausskit.data.source import Source
from gausskit.fitting.clusters import LEAST_ROWS, clusters
from gausskit.fitting.subclasses import Shares, stepped, with_moments
from gausskit.fitting.training import training_rows
from gausskit.model.mixture import Mixture
from gausskit.model.typicality import normal_scores
from gausskit.types import Floats, Mask

_FAR = 4
"""Standard deviations, on Wilson and Hilferty's normal scale for a squared distance."""

_LEAST_STRANGERS = 4 * LEAST_ROWS
_LEAST_STRANGE_SHARE = 0.1
"""Of the later rows of a class. Fewer are its outliers, and no sign of a new cluster."""


def with_new_clusters(mixture: Mixture, source: Source) -> Mixture:
    """A mixture to share the rows by, whose labels are positions. Its new subclasses hold only a sample."""
    capacity = training_rows(mixture.moments.n_features)
    batch = source.reduce(partial(Sample.of, capacity=capacity), merge_samples).batch()
    found = [_new_subclasses(mixture, batch, code) for code in range(len(batch.classes))]
    added = [stepped(mixture, shares, batch) for shares in found if shares is not None]
    return with_moments(mixture, [mixture.moments, *added]) if added else mixture


def _new_subclasses(mixture: Mixture, batch: Batch, code: int) -> Shares | None:
    k = int(batch.classes[code])
    own = np.flatnonzero(mixture.owners == k).tolist()
    rows = np.flatnonzero(batch.codes == code)
    if len(rows) < _LEAST_STRANGERS or len(own) >= mixture.most:
        return None
    screening = mixture.subclasses.screening
    values = batch.rows.take(rows)[:, screening.kept]
    is_far = _is_far(mixture, values, own) if own else np.ones(len(rows), bool)
    scores = (values[is_far] - screening.family.moments.grand_mean) / np.sqrt(screening.family.variances)
    distinct, places = np.unique(scores, axis=0, return_inverse=True)
    if len(distinct) < _LEAST_STRANGERS or is_far.mean() < _LEAST_STRANGE_SHARE:
        return None
    codes = clusters(distinct, np.ones(len(distinct)), mixture.most - len(own), wanted=None)
    return Shares(rows[is_far], mixture.free_labels(k)[codes[places]], np.ones(len(places)))


def _is_far(mixture: Mixture, values: Floats, subclasses: list[int]) -> Mask:
    measures = mixture.subclasses.ellipsoids.measure_from(values, subclasses)
    relative = measures.distances.min(axis=0) / np.maximum(measures.dimensions, 1)
    return normal_scores(relative, measures.dimensions) > _FAR
