"""Joining identical rows, so that one that is left out is not kept in the fit by its copies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.data.categories import Variables, indicator_groups
from gausskit.data.sample import Sample
from gausskit.linalg.blocks import sums_by
from gausskit.types import Floats

_RARE_COINCIDENCE = 0.5
"""If a new row is expected to equal fewer of the rows than this, copies did not arise by chance."""

_FEW_PATTERNS = 8
"""So few distinct rows say nothing of how fine the columns are, and are taken for a table of counts."""

_MANY_DUPLICATES = 0.05
"""If this share of a sample repeats, the rest of the data is taken to hold more copies of its rows."""

_ONE_ROW = 1 + 1e-9
"""A weight up to this is one row, but for rounding."""


class DistinctRows(NamedTuple):
    """A sample in which no row of a class repeats."""

    sample: Sample
    copies: Floats
    """How many independent rows each stands for."""
    needs_own_fit: bool
    """Whether the rows have copies outside the sample, so must be left out of a fit to it alone."""


def without_duplicates(drawn: Sample) -> DistinctRows:
    """Join the identical rows of each class.

    Where the columns are so coarse that rows coincide by chance, every copy is a row of its own. Otherwise
    copies, like weights, come from resampling or emphasis, and all of them must be left out together.
    """
    sample = _joined(drawn)
    rows_per_weight = max(1, drawn.offered / float(drawn.totals.sum()))
    copies = sample.weights * rows_per_weight
    if copies.max() <= _ONE_ROW or _coincide_by_chance(_by_variable(sample)):
        return DistinctRows(sample, copies, needs_own_fit=False)
    alone = np.bincount(sample.codes)[sample.codes] == 1  # without all its copies, the class would be gone
    copies = np.where(alone, copies, np.minimum(copies, 1))
    n_duplicates = len(drawn.codes) - len(sample.codes)
    if n_duplicates > _MANY_DUPLICATES * len(drawn.codes):
        return DistinctRows(sample.standing_alone(), copies, needs_own_fit=not drawn.whole)
    return DistinctRows(sample, copies, needs_own_fit=False)


def _joined(sample: Sample) -> Sample:
    """The first of each set of identical rows, with the weight of them all."""
    firsts: dict[tuple[int, int], int] = {}
    marks = zip(sample.codes.tolist(), (hash(row.tobytes()) for row in sample.values), strict=True)
    originals = np.array([firsts.setdefault(mark, row) for row, mark in enumerate(marks)])
    n_duplicates = len(originals) - len(firsts)
    if not n_duplicates:
        return sample
    rows = np.array(list(firsts.values()))
    distinct = sample.select(rows)
    kept = replace(distinct.kept, weights=sums_by(originals, sample.weights)[rows])
    return replace(distinct, kept=kept, offered=sample.offered - n_duplicates)


def _by_variable(sample: Sample) -> Floats:
    """The values, with one column for each category, whose indicators are far from independent."""
    values = sample.values
    if not indicator_groups(names := sample.kept.rows.names):
        return values
    variables = Variables.of(names or ())
    columns = values[:, variables.firsts]
    for j, positions in variables.categories.items():
        columns[:, j] = values[:, positions] @ np.arange(len(positions))
    return columns


def _coincide_by_chance(values: Floats) -> bool:
    """Whether a new row might well equal one of these distinct ones, were the columns independent."""
    n_rows = len(values)
    expected = float(n_rows)
    for column in values.T:
        _, counts = np.unique(column, return_counts=True)
        expected *= float(counts @ (counts - 1)) / max(n_rows * (n_rows - 1), 1)
        if expected < _RARE_COINCIDENCE and n_rows > _FEW_PATTERNS:
            return False
    return True
