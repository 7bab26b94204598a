"""The rows that mixtures and kernels are learnt from, in an order that follows from their values alone."""

from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.data.sample import sample_capacity, scrambled
from gausskit.linalg.blocks import sums_by
from gausskit.model.discriminant import Discriminant
from gausskit.types import Floats, Indices

_MOST_ROWS = 20_000
"""More would hardly move some hundreds of landmarks or clusters, and the cost must have a bound."""

_LEAST_ROWS = 200
"""However wide the data. Fewer would show no shape within a class."""

_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly over the unit interval, and their roots have no simple sum."""


def training_rows(n_features: int) -> int:
    """How many rows a pass keeps to learn from."""
    return sample_capacity(n_features, _LEAST_ROWS, _MOST_ROWS)


@dataclass(frozen=True)
class Training:
    """Distinct rows, as if shuffled, whose classes are their positions in a model.

    So whatever takes the first few is the same for any order of the rows, and for any units.
    """

    batch: Batch
    unit: float
    """The weight of one independent row."""

    @classmethod
    def of(cls, batch: Batch, base: Discriminant, n_independent: float) -> tuple[Training, Indices]:
        """Also the place among them of each row of the batch."""
        values = batch.rows.view()
        codes = batch.codes_among(base.classes).astype(np.intp)
        ranks = np.unique(_keys(values, base), return_inverse=True)[1]
        marks = scrambled(ranks * len(base.classes) + codes)
        _, firsts, places = np.unique(marks, return_index=True, return_inverse=True)
        rows = ArrayRows(values[firsts], names=batch.rows.names)
        weights = sums_by(places, batch.frequencies)
        distinct = Batch(rows, np.arange(len(base.classes)), codes[firsts], weights)
        return cls(distinct, float(weights.sum()) / n_independent), places

    @property
    def values(self) -> Floats:
        return self.batch.rows.view()

    @property
    def weights(self) -> Floats:
        return self.batch.frequencies

    def reweighted(self, weights: Floats) -> Training:
        """Without the rows that are left with none."""
        return replace(self, batch=replace(self.batch, weights=weights).take(np.flatnonzero(weights)))


def _keys(values: Floats, base: Discriminant) -> Floats:
    """A number for each row, which only its copies share."""
    screening = base.screening
    scores = (values[:, screening.kept] - screening.family.moments.grand_mean) / np.sqrt(
        screening.family.variances
    )
    return row_keys(scores)


def row_keys(scores: Floats) -> Floats:
    """The same, from columns that have no units."""
    mix = np.sqrt(1 + _GOLDEN * np.arange(1, scores.shape[1] + 1) % 1)
    # Unlike a matrix product, this rounds alike in every row.
    return (np.nan_to_num(scores, nan=_GOLDEN) * mix).sum(axis=1)
