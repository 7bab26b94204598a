"""Making sure that a row that is left out is really gone: not kept by its twins, or by filled cells."""

from dataclasses import replace

import numpy as np

from gausskit.core.accumulate import accumulate
from gausskit.core.blocks import sums_by
from gausskit.core.densities import Densities
from gausskit.core.recipe import Recipe
from gausskit.core.rows import ArrayRows, Batch
from gausskit.core.singular import regularise, screen
from gausskit.core.types import Floats
from gausskit.methods.em import expected_moments, observed_mean
from gausskit.methods.sample import Sample

_LEAST_LEAK = 0.01
"""Missing cells in a row, over the number of rows. Below this, the leak is lost in the sampling error."""

_RARE = 0.5
_FEW_PATTERNS = 8
_MANY_TWINS = 0.05


def without_twins(sample: Sample) -> tuple[Sample, Floats]:
    """The sample with identical rows of a class joined, and how many independent rows each stands for.

    Where the columns are so coarse that rows coincide by chance, every copy is a row of its own. Otherwise
    copies, like weights, come from resampling or emphasis, and all of them must be left out together. If
    they abound in a partial sample, there are more outside it: it then comes back `whole`, and the rows
    must be left out of a fit to it alone.
    """
    firsts: dict[tuple[int, int], int] = {}
    marks = zip(sample.codes.tolist(), (hash(row.tobytes()) for row in sample.values))
    groups = np.array([firsts.setdefault(mark, row) for row, mark in enumerate(marks)])
    rows_per_weight = max(1, sample.offered / float(sample.totals.sum()))
    if n_twins := len(groups) - len(firsts):
        kept = np.array(list(firsts.values()))
        weights = sums_by(groups, sample.weights)[kept]
        sample = replace(sample.select(kept), weights=weights, offered=sample.offered - n_twins)
    copies = sample.weights * rows_per_weight
    if copies.max() <= 1 + 1e-9 or _coincide_by_chance(sample.values):
        return sample, copies
    alone = np.bincount(sample.codes)[sample.codes] == 1  # without all its copies, the class would be gone
    copies = np.where(alone, copies, np.minimum(copies, 1))
    return sample.standing_alone() if n_twins > _MANY_TWINS * len(groups) else sample, copies


def _coincide_by_chance(values: Floats) -> bool:
    """Whether a new row might well equal one of these distinct ones, were the columns independent."""
    n_rows, expected = len(values), float(len(values))
    for column in values.T:
        counts = np.unique(column, return_counts=True)[1]
        expected *= float(counts @ (counts - 1)) / max(n_rows * (n_rows - 1), 1)
        if expected < _RARE and n_rows > _FEW_PATTERNS:
            return False
    return True


def blindly_filled(batch: Batch, n_in_all: int) -> Batch | None:
    """The rows with their gaps filled without regard to class, if leave-one-out needs that to be honest.

    EM fills a gap from the row's own class, and from the row itself. No downdate undoes that, which does
    not matter while rows are plenty; but with few rows for each column, noise would seem to separate.
    """
    n_rows, n_features = batch.rows.shape
    if n_features < _LEAST_LEAK * n_in_all:
        return None
    values = batch.rows.view(slice(None))
    missing = np.isnan(values)
    if missing[:, ~missing.all(axis=0)].sum() / n_rows < _LEAST_LEAK * n_in_all:
        return None
    one_class = replace(batch, classes=np.zeros(1, int), codes=np.zeros(n_rows, np.uint8))
    filled = np.where(missing, np.nan_to_num(observed_mean(values)), values)
    if n_features < n_rows:
        recipe, (complete, incomplete) = Recipe(shrinkage="auto"), accumulate(one_class, "pooled")
        if len(incomplete):
            moments, _ = expected_moments(complete, Sample.of(one_class, n_rows, 0, incomplete), recipe, None)
            space = screen(moments, unbiased=False)
            density = Densities(space.kept, space.family.moments.means, regularise(space, recipe).factor)
            expected = density.means + next(density.deviations(values[:, space.kept]))[0]
            filled[:, space.kept] = np.where(missing[:, space.kept], expected, filled[:, space.kept])
    return replace(batch, rows=ArrayRows(filled, batch.rows.names))
