"""The sufficient statistics of Gaussian classes, and how they merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.data.categories import Lineage
from gausskit.data.labels import unite
from gausskit.data.names import named_columns
from gausskit.linalg.blocks import sums_by
from gausskit.linalg.rank import LARGEST_VALUE, storage_noise
from gausskit.linalg.scatter import Scatter, Storage, WideScatter, add_scatters, least_storage
from gausskit.messages import listing, name_columns
from gausskit.model.observed import Observed
from gausskit.types import Floats, Indices, Labels, Mask, Names


@dataclass(frozen=True)
class ClassMoments:
    """Counts (K,), means (K, d), centred scatter and column ranges (d,) of classes in sorted order.

    `counts` adds up the weights. `support` is the evidence behind each class in rows, which differs
    from it in two ways: a row of weight below 1 is still a row, and an incomplete row counts for less.
    """

    classes: Labels
    counts: Floats
    support: Floats
    means: Floats
    scatter: Scatter
    low: Floats
    high: Floats
    names: Names = None
    observed: Observed | None = None
    """What the columns really held, if some cells were missing. `merge` drops it: EM joins such moments."""

    @classmethod
    def empty(cls, like: Labels, storage: Storage, n_features: int, names: Names) -> ClassMoments:
        """The moments of no rows."""
        no_rows = np.zeros((0, n_features))
        return cls(
            classes=like[:0],
            counts=np.zeros(0),
            support=np.zeros(0),
            means=no_rows,
            scatter=WideScatter(0, no_rows, np.zeros(0, np.intp), storage).reduced_to(storage),
            low=np.full(n_features, np.inf),
            high=np.full(n_features, -np.inf),
            names=names,
        )

    def without_rows(self) -> ClassMoments:
        return self.empty(self.classes, self.scatter.storage, self.n_features, self.names)

    @property
    def n_features(self) -> int:
        return self.means.shape[1]

    @property
    def columns(self) -> Sequence[Any]:
        """The names of the columns or, for a plain array, their positions."""
        return self.names or range(self.n_features)

    @property
    def is_empty(self) -> Mask:
        """For each column, whether it has no value at all."""
        return self.low > self.high

    @property
    def sizes(self) -> Floats:
        """Rows in each class, for judging sampling error: weights that sum to 1 do not mean one row."""
        return np.maximum(self.counts, self.support)

    @property
    def grand_mean(self) -> Floats:
        return self.means[0] + self.counts @ (self.means - self.means[0]) / self.counts.sum()

    @property
    def between_rows(self) -> Floats:
        """R, such that the between-class scatter is B = R' R."""
        return (self.means - self.grand_mean) * np.sqrt(self.counts)[:, None]

    @property
    def total_variances(self) -> Floats:
        """Of each column over all the classes."""
        between = self.counts @ (self.means - self.grand_mean) ** 2
        return (self.scatter.diagonals.sum(axis=0) + between) / self.counts.sum()

    @property
    def had_gaps(self) -> bool:
        return self.observed is not None or bool(len(self.classes) and self.is_empty.any())

    def as_observed(self) -> Observed:
        """`observed` or, failing that, every row's values in every column that is not empty."""
        if self.observed is not None:
            return self.observed
        squares = self.scatter.diagonals
        if len(squares) < len(self.counts):
            squares = squares * (self.counts / self.counts.sum())[:, None]
        has_values = ~self.is_empty
        counts = np.outer(self.counts, has_values)
        return Observed(counts, self.means * has_values, squares * has_values, self.counts, self.sizes)

    def storage_noise(self, variances: Floats) -> Floats:
        """For each column, the variance that rounding its values can add, given its within-class variance."""
        mean_squares = self.counts @ self.means**2 / self.counts.sum() + variances
        return storage_noise(self.low, self.high, mean_squares, variances)

    def select(self, columns: Indices) -> ClassMoments:
        """The moments of some of the columns."""
        return replace(
            self,
            means=self.means[:, columns],
            scatter=self.scatter.select(columns),
            low=self.low[columns],
            high=self.high[columns],
            names=self.names and tuple(self.names[j] for j in columns),
            observed=self.observed and self.observed.select(columns),
        )

    def under(self, names: Names) -> ClassMoments:
        """The moments of the same rows, with the features that later rows have brought."""
        if names is None or self.names is None or names == self.names:
            return self
        return self.following(Lineage.of(self.names, names), names)

    def following(self, lineage: Lineage, names: Names) -> ClassMoments:
        sources = lineage.sources
        is_zero = lineage.is_new_level & ~self.is_empty[sources]
        return replace(
            self,
            means=self.means[:, sources] * lineage.is_same,
            scatter=self.scatter.select(sources).stretched(lineage.is_same.astype(float)),
            low=np.where(lineage.is_same, self.low[sources], np.where(is_zero, 0, np.inf)),
            high=np.where(lineage.is_same, self.high[sources], np.where(is_zero, 0, -np.inf)),
            names=names,
            observed=self.observed and self.observed.following(lineage),
        )

    def reduced_to(self, storage: Storage) -> ClassMoments:
        """These moments with only the scatter that `storage` keeps."""
        if self.scatter.storage is storage:
            return self
        return replace(self, scatter=self.scatter.reduced_to(storage))

    def relabelled(self, labels: Labels) -> ClassMoments:
        """The same moments under new, distinct labels, sorted again."""
        if labels is self.classes:
            return self
        order = labels.argsort()
        return replace(
            self,
            classes=labels[order],
            counts=self.counts[order],
            support=self.support[order],
            means=self.means[order],
            scatter=self.scatter.reordered(order),
            observed=self.observed and self.observed.reordered(order),
        )

    def require_classes(self) -> None:
        require_classes(self.classes)

    def require_values(self) -> None:
        """Refuse moments that leave some column's mean or variance unknown."""
        _require_rows(self.classes)
        if self.is_empty.any():
            raise ValueError(
                f"There is no value in {name_columns(self.names, np.flatnonzero(self.is_empty))}."
            )
        self.refuse_tiny()

    def refuse_tiny(self) -> None:
        """Refuse a column that varies, but by so little that its variance underflows."""
        spans = self.high - self.low
        if (tiny := (spans > 0) & (spans < 1 / LARGEST_VALUE)).any():
            where = name_columns(self.names, np.flatnonzero(tiny))
            raise ValueError(f"Differences below {1 / LARGEST_VALUE:g} in {where} are too small to square.")


def require_classes(classes: Labels) -> None:
    """Refuse to classify among fewer than two classes."""
    _require_rows(classes)
    if len(classes) == 1:
        raise ValueError(f"There is one class only ({listing('label', classes)}), and two are needed.")


def _require_rows(classes: Labels) -> None:
    if len(classes) == 0:
        raise ValueError("There are no rows to fit: the data is empty, or every sample weight is zero.")


def merge(parts: Sequence[ClassMoments]) -> ClassMoments:
    """The moments of all the parts' rows together.

    Part i adds n_i (m_i - m)(m_i - m)' to the scatter, beside its own (Chan, Golub and LeVeque).
    """
    parts = [aligned(part, parts[0]) for part in parts]
    parts = [part for part in parts if len(part.classes)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    classes, positions = unite([part.classes for part in parts])
    owners = np.concatenate(positions)
    part_counts = np.concatenate([part.counts for part in parts])
    part_means = np.concatenate([part.means for part in parts])
    counts = sums_by(owners, part_counts)
    support = sums_by(owners, np.concatenate([part.support for part in parts]))

    # Averaging offsets from one part's mean keeps a column that is constant in a class exactly so.
    pivots = np.empty((len(classes), parts[0].n_features))
    pivots[owners] = part_means
    shifts = np.zeros_like(pivots)
    for part, where in zip(parts, positions, strict=True):
        shifts[where] += (part.counts / counts[where])[:, None] * (part.means - pivots[where])
    offsets = (part_means - pivots[owners] - shifts[owners]) * np.sqrt(part_counts)[:, None]
    moved = offsets.any(axis=1)

    scatters = [part.scatter for part in parts]
    between = WideScatter(len(classes), offsets[moved], owners[moved], least_storage(scatters))
    return ClassMoments(
        classes=classes,
        counts=counts,
        support=support,
        means=pivots + shifts,
        scatter=add_scatters(list(zip(scatters, positions, strict=True)), between, support.sum()),
        low=np.min([part.low for part in parts], axis=0),
        high=np.max([part.high for part in parts], axis=0),
        names=parts[0].names,
    )


def aligned(part: ClassMoments, first: ClassMoments) -> ClassMoments:
    """`part` with its columns in the order of `first`."""
    if first.names is None or part.names is None or first.names == part.names:
        if part.n_features != first.n_features:
            raise ValueError(f"Cannot merge {first.n_features} columns with {part.n_features}.")
        return part
    shared = set(first.names) & set(part.names)
    if odd := [name for name in first.names + part.names if name not in shared]:
        raise ValueError(f"Cannot merge: only one side has {listing('column', odd)}.")
    return part.select(named_columns(first.names, part.names))
