"""The sufficient statistics of Gaussian classes, and how they merge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gausskit.core.blocks import sums_by
from gausskit.core.labels import unite
from gausskit.core.messages import listing
from gausskit.core.scatter import Form, Scatter, is_wide, total
from gausskit.core.types import Floats, Indices, Labels, Names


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

    @classmethod
    def empty(cls, like: Labels, form: Form, n_features: int, names: Names) -> "ClassMoments":
        """The moments of no rows."""
        none, no_rows, bound = np.zeros(0), np.zeros((0, n_features)), np.full(n_features, np.inf)
        scatter = Scatter(form, 0, no_rows, None if form == "diagonal" else np.zeros(0, np.intp))
        return cls(like[:0], none, none, no_rows, scatter, bound, -bound, names)

    @property
    def n_features(self) -> int:
        return self.means.shape[1]

    @property
    def columns(self) -> Sequence[Any]:
        """The names of the columns or, for a plain array, their positions."""
        return self.names or range(self.n_features)

    @property
    def sizes(self) -> Floats:
        """Rows in each class, for judging sampling error: weights that sum to 1 do not mean one row."""
        return np.maximum(self.counts, self.support)

    @property
    def grand_mean(self) -> Floats:
        return self.means[0] + self.counts @ (self.means - self.means[0]) / self.counts.sum()

    def select(self, columns: Indices) -> "ClassMoments":
        """The moments of some of the columns."""
        return replace(
            self,
            means=self.means[:, columns],
            scatter=self.scatter.select(columns),
            low=self.low[columns],
            high=self.high[columns],
            names=self.names and tuple(self.names[j] for j in columns),
        )

    def kept_for(self, form: Form) -> "ClassMoments":
        """These moments with only the scatter that `form` keeps."""
        scatter = self.scatter
        if scatter.form == form:
            return self
        as_rows = scatter.wide and form != "diagonal"
        return replace(self, scatter=replace(scatter, form=form) if as_rows else scatter.stored_as(form))

    def following(self, earlier: Sequence["ClassMoments"]) -> "ClassMoments":
        """These merged moments, where a column that an earlier fit never saw stays empty.

        That fit's rows have no values there, and are gone, so EM cannot supply them.
        """
        parts = [_with_columns_of(self, part) for part in earlier if len(part.classes)]
        empty = np.any([part.low > part.high for part in parts], axis=0)
        return replace(self, low=np.where(empty, np.inf, self.low), high=np.where(empty, -np.inf, self.high))

    def relabel(self, labels: Labels) -> "ClassMoments":
        """The same moments under new, distinct labels, sorted again."""
        order, scatter = labels.argsort(), self.scatter
        if scatter.owners is not None:
            scatter = replace(scatter, owners=order.argsort()[scatter.owners])
        elif scatter.form != "pooled":
            scatter = replace(scatter, values=scatter.values[order])
        counts, support, means = self.counts[order], self.support[order], self.means[order]
        return replace(
            self, classes=labels[order], counts=counts, support=support, means=means, scatter=scatter
        )


def merge(parts: Sequence[ClassMoments]) -> ClassMoments:
    """The moments of all the parts' rows together.

    Part i adds n_i (m_i - m)(m_i - m)' to the scatter, beside its own (Chan, Golub and LeVeque).
    """
    parts = [_with_columns_of(parts[0], part) for part in parts]
    parts = [part for part in parts if len(part.classes)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    classes, positions = unite([part.classes for part in parts])
    n_classes, n_features = len(classes), parts[0].n_features
    owners = np.concatenate(positions)
    part_counts = np.concatenate([part.counts for part in parts])
    part_means = np.concatenate([part.means for part in parts])
    counts = sums_by(owners, part_counts)
    support = sums_by(owners, np.concatenate([part.support for part in parts]))

    # Averaging offsets from one part's mean keeps a column that is constant in a class exactly so.
    means, shifts = np.empty((n_classes, n_features)), np.zeros((n_classes, n_features))
    means[owners] = part_means
    for part, where in zip(parts, positions):
        shifts[where] += (part.counts / counts[where])[:, None] * (part.means - means[where])
    offsets = (part_means - means[owners] - shifts[owners]) * np.sqrt(part_counts)[:, None]
    moved = offsets.any(axis=1)
    offsets, owners = offsets[moved], owners[moved]

    scatters = [(part.scatter, where) for part, where in zip(parts, positions)]
    form: Form = next((scatter.form for scatter, _ in scatters if scatter.form != "classes"), "classes")
    stacked = sum(len(scatter.values) for scatter, _ in scatters) + len(offsets)
    if all(scatter.wide for scatter, _ in scatters) and is_wide(
        form, min(support.sum(), stacked), n_features
    ):
        rows = np.concatenate([*(scatter.values for scatter, _ in scatters), offsets])
        owners = np.concatenate([*(where[scatter.owners] for scatter, where in scatters), owners])
        scatter = Scatter(form, n_classes, rows, owners)
    else:
        scatter = total(scatters, form, n_classes, offsets, owners)
    low, high = np.min([part.low for part in parts], axis=0), np.max([part.high for part in parts], axis=0)
    return ClassMoments(classes, counts, support, means + shifts, scatter, low, high, parts[0].names)


def _with_columns_of(first: ClassMoments, part: ClassMoments) -> ClassMoments:
    """`part` with its columns in the order of `first`."""
    if first.names is None or part.names is None or first.names == part.names:
        if part.n_features != first.n_features:
            raise ValueError(f"Cannot merge {first.n_features} columns with {part.n_features}.")
        return part
    where, shared = {name: j for j, name in enumerate(part.names)}, set(first.names) & set(part.names)
    if odd := [name for name in first.names + part.names if name not in shared]:
        raise ValueError(f"Cannot merge: only one side has {listing('column', odd)}.")
    return part.select(np.array([where[name] for name in first.names]))
