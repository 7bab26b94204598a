"""The methods of fitting that take wild cells for missing. Only rows that have some are read again."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.sample import Sample, sample_capacity
from gausskit.data.source import Source
from gausskit.data.spelling import match_labels
from gausskit.features.feature_map import IDENTITY
from gausskit.features.fences import Fences
from gausskit.features.wild_cells import WildCells
from gausskit.fitting.fencing import with_room_for
from gausskit.fitting.method import Method
from gausskit.fitting.tally import Tally
from gausskit.model.fitted import Fitted
from gausskit.types import Labels

_LEAST_SAMPLED_ROWS = 200
_MOST_SAMPLED_ROWS = 2000
"""Enough to place a new class, however many there are."""


class Guarding(Method, ABC):
    """The tally's sample keeps its cells as they came, so that more rows can move the fences."""

    @abstractmethod
    def fences(self, sample: Sample) -> Fences: ...

    def read(self, source: Source, earlier: Tally | None = None) -> tuple[Tally, Source]:
        tally, typed = super().read(source, earlier)
        if self.features is not IDENTITY:  # fences are for columns, which the tally then lacks
            return tally, typed
        assert tally.sample is not None
        fences = self.fences(tally.sample)
        if self.has_every_row(tally):
            if not (found := fences.in_batch(tally.sample.kept)):
                return replace(tally, fences=fences), typed
            tame = self._from_its_sample(tally, fences)
        else:
            if earlier is not None and earlier.fences is not None:
                fences = fences.having_found(earlier.fences.under(fences.names).found)
            if _is_within(fences, tally) or not (found := source.reduce(fences.in_batch, WildCells.total)):
                return replace(tally, fences=fences), typed
            tame, _ = super().read(source.map(fences.apply), earlier)
        return replace(tame, sample=tally.sample, fences=fences.having_found(found)), typed.map(fences.apply)

    def has_every_row(self, tally: Tally) -> bool:
        """Whether its sample does."""
        return tally.sample is not None and tally.sample.whole

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        if (fences := tally.fences) is None:
            return super().conclude(tally, source, final)
        if (sample := tally.sample) is not None:
            tally = replace(tally, sample=sample.with_values(fences(sample.values)))
        return replace(super().conclude(tally, source, final), features=fences)

    def _from_its_sample(self, tally: Tally, fences: Fences) -> Tally:
        assert tally.sample is not None
        tame = Tally.of(fences.apply(tally.sample.kept), tally.moments.scatter.storage)
        return replace(tame, schema=tally.schema, n_rows=tally.n_rows)


@dataclass(frozen=True, kw_only=True)
class KeptFences(Guarding):
    """Goes on from a finished fit, which had these fences and classes."""

    earlier: Fences
    known: Labels

    def sampled_rows(self, n_features: int) -> int:
        return sample_capacity(n_features, _LEAST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS)

    def fences(self, sample: Sample) -> Fences:
        is_new = match_labels(sample.classes, self.known)[sample.codes] < 0
        return with_room_for(
            self.earlier.under(sample.kept.rows.names), sample.kept.take(np.flatnonzero(is_new))
        )

    def has_every_row(self, tally: Tally) -> bool:
        return False


def _is_within(fences: Fences, tally: Tally) -> bool:
    """Whether the tally shows that no cell is wild."""
    moments = tally.moments
    if (moments.low < fences.low).any() or (moments.high > fences.high).any():
        return False
    return tally.incomplete is None or (tally.incomplete.whole and not fences.in_batch(tally.incomplete.kept))
