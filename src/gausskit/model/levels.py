"""How a Gaussian takes a category, whose indicators add up to 1 and are anything but Gaussian."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import indicator_groups
from gausskit.linalg.blocks import TINY
from gausskit.messages import listing
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import Observed
from gausskit.model.recipe import Recipe
from gausskit.types import Floats, Indices, Labels, Mask, Names

_SHARE_DECIMALS = 9
"""Levels that are equally common must tie, in whatever order their weights were summed."""

_HIGHEST_FLOOR = 0.1
"""With this variance, a level that a class lacks costs it about what one chance in a hundred would."""

_ALL_OF_A_LEVEL = 1 - 1e-9
"""A row with this share of its level's weight has all of it, but for rounding."""


@dataclass(frozen=True)
class LevelPlan:
    """What to do with each feature. Those that are numbers are left alone."""

    spare: Mask
    """Indicators that add nothing: the reference level of each category, and any level without rows."""
    references: tuple[int, ...]
    """The commonest level of each category. That leaves the others least correlated, as shrinkage and naive
    Bayes assume, and does not depend on their names. Plain LDA is the same for any reference, so it takes
    the first, which gives R's coefficients."""
    lack: str | None
    """In words, the levels that some class lacks. With no spread there, the class would be ruled out."""
    is_shared: bool
    """Whether `Sharing` mends that, as for QDA and naive Bayes. Any other model has the `padding`."""
    padding: Floats
    """(K, d): what raises each class's variance in a lacking level to the largest, or to `_HIGHEST_FLOOR`."""

    @classmethod
    def of(cls, moments: ClassMoments, recipe: Recipe | None = None) -> LevelPlan | None:
        """None if there is no category."""
        if not indicator_groups(moments.names):
            return None
        return cls._of_counts(moments.names, moments.classes, level_counts(moments), recipe)

    @classmethod
    def of_rows(cls, batch: Batch) -> LevelPlan | None:
        if not indicator_groups(batch.rows.names):
            return None
        observed = Observed.of(batch.rows.view(), batch.codes, batch.frequencies, len(batch.classes))
        return cls._of_counts(batch.rows.names, batch.classes, observed.counts * observed.means, None)

    @classmethod
    def _of_counts(cls, names: Names, classes: Labels, counts: Floats, recipe: Recipe | None) -> LevelPlan:
        totals = counts.sum(axis=0)
        takes_first = recipe is not None and recipe.is_plain_lda
        spare = np.zeros(len(totals), bool)
        shares = np.full(counts.shape, np.nan)
        references = []
        for positions in indicator_groups(names).values():
            present = positions[totals[positions] > 0]
            spare[positions] = True
            if len(present) <= 1:
                spare[commonest(positions, totals)] = False  # so that the category is reported as constant
                continue
            references.append(int(present[0]) if takes_first else commonest(positions, totals))
            spare[present] = present == references[-1]
            sizes = counts[:, present].sum(axis=1, keepdims=True)
            shares[:, present] = counts[:, present] / np.where(sizes > 0, sizes, np.nan)
        variances = shares * (1 - shares)
        floors = np.minimum(np.fmax.reduce(variances), _HIGHEST_FLOOR) * (variances == 0).any(axis=0)
        return cls(
            spare,
            tuple(references),
            lack=_lack(names or (), classes, shares == 0),
            is_shared=recipe is not None and recipe.pooling == 0 and recipe.shrinkage == 0,
            padding=np.fmax(floors - variances, 0),
        )


def commonest(positions: Indices, totals: Floats) -> int:
    """Of one category's indicators, given the weight in every feature."""
    shares = totals[positions] / max(totals[positions].sum(), TINY)
    return int(positions[shares.round(_SHARE_DECIMALS).argmax()])


def _lack(names: Sequence[str], classes: Labels, lacking: Mask) -> str | None:
    if not lacking.any():
        return None
    k, j = np.argwhere(lacking)[0].tolist()
    others = ", and other levels are lacking too" if lacking.sum() > 1 else ""
    return f"No row of {listing('class', [classes[k]])} has {names[j]!r}{others}. Lest that rule a class out,"


def level_counts(moments: ClassMoments) -> Floats:
    """Each class's weight in each feature that is a level, as (K, d)."""
    observed = moments.as_observed()
    return observed.counts * observed.means


def without_lone_levels(moments: ClassMoments, values: Floats, removed: Floats | float = TINY) -> Floats:
    """Rows as a fit without what is `removed` of them would see them: a level that it lacks is a gap."""
    if not (groups := indicator_groups(moments.names)):
        return values
    totals = level_counts(moments).sum(axis=0)
    values = values.copy()
    for positions in groups.values():
        lone = removed > _ALL_OF_A_LEVEL * (values[:, positions] @ totals[positions])
        values[np.ix_(lone, positions)] = np.nan
    return values
