"""EM works without each category's reference level, and it is put back afterwards as 1 less the others.

Left in, it would count as one more column to estimate, and shrinking it would break that sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import indicator_groups, plain_names
from gausskit.data.sample import Sample
from gausskit.linalg.rank import RESOLUTION
from gausskit.model.class_moments import ClassMoments
from gausskit.model.levels import commonest, level_counts
from gausskit.model.observed import SHARE_ROUNDING
from gausskit.types import Floats, Indices, Names


@dataclass(frozen=True)
class References:
    names: tuple[object, ...]
    others: dict[int, Indices]
    """The other indicators of each reference's category."""

    @classmethod
    def of(cls, parts: Sequence[ClassMoments], incomplete: Sample | None) -> References | None:
        """None if no category has two levels. The parts must have their columns in one order."""
        names = parts[0].names
        groups = [positions for positions in indicator_groups(names).values() if len(positions) > 1]
        if names is None or not groups:
            return None
        totals = sum(level_counts(part).sum(axis=0) for part in parts)
        if incomplete is not None:
            totals = totals + incomplete.batch().frequencies @ np.nan_to_num(incomplete.values)
        references = [commonest(positions, np.asarray(totals)) for positions in groups]
        return cls(names, {j: own[own != j] for j, own in zip(references, groups, strict=True)})

    @property
    def kept(self) -> Indices:
        return np.delete(np.arange(len(self.names)), list(self.others))

    @property
    def kept_names(self) -> Names:
        """As mere text, or another reference would be looked for among them."""
        return plain_names(tuple(self.names[j] for j in self.kept))

    def out_of_moments(self, moments: ClassMoments) -> ClassMoments:
        return replace(moments.select(self.kept), names=self.kept_names)

    def out_of_batch(self, batch: Batch) -> Batch:
        return batch.with_rows(replace(batch.rows.select(self.kept), names=self.kept_names))

    def restored(self, moments: ClassMoments) -> ClassMoments:
        """The moments of all the features, from square ones of those that were kept."""
        sources = np.empty(len(self.names), np.intp)
        sources[self.kept] = np.arange(len(self.kept))
        for j, others in self.others.items():
            sources[j] = sources[others[0]]
        # Each reference starts as a copy of another level, whose range and gaps it has too.
        whole = replace(moments.select(sources), names=self.names)
        values = self._completed(self._completed(whole.scatter.values, 0).mT, 0)
        for j, others in self.others.items():
            # Where a class always has the level, or never, its squares cancel to mere rounding.
            is_flat = values[:, j, j] <= RESOLUTION * values[:, others, others].sum(axis=1)
            values[is_flat, j] = 0
            values[is_flat, :, j] = 0
        observed = whole.as_observed()
        shares = self._completed(observed.means, 1) * (observed.counts > 0)
        squares = observed.squares.copy()
        references = list(self.others)
        squares[:, references] = (observed.counts * shares * (1 - shares))[:, references]
        whole.high[references] = np.where(whole.is_empty[references], -np.inf, 1)
        return replace(
            whole,
            means=self._completed(whole.means, 1),
            scatter=replace(whole.scatter, values=values),
            observed=replace(observed, means=shares, squares=squares),
        )

    def _completed(self, values: Floats, total: float) -> Floats:
        """With each reference such that its category adds up to `total` along the last axis."""
        values = values.copy()
        for j, others in self.others.items():
            rest = total - values[..., others].sum(axis=-1)
            # A class that lacks the level must have a share of exactly 0.
            values[..., j] = np.where(np.abs(rest) < total * SHARE_ROUNDING, 0, rest)
        return values
