"""The step between rows and moments. A model keeps its map, and applies it to every row that it sees."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from gausskit.data.batch import Batch
from gausskit.data.rows import Rows
from gausskit.types import Floats, Indices, Names


class FeatureMap(ABC):
    """A fixed function of each row alone, so that it gives the same features for any batching."""

    @abstractmethod
    def __call__(self, values: Floats) -> Floats:
        """The features of a block of rows, which it never writes to. NaN is a missing cell, on both sides."""

    def n_features(self, n_columns: int) -> int:
        return n_columns

    def feature_names(self, names: Names) -> Names:
        return names

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know of what it did to the training rows."""
        return ()

    def over(self, rows: Rows) -> Rows:
        """The features of these rows, computed a block at a time as they are read."""
        return MappedRows(rows, self, names=self.feature_names(rows.names), first_row=rows.first_row)

    def apply(self, batch: Batch) -> Batch:
        return batch.with_rows(self.over(batch.rows))


@dataclass(frozen=True)
class Identity(FeatureMap):
    """The columns are the features, at no cost."""

    def __call__(self, values: Floats) -> Floats:
        return values.copy()

    def over(self, rows: Rows) -> Rows:
        return rows


IDENTITY = Identity()


@dataclass(frozen=True, eq=False)
class MappedRows(Rows):
    rows: Rows
    features: FeatureMap

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_columns = self.rows.shape
        return n_rows, self.features.n_features(n_columns)

    def take(self, index: Indices) -> Floats:
        return self.features(self.rows.take(index))

    def view(self, span: slice = slice(None)) -> Floats:
        return self.features(self.rows.view(span))

    def block_rows(self, cells_per_row: int) -> int:
        return self.rows.block_rows(cells_per_row)
