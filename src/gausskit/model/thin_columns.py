"""Columns with too few values to be taken at their word, and the imagined rows that make up the number.

With a handful of values, a column's regression on the others fits them exactly, and the maximum-likelihood
model lets it overrule every other column. In the imagined rows the column is unrelated to the others, and its
classes differ only as far as the real values prove. A column with enough values gets no such rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gausskit.linalg.blocks import TINY
from gausskit.linalg.rank import RESOLUTION
from gausskit.messages import listing, name_columns
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import SHARE_ROUNDING, Observed
from gausskit.model.recipe import Recipe
from gausskit.types import Floats, Indices, Mask

_ROWS_PER_SLOPE = 5
"""From here on, a regression's own error adds no more than a quarter to that of its predictions."""

_ROWS_PER_CLASS = 15
"""For its mean and variance. With fewer, one column of noise can cost naive Bayes 5% of its accuracy."""

_LEAST_MEAN_ROWS = 5
_THIN_CLASS_SHARE = 1 / 4
"""A class's mean in a sound column is in doubt if it has fewer values, from under this share of its rows."""

_CHANCE_DEVIATIONS = 2
"""Differences between classes count by how far their chi-square lies beyond so many standard deviations."""

OVERWHELMING = 1e9
"""Imagined rows, for each real one. What is thin over all the classes is not estimated for each of them."""

_PREDICTOR_SHARE = 1 / 2
"""A column is regressed on those with at least this share of its number of values."""


@dataclass(frozen=True)
class ThinColumns:
    """What the observed values can support. Shortfalls are weights, and 0 where the values are enough."""

    observed: Observed
    correlated: bool
    """Whether the model has correlations to estimate."""
    shared: bool
    """Whether all classes have one covariance."""

    @classmethod
    def of(cls, observed: Observed, correlated: bool, recipe: Recipe) -> ThinColumns:
        shared = recipe.pooling == 1 or len(observed.totals) == 1
        return cls(observed, correlated and not recipe.diagonal, shared)

    @cached_property
    def n_values(self) -> Floats:
        """In rows, as (K, d)."""
        return self.observed.class_shares * self.observed.sizes[:, None]

    @cached_property
    def row_weight(self) -> float:
        """The weight that counts as one row."""
        return float(self.observed.totals.sum() / self.observed.sizes.sum())

    @cached_property
    def has_values(self) -> Mask:
        return self.n_values.sum(axis=0) > 0

    @cached_property
    def n_predictors(self) -> Indices:
        totals = self.n_values.sum(axis=0)
        others = len(totals) - 1 - np.sort(totals).searchsorted(_PREDICTOR_SHARE * totals)
        return others * self.correlated

    @cached_property
    def shortfall(self) -> Floats:
        """For each column's regression over all classes: its slopes, a mean for each class and a variance."""
        totals = self.n_values.sum(axis=0)
        rows = self.shortfall_of(totals, totals.max(keepdims=True), len(self.n_values))
        return rows * self.has_values * self.row_weight

    @cached_property
    def class_shortfall(self) -> Floats:
        """For each class's own regression, as (K, d). Its imagined rows follow the one over all classes."""
        sizes = self.observed.sizes[:, None]
        rows = self.shortfall_of(self.n_values, self.n_values.max(axis=1, keepdims=True, initial=1), 1)
        rows = np.where(self.stands_alone, rows, self.n_parameters(1) + 1 - self.n_values)
        rows = np.where(self.shortfall > 0, OVERWHELMING * sizes, rows)
        return rows * self.observed.totals[:, None] / sizes

    def ample(self, n_classes: int) -> Indices:
        """The rows that are enough for each column's regression, over so many classes."""
        return _ROWS_PER_SLOPE * self.n_predictors + _ROWS_PER_CLASS * n_classes

    def n_parameters(self, n_classes: int) -> Indices:
        return self.n_predictors + n_classes + 1

    def shortfall_of(self, n_values: Floats, n_rows: Floats, n_classes: int) -> Floats:
        """In rows, for each column on the last axis, which has `n_values` where the fullest has `n_rows`.

        There is none while the values leave half the degrees of freedom that the fullest has.
        """
        ample = self.ample(n_classes)
        half_the_freedom = (n_rows + np.minimum(self.n_parameters(n_classes), n_rows / 2)) / 2
        few = _is_under(n_values, np.minimum(ample, half_the_freedom))
        return np.where(few, np.minimum(ample, n_rows) - n_values, 0)

    @cached_property
    def stands_alone(self) -> Mask:
        """Whether a class could have its own regression, were no cell missing, as (K, d)."""
        return self.observed.sizes[:, None] > self.n_parameters(1)

    @cached_property
    def thin_means(self) -> Mask:
        """Which class means have to earn their distance from the others, as (K, d)."""
        enough = np.minimum(_LEAST_MEAN_ROWS, _THIN_CLASS_SHARE * self.observed.sizes[:, None])
        few = _is_under(self.n_values, enough)
        return (few | (self.shortfall > 0)) & self.has_values

    @cached_property
    def thin(self) -> Mask:
        """Where anything is made up, as (K, d)."""
        if self.shared:
            return self.thin_means
        return self.thin_means | ((self.class_shortfall > 0) & self.stands_alone & self.has_values)

    @cached_property
    def variances(self) -> tuple[Floats, Floats]:
        """Each column's variance between classes, as far as it is proven, and all the rest of it."""
        observed = self.observed
        scale = 1 / self.row_weight
        counts = observed.counts * scale
        total = np.maximum(counts.sum(axis=0), TINY)
        between = scale * observed.between_squares
        overall = (between + scale * observed.within_squares) / np.maximum(total - 1, 1)
        # Against the overall variance, since with few values the one within classes may be tiny by chance.
        degrees = np.maximum(np.count_nonzero(counts, axis=0) - 1, 0)
        by_chance = (degrees + _CHANCE_DEVIATIONS * np.sqrt(2 * degrees)) * overall
        proven = np.maximum(between - by_chance, 0) * (degrees > 0)
        contrasted = np.maximum(total - (counts**2).sum(axis=0) / total, 1)
        return proven / contrasted, np.maximum(overall - proven / total, RESOLUTION * overall)

    def doubt(self, counts: Floats, columns: Indices) -> Floats:
        """The share of its distance from the centre that a class mean on these `counts` has not earned."""
        between, within = (variances[columns] for variances in self.variances)
        odds = counts / self.row_weight * (between / np.maximum(within, TINY))
        return 1 / (1 + odds * (self.n_values[:, columns] > 0))

    def shrunk(self, effects: Floats, counts: Floats, columns: Indices) -> Floats:
        """(K, columns) class means on these `counts`, the thin ones drawn to the centre as random effects."""
        seen = self.observed.counts[:, columns]
        precisions = seen * self.doubt(seen, columns)
        centre = (precisions * effects).sum(axis=0) / precisions.sum(axis=0)
        drawn = centre + (1 - self.doubt(counts, columns)) * (effects - centre)
        return np.where(self.thin_means[:, columns], drawn, effects)

    def own_moments(self, columns: Indices) -> tuple[Floats, Floats]:
        """The (K, columns) class means and variances that each column's own values give."""
        observed = self.observed.select(columns)
        shortfall = self.shortfall[columns]
        _, within = self.variances
        pooled = observed.squares.sum(axis=0) + shortfall * within[columns]
        pooled /= observed.counts.sum(axis=0) + shortfall
        means = self.shrunk(observed.stand_ins, observed.counts, columns)
        if self.shared:
            return means, np.broadcast_to(pooled, means.shape)
        borrowed = self.class_shortfall[:, columns]
        return means, (observed.squares + borrowed * pooled) / (observed.counts + borrowed)


def thin_column_notes(moments: ClassMoments, recipe: Recipe) -> tuple[str, ...]:
    """What had to be made up. They follow from the moments, so they lapse when the values arrive."""
    if moments.observed is None:
        return ()
    found = ThinColumns.of(moments.observed, moments.scatter.is_square, recipe)
    varies = moments.low < moments.high
    everywhere = (found.shortfall > 0) & varies
    unseen = (found.n_values == 0) & varies & ~everywhere
    few = found.thin & varies & ~everywhere & ~unseen

    def where(cells: Mask) -> str:
        columns = name_columns(moments.names, np.flatnonzero(cells.any(axis=0)))
        return f"{columns} in {listing('class', moments.classes[cells.any(axis=1)])}"

    notes = []
    if everywhere.any():
        shrunk = (
            "correlations" if len(moments.classes) == 1 else "correlations and differences between classes"
        )
        notes.append(
            f"Too few rows have a value in {name_columns(moments.names, np.flatnonzero(everywhere))}, "
            f"so {shrunk} there were shrunk towards none."
        )
    if unseen.any():
        notes.append(f"There is no value of {where(unseen)}, so the other classes stand in.")
    if few.any():
        notes.append(f"There are few values of {where(few)}, so the other classes partly stand in.")
    return tuple(notes)


def _is_under(counts: Floats, bounds: Floats) -> Mask:
    """A sum of weights must not fall on either side of its bound by the order of its terms."""
    return counts < bounds * (1 - SHARE_ROUNDING)
