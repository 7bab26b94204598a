"""Each variable on its own: all of its values, whatever else their rows lack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import is_indicator, number_positions, plain_names
from gausskit.data.labels import unite
from gausskit.data.source import Source
from gausskit.data.spelling import typed_labels
from gausskit.fitting.accumulate import accumulate
from gausskit.linalg.blocks import slices
from gausskit.linalg.scatter import DiagonalScatter
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import Observed, merge_observed
from gausskit.stats.inputs import moments_or_source
from gausskit.stats.table import Table
from gausskit.types import Floats, Labels, Names

OWN_VALUES = "From each variable's own values. The sd divides by n - 1."


def class_means(X: Any, y: Any = None, sample_weight: Any = None) -> Table:
    """Each variable's count, mean and standard deviation (over n - 1) in each class, from all its values.

    For a level of a category, the mean is its share of the class.
    """
    found = Marginals.of(X, y, sample_weight)
    names = plain_names(found.names) or found.columns
    deviations = np.where(is_indicator(found.names, len(names)), np.nan, found.deviations)
    columns = {
        "variable": [name for name in names for _ in found.classes],
        "class": np.tile(found.classes.astype(object), len(names)),
        "n": found.observed.counts.T.ravel(),
        "mean": found.means.T.ravel(),
        "sd": deviations.T.ravel(),
    }
    return Table("Means by class", columns)


@dataclass(frozen=True)
class Marginals:
    classes: Labels
    observed: Observed
    low: Floats
    high: Floats
    names: Names

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any) -> Marginals:
        if isinstance(X, Marginals):
            return X
        given = moments_or_source(X, y, weights)
        return cls.from_source(given) if isinstance(given, Source) else cls._of_moments(given)

    @classmethod
    def from_source(cls, source: Source) -> Marginals:
        found = source.reduce(cls._of_batch, cls._total)
        labels = typed_labels(found.classes, source)
        order = labels.argsort()
        return replace(found, classes=labels[order], observed=found.observed.reordered(order))

    @classmethod
    def _of_moments(cls, moments: ClassMoments) -> Marginals:
        return cls(moments.classes, moments.as_observed(), moments.low, moments.high, moments.names)

    @classmethod
    def _of_batch(cls, batch: Batch) -> Marginals:
        complete, incomplete = accumulate(batch, DiagonalScatter)
        found = cls._of_moments(complete)
        for span in slices(len(incomplete), batch.rows.block_rows(complete.n_features)):
            if len(incomplete[span]):
                found = cls._total([found, cls._of_incomplete(batch.take(incomplete[span]))])
        return found

    @classmethod
    def _of_incomplete(cls, batch: Batch) -> Marginals:
        values = batch.rows.view()
        present, codes = np.unique(batch.codes, return_inverse=True)
        observed = Observed.of(values, codes, batch.frequencies, len(present))
        low = np.fmin.reduce(values, initial=np.inf)
        high = np.fmax.reduce(values, initial=-np.inf)
        return cls(batch.classes[present], observed, low, high, batch.rows.names)

    @classmethod
    def _total(cls, parts: Sequence[Marginals]) -> Marginals:
        parts = [part for part in parts if len(part.classes)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        classes, places = unite([part.classes for part in parts])
        observed = merge_observed(
            list(zip((part.observed for part in parts), places, strict=True)), len(classes)
        )
        low = np.min([part.low for part in parts], axis=0)
        high = np.max([part.high for part in parts], axis=0)
        return cls(classes, observed, low, high, parts[0].names)

    @property
    def columns(self) -> Sequence[Any]:
        return self.names or range(len(self.low))

    @property
    def n_values(self) -> Floats:
        return self.observed.counts.sum(axis=0)

    @property
    def means(self) -> Floats:
        """(K, d), and NaN where a class has no value."""
        return np.where(self.observed.counts > 0, self.observed.means, np.nan)

    @property
    def deviations(self) -> Floats:
        return _deviations(self.observed.squares, self.observed.counts)

    def overall(self) -> Table:
        """Each measurement over all the classes."""
        figures = {
            "mean": self.observed.grand_means,
            "sd": _deviations(self.observed.within_squares + self.observed.between_squares, self.n_values),
            "least": self.low,
            "greatest": self.high,
        }
        figures = {name: np.where(self.n_values > 0, values, np.nan) for name, values in figures.items()}
        if (self.observed.shares < 1).any():
            figures["missing"] = (self.observed.totals[:, None] - self.observed.counts).sum(axis=0).round()
        numbers = number_positions(self.names, len(self.low))
        columns: dict[str, Any] = {"variable": [self.columns[j] for j in numbers.tolist()]}
        columns |= {name: values[numbers] for name, values in figures.items()}
        return Table("Variables", columns, [OWN_VALUES])


def _deviations(squares: Floats, counts: Floats) -> Floats:
    return np.sqrt(squares / np.where(counts > 1, counts - 1, np.nan))
