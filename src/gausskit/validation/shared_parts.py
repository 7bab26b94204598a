"""A model whose classes share their categories, as two independent models that each downdate in closed form.

One is LDA on the indicators. The other has what their regression leaves of the numbers; its slopes stay at
their full-data values.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import plain_names
from gausskit.data.rows import ArrayRows, Rows
from gausskit.features.feature_map import IDENTITY
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.imputation import impute
from gausskit.model.levels import without_lone_levels
from gausskit.model.recipe import Recipe
from gausskit.model.regularisation import Covariances
from gausskit.types import Floats, Indices


def independent_parts(
    model: Discriminant, batch: Batch, removed: Floats
) -> Iterator[tuple[Discriminant, Batch]]:
    """Each part, and the batch as it sees it. Their distances and log dets add up to the model's."""
    sharing = model.screening.sharing
    assert sharing is not None
    moments = model.screening.family.moments
    recipe = Recipe(pooling=0.0, diagonal=model.recipe.diagonal, unbiased=model.recipe.unbiased)
    indicators = _built(moments.select(sharing.indicators), replace(recipe, pooling=1.0))
    yield indicators, batch.with_rows(_Part(batch.rows, model, removed, is_residual=False))
    if len(sharing.numbers):
        residuals = _built(sharing.residual_moments(moments), recipe)
        pooling = model.covariances.pooling
        factor = residuals.screening.family.factor(pooling, 0, recipe.target)
        residuals = replace(residuals, covariances=Covariances(factor, pooling, shrinkage=0))
        yield residuals, batch.with_rows(_Part(batch.rows, model, removed, is_residual=True))


def _built(moments: ClassMoments, recipe: Recipe) -> Discriminant:
    """Under plain names, since the reference levels are gone already."""
    return Discriminant.build(replace(moments, names=plain_names(moments.names)), recipe)


@dataclass(frozen=True, eq=False)
class _Part(Rows):
    rows: Rows
    model: Discriminant
    removed: Floats
    is_residual: bool

    @property
    def shape(self) -> tuple[int, int]:
        n_own = self.model.screening.n_own
        return self.rows.shape[0], n_own if self.is_residual else len(self.model.screening.kept) - n_own

    def take(self, index: Indices) -> Floats:
        return self._of(self.rows.take(index), self.removed[index])

    def view(self, span: slice = slice(None)) -> Floats:
        return self._of(self.rows.view(span), self.removed[span])

    def _of(self, values: Floats, removed: Floats) -> Floats:
        screening = self.model.screening
        assert screening.sharing is not None
        indicators = screening.kept[screening.sharing.indicators]
        values = without_lone_levels(self.model.moments, values, removed)
        if not self.is_residual:
            return values[:, indicators]
        if len(odd := np.flatnonzero(np.isnan(values[:, indicators]).any(axis=1))):
            expected = impute(replace(self.model, features=IDENTITY), ArrayRows(values[odd]))
            values[np.ix_(odd, indicators)] = expected[:, indicators]
        return screening.sharing.residuals(values[:, screening.kept])
