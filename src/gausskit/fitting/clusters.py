"""Where EM starts: the rows of one class are cut into many small clusters, which are then joined."""

from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import TINY, outer_products, squared_norms, sums_by
from gausskit.types import Floats, Indices, Mask

LEAST_ROWS = 5
"""Distinct rows in a cluster. From the moments of fewer, the rows themselves would all but follow."""

_ROWS_A_COLUMN = 2.5
_ROWS_A_CLUSTER = (10, 50)
"""The small clusters have about so many rows for each column, within these bounds."""

_STEPS = 6
"""Of k-means. The small clusters need only keep to one side of each gap."""

_TIE_BREAK = 1e-7
"""Of a squared distance. The earlier of two centres as near wins, whatever the rounding."""

_MOST_AXES = 24
"""Clusters are compared on the leading principal axes, along which any that lie apart will lie."""

_LEAST_VARIANCE = 1e-3
"""Of a column's. Clusters that part on a column of few values would otherwise be infinitely likely."""

_SURPRISE = 3
"""The log-odds against each further cluster, as k-means finds the likeliest of many cuts even in one."""

_SEED = 0


def clusters(scores: Floats, weights: Floats, most: int, wanted: int | None) -> Indices:
    """The cluster of each row: as many as are `wanted` and the rows allow or, if None, as are likeliest.

    The columns are standardised, and a weight of 1 is one independent row.
    """
    n_rows, n_columns = scores.shape
    size = np.clip(_ROWS_A_COLUMN * n_columns, *_ROWS_A_CLUSTER)
    usual = min(int(n_rows / size), most)
    count = min(max(usual, wanted or 1), n_rows // LEAST_ROWS)
    if count <= 1 or wanted == 1:
        return np.zeros(n_rows, np.intp)
    codes, filled = _k_means(scores, weights, count)
    tree = _Tree.of(filled, weights, codes)
    if wanted is not None:
        return tree.cut(int((tree.standing.sum(axis=1) <= wanted).argmax()))[codes]
    evidence = _evidence(tree)
    return tree.cut(len(evidence) - 1 - int(evidence[::-1].argmax()))[codes]


def _k_means(scores: Floats, weights: Floats, count: int) -> tuple[Indices, Floats]:
    """Each row's cluster, by the cells that it has, and the rows with their gaps at its centre."""
    is_present = ~np.isnan(scores)
    present = is_present.astype(float)
    values = np.where(is_present, scores, 0)
    centres = _seeds(values, weights * present.mean(axis=1) ** _STEPS, count)
    for _ in range(_STEPS):
        distances = present @ centres.T**2 - values @ (2 * centres.T)
        distances += np.linspace(0, _TIE_BREAK, len(centres))
        codes = distances.argmin(axis=1)
        members = np.zeros(distances.shape)
        members[np.arange(len(codes)), codes] = weights
        centres = members.T @ values / np.maximum(members.T @ present, TINY)
    return np.unique(codes, return_inverse=True)[1], np.where(is_present, values, centres[codes])


def _seeds(values: Floats, weights: Floats, count: int) -> Floats:
    """Rows drawn by their squared distance from those before (Arthur and Vassilvitskii 2007)."""
    lengths = squared_norms(values)
    nearest = np.full(len(values), 4 * lengths.max() + 1)
    seeds = []
    for draw in np.random.default_rng(_SEED).random(count):
        chances = (weights * nearest).cumsum()
        seeds.append(chances.searchsorted(draw * chances[-1]))
        np.minimum(
            nearest, np.abs(lengths - values @ (2 * values[seeds[-1]]) + lengths[seeds[-1]]), out=nearest
        )
    return values[seeds]


def joining_costs(counts: Floats, means: Floats, other_counts: Floats, other_means: Floats) -> Floats:
    """What joining each cluster to each other would add to the sum of squares (Ward 1963)."""
    return squared_norms(means[:, None] - other_means) / (1 / counts[:, None] + 1 / other_counts)


class _Tree(NamedTuple):
    """The small clusters, and then each that comes of joining two, until one is left."""

    counts: Floats
    scatters: Floats
    contents: Mask
    """Which small clusters each holds."""
    standing: Mask
    """For each stage at which every cluster has enough rows, which clusters those are."""

    @classmethod
    def of(cls, values: Floats, weights: Floats, codes: Indices) -> _Tree:
        if values.shape[1] > _MOST_AXES:
            centred = values - weights @ values / weights.sum()
            values = centred @ np.linalg.svd(centred, full_matrices=False)[2][:_MOST_AXES].T
        counts = sums_by(codes, weights)
        members = codes == np.arange(len(counts))[:, None]
        means = members * weights @ values / counts[:, None]
        residuals = (values - means[codes]) * np.sqrt(weights)[:, None]
        scatters = np.array([outer_products(residuals[own]) for own in members])
        contents, standing = _joinings(counts, means, np.bincount(codes))
        masses = contents * counts
        offsets = means - (masses @ means / masses.sum(axis=1, keepdims=True))[:, None]
        between = offsets.mT @ (offsets * masses[:, :, None])
        return cls(masses.sum(axis=1), np.tensordot(contents, scatters, 1) + between, contents, standing)

    def cut(self, stage: int) -> Indices:
        """The cluster that each small one is in."""
        return self.contents[self.standing[stage]].argmax(axis=0)


def _joinings(counts: Floats, means: Floats, n_rows: Indices) -> tuple[Mask, Mask]:
    """Join the nearest two in turn, but first any that has too few rows. The result is as in `_Tree`."""
    n_small = len(counts)
    n_all = 2 * n_small - 1
    counts = np.resize(counts, n_all)
    means = np.resize(means, (n_all, means.shape[1]))
    n_rows = np.resize(n_rows, n_all)
    contents = np.eye(n_all, n_small, dtype=bool)
    is_standing = contents.any(axis=1)
    tie_breaks = 1 + _TIE_BREAK * np.arange(n_all**2).reshape(n_all, n_all)
    np.fill_diagonal(tie_breaks, np.nan)
    stages = []
    for joint in range(n_small, n_all):
        live = np.flatnonzero(is_standing)
        seeking = live[n_rows[live] < LEAST_ROWS]
        if len(seeking) == 0:
            stages.append(is_standing.copy())
            seeking = live
        costs = joining_costs(counts[seeking], means[seeking], counts[live], means[live])
        i, j = divmod(int(np.fmin(costs * tie_breaks[seeking][:, live], np.inf).argmin()), len(live))
        first, second = seeking[i], live[j]
        counts[joint] = counts[first] + counts[second]
        n_rows[joint] = n_rows[first] + n_rows[second]
        means[joint] = means[first] + (means[second] - means[first]) * (counts[second] / counts[joint])
        contents[joint] = contents[first] | contents[second]
        is_standing[first] = is_standing[second] = False
        is_standing[joint] = True
    return contents, np.array([*stages, is_standing])


def _evidence(tree: _Tree) -> Floats:
    """For each stage, Laplace's approximation to the log-probability of the rows and their clusters.

    It is the better of two Gaussian models: one covariance, or one for each cluster that borrows d + 2 rows.
    """
    size = tree.scatters.shape[1]
    borrowed = size + 2
    n_entries = size * (size + 1) / 2
    total = tree.counts[-1]
    floor = _LEAST_VARIANCE * np.eye(size)
    stages, nodes = tree.standing.nonzero()
    counts = tree.counts[nodes]
    pooled = np.tensordot(tree.standing, tree.scatters, 1) / total
    own = (tree.scatters[nodes] + borrowed * pooled[stages]) / (counts + borrowed)[:, None, None]
    pooled_log_dets = np.linalg.slogdet(pooled + floor)[1]
    own_log_dets = np.linalg.slogdet(own + floor)[1]

    shared = -total * pooled_log_dets - n_entries * np.log1p(total / borrowed)
    apart = borrowed * pooled_log_dets[stages] - (counts + borrowed) * own_log_dets
    apart -= n_entries * np.log1p(counts / borrowed)
    of_shares_and_means = 2 * counts * np.log(counts / total) - (size + 1) * np.log1p(counts)
    doubled = sums_by(stages, of_shares_and_means) + np.maximum(shared, sums_by(stages, apart))
    return doubled / 2 - _SURPRISE * tree.standing.sum(axis=1)
