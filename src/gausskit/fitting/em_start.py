"""Where EM starts: each gap at its class's mean or, if the class has no value there, at everyone's."""

from dataclasses import replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.labels import unite
from gausskit.fitting.em_step import moments_of_filled
from gausskit.messages import listing, name_columns
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.types import Floats

_MOST_INFLATION = 10
"""A column's variance is made up by at most this factor, however few of its cells were seen."""


def starting_moments(complete: ClassMoments, incomplete: Batch) -> tuple[ClassMoments, tuple[str, ...]]:
    """The moments to iterate from, and a note on any column that some class never has."""
    moments, means = _fill_with_means(complete, incomplete)
    scatter = moments.scatter.as_matrices()
    unseen = np.isnan(means)
    unseen &= ~unseen.all(axis=0)
    if not unseen.any():
        return replace(moments, scatter=scatter), ()
    # Such a class could lie anywhere among the others, so it gets their whole spread.
    between = np.nan_to_num(observed_mean((means - observed_mean(means)) ** 2))
    variances = scatter.diagonals.sum(axis=0) / moments.counts.sum() + between
    widened = scatter.plus_diagonals(unseen * np.outer(moments.counts, variances))
    note = (
        f"There is no value of {name_columns(moments.names, np.flatnonzero(unseen.any(axis=0)))} in "
        f"{listing('class', moments.classes[unseen.any(axis=1)])}, so the other classes' average stands in."
    )
    return replace(moments, scatter=widened), (note,)


def wide_moments(complete: ClassMoments, incomplete: Batch) -> ClassMoments:
    """For wide data, where no step follows to give the filled cells their spread: the others make it up."""
    moments, _ = _fill_with_means(complete, incomplete)
    degrees = moments.counts.sum() * (1 - len(moments.classes) / moments.sizes.sum())
    if degrees <= 0:
        return moments
    lost = incomplete.frequencies @ np.isnan(incomplete.rows.view())
    inflation = degrees / np.maximum(degrees - lost, degrees / _MOST_INFLATION)
    return replace(moments, scatter=moments.scatter.stretched(np.sqrt(inflation)))


def observed_mean(values: Floats) -> Floats:
    """Column means that skip NaN, and are exact for a constant column."""
    least = np.fmin.reduce(values)
    return least + np.nansum(values - least, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _fill_with_means(complete: ClassMoments, batch: Batch) -> tuple[ClassMoments, Floats]:
    """The moments once gaps are filled, and the observed (K, d) means, NaN where a class has no value."""
    values = batch.rows.view()
    missing = np.isnan(values)
    classes, (of_complete, of_batch) = unite([complete.classes, batch.classes])
    codes = of_batch[batch.codes]
    means = np.full((len(classes), values.shape[1]), np.nan)
    means[of_complete] = complete.means
    for k in of_batch:
        means[k] = observed_mean(np.vstack([values[codes == k], means[k]]))
    unseen = np.isnan(means)
    stand_ins = np.where(unseen, np.nan_to_num(observed_mean(means)), means)
    filled = np.where(missing, stand_ins[codes], values)
    costly = missing[:, ~unseen.all(axis=0)]  # an empty column costs no row its worth
    added = moments_of_filled(batch, filled, costly, complete.scatter.storage)
    return merge([complete, added]), means
