"""The method of fitting that first sets aside the rows which do not belong with their class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import is_indicator, number_positions
from gausskit.data.source import Source
from gausskit.fitting.core import ROWS_PER_COLUMN
from gausskit.fitting.method import Method
from gausskit.fitting.sieve import Sieve
from gausskit.fitting.tally import Tally, merge_tallies
from gausskit.fitting.training import training_rows
from gausskit.linalg.scatter import Storage
from gausskit.model.fitted import Fitted
from gausskit.model.outliers import Outliers

_MOST_NUMBERS = 1000
"""The rows that must be held grow with the square of this, and the search with its cube."""

NEEDS_EVERY_ROW = (
    "A robust fit needs all its rows at once, to know which are outliers, so it cannot take more. "
    "Fit it on all the rows, which may be in several files."
)


class Sifted(NamedTuple):
    fitted: Fitted
    sieve: Sieve


@dataclass(frozen=True)
class Robust(Method):
    """The sieve is learnt from a bounded sample. A second pass then sums all the rows that it keeps."""

    def sampled_rows(self, n_features: int) -> int:
        return max(training_rows(n_features), ROWS_PER_COLUMN * min(n_features, _MOST_NUMBERS))

    def tally(self, batch: Batch, storage: Storage, rows_before: int) -> Tally:
        n_numbers = len(number_positions(batch.rows.names, batch.rows.shape[1]))
        if n_numbers > _MOST_NUMBERS:
            raise ValueError(
                f"A robust fit takes at most {_MOST_NUMBERS:,} columns of numbers, not {n_numbers:,}."
            )
        return super().tally(batch, storage, rows_before)

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        assert source is not None
        return self._sifted(tally, source).fitted

    def of_one_class(self, source: Source) -> Sifted:
        """For rows that have no labels."""
        return self._sifted(self.tally_all(source, self.recipe.storage, 0), source)

    def continuing(self, earlier: Method) -> Method:
        return self

    def _sifted(self, tally: Tally, source: Source) -> Sifted:
        assert tally.sample is not None
        if not tally.sample.offered:
            tally.moments.require_classes()  # with no rows, this raises the usual error
        sieve = Sieve.of(tally.sample.kept)
        source = source.numbered().map(self.features.apply)
        inliers, outliers = source.reduce(partial(_sift, sieve, self.recipe.storage), _merged)
        kept = source.map(sieve.apply) if inliers.has_gaps else None
        moments, notes = inliers.settle(self.recipe, kept)
        if outliers.count:
            is_level = is_indicator(moments.names, moments.n_features)
            stretch = np.where(is_level, 1, np.sqrt(sieve.inflation))
            moments = replace(moments, scatter=moments.scatter.stretched(stretch))
        fitted = Fitted(tally.schema, moments, self.recipe, self.features, em_notes=notes, outliers=outliers)
        return Sifted(fitted, sieve)


def _sift(sieve: Sieve, storage: Storage, batch: Batch) -> tuple[Tally, Outliers]:
    is_out = sieve.outliers(batch)
    outliers = Outliers.at(batch.rows.first_row + np.flatnonzero(is_out))
    return Tally.of(batch.without(is_out), storage), outliers


def _merged(parts: Sequence[tuple[Tally, Outliers]]) -> tuple[Tally, Outliers]:
    tallies, outliers = zip(*parts, strict=True)
    return merge_tallies(tallies), Outliers.total(outliers)
