"""How a Gaussian takes a category, whose indicators add up to 1 and are anything but Gaussian."""

from dataclasses import dataclass

import numpy as np

from gausskit.data.categories import indicator_groups
from gausskit.linalg.blocks import TINY
from gausskit.messages import listing
from gausskit.model.class_moments import ClassMoments
from gausskit.model.recipe import Recipe
from gausskit.types import Floats, Indices, Mask

_SHARE_DECIMALS = 9
"""Levels that are equally common must tie, in whatever order their weights were summed."""

_ALL_OF_A_LEVEL = 1 - 1e-9
"""A row with this share of its level's weight has all of it, but for rounding."""


@dataclass(frozen=True)
class LevelPlan:
    """What to do with each feature. Those that are numbers are left alone."""

    spare: Mask
    """Indicators that add nothing: the reference level of each category, and any level without rows."""
    references: tuple[int, ...]
    sharing_note: str | None
    """Why the classes need `Sharing`, if they do: one lacks a level, and would have no spread there."""

    @classmethod
    def of(cls, moments: ClassMoments, recipe: Recipe | None = None) -> "LevelPlan | None":
        """None if there is no category.

        The reference is the commonest level. That leaves the others least correlated, as shrinkage and naive
        Bayes assume, and does not depend on their names. Plain LDA is the same for any reference, so it
        takes the first, which gives R's coefficients.
        """
        if not (groups := indicator_groups(moments.names)):
            return None
        counts = level_counts(moments)
        totals = counts.sum(axis=0)
        takes_first = recipe is not None and recipe.is_plain_lda
        stands_alone = recipe is not None and recipe.pooling == 0 and recipe.shrinkage == 0
        spare = np.zeros(moments.n_features, bool)
        lacking = np.zeros(counts.shape, bool)
        references = []
        for positions in groups.values():
            present = positions[totals[positions] > 0]
            spare[positions] = True
            if len(present) <= 1:
                spare[commonest(positions, totals)] = False  # so that the category is reported as constant
                continue
            references.append(int(present[0]) if takes_first else commonest(positions, totals))
            spare[present] = present == references[-1]
            lacking[:, present] = (counts[:, present] == 0) & counts[:, present].any(axis=1, keepdims=True)
        note = _sharing_note(moments, lacking) if stands_alone and lacking.any() else None
        return cls(spare, tuple(references), note)


def commonest(positions: Indices, totals: Floats) -> int:
    """Of one category's indicators, given the weight in every feature."""
    shares = totals[positions] / max(totals[positions].sum(), TINY)
    return int(positions[shares.round(_SHARE_DECIMALS).argmax()])


def _sharing_note(moments: ClassMoments, lacking: Mask) -> str:
    k, j = np.argwhere(lacking)[0]
    others = ", and other levels are lacking too" if lacking.sum() > 1 else ""
    return (
        f"No row of {listing('class', [moments.classes[k]])} has {moments.columns[j]!r}{others}. Lest that "
        "rule a class out, all classes share the pooled covariance of the categories."
    )


def level_counts(moments: ClassMoments) -> Floats:
    """Each class's weight in each feature that is a level, as (K, d)."""
    observed = moments.as_observed()
    return observed.counts * observed.means


def without_lone_levels(moments: ClassMoments, values: Floats, removed: Floats) -> Floats:
    """Rows as a fit without them would see them: a level that no other row has is a missing cell."""
    if not (groups := indicator_groups(moments.names)):
        return values
    totals = level_counts(moments).sum(axis=0)
    values = values.copy()
    for positions in groups.values():
        lone = removed > _ALL_OF_A_LEVEL * (values[:, positions] @ totals[positions])
        values[np.ix_(lone, positions)] = np.nan
    return values
