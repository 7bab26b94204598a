"""Which columns a model can use: those that say nothing are set aside, and those that leak are named.

Wherever the maximum-likelihood model exists, nothing here changes it. Every judgement compares a
within-class variance with the rounding noise of the same direction, so none depends on units, or on
how far apart the classes lie.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.factor import DenseFactor, Factor
from gausskit.linalg.rank import SMALLEST_VARIANCE, independent_columns, noise_along, scatter_noise
from gausskit.messages import name_columns
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import CovarianceFamily
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.model.few_rows import ASSUMED_SPREAD_NOTE, needs_assumed_spread, with_assumed_spread
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.model.sharing import Sharing
from gausskit.model.strongest import numbers_by_strength
from gausskit.types import Floats, Indices, Mask

ONE_ROW_EACH = (
    "Every class has one sample only, so there is no spread to estimate. Check that the labels name classes."
)

_DECISIVE = 1e-4
"""The spread given to a separating direction, as a share of its smallest gap between classes."""

_BLUR_DEVIATIONS = 4
"""A class's level is uncertain by this many standard deviations of the noise, which rounding never gives."""

_RESOLVED_MARGIN = 4
"""A separating direction gets at least this multiple of its noise, so that it counts as having variance."""

_MOST_REPEATS = 8
"""Rows for each dimension spanned. Beyond this, repeated rows no longer explain a short rank."""

_MOST_LEAKS_PER_CLASS = 2
"""More separating columns than this, for each class, are not taken for separate leaks."""


@dataclass(frozen=True)
class Screening:
    """The columns that a model works with. Positions refer to the original columns.

    `family` covers the `kept` ones. The pooled covariance is nonsingular there unless rows are `scarce`.
    """

    family: CovarianceFamily
    kept: Indices
    noise: Floats
    scarce: bool
    constant: tuple[int, ...] = ()
    redundant: tuple[int, ...] = ()
    separating: tuple[int, ...] = ()
    references: tuple[int, ...] = ()
    """The level of each category that follows from its others."""
    weak: tuple[int, ...] = ()
    """The numbers that a limit on their count leaves out."""
    notes: tuple[str, ...] = ()
    padding_note: str | None = None
    """It applies unless the classes have one covariance."""
    sharing: Sharing | None = None
    """Among the kept columns. The `family` has had it applied."""
    pooled: DenseFactor | None = None
    """The factor of W / v, when the search for dependent columns has made it already."""

    @property
    def n_tried(self) -> int:
        """The columns that had their chance to be chosen."""
        return len(self.kept) + len(self.weak)

    @property
    def n_own(self) -> int:
        """The kept columns in which each class may have a spread of its own."""
        return len(self.kept if self.sharing is None else self.sharing.numbers)

    def ellipsoids(self, factor: Factor) -> Ellipsoids:
        """The classes over the kept columns, with these covariances."""
        return Ellipsoids(self.kept, self.family.moments.means, factor)


def screen_for(recipe: Recipe, moments: ClassMoments, levels: LevelPlan | None) -> Screening:
    """The columns that a model with this recipe works with."""
    moments = moments.reduced_to(recipe.storage)
    if not needs_assumed_spread(recipe, moments):
        return screen_columns(moments, recipe.unbiased, levels, max_features=recipe.max_features)
    found = screen_columns(with_assumed_spread(moments), False, levels, max_features=recipe.max_features)
    return replace(found, notes=(*found.notes, ASSUMED_SPREAD_NOTE))


def screen_columns(
    moments: ClassMoments,
    unbiased: bool,
    levels: LevelPlan | None = None,
    redundant: tuple[int, ...] = (),
    max_features: int | None = None,
) -> Screening:
    """Set aside the columns that say nothing, and give a small spread to those that separate classes.

    Some may be known to be `redundant` already.
    """
    levels = levels or LevelPlan.of(moments)
    weak = [] if max_features is None else np.sort(numbers_by_strength(moments)[max_features:]).tolist()
    if levels is None and not redundant and not weak:
        return _screen(moments, unbiased)
    spare = [*redundant, *weak, *(() if levels is None else np.flatnonzero(levels.spare))]
    used = np.delete(np.arange(moments.n_features), np.array(spare, np.intp))
    chosen = moments.select(used)
    if weak and not chosen.scatter.storage.prefers_rows(chosen.support.sum(), len(used)):
        chosen = replace(chosen, scatter=chosen.scatter.as_matrices())
    found = _screen(chosen, unbiased)
    kept = used[found.kept]
    # Wide rows have no room for either remedy, and their classes are shrunk and mostly pooled in any case.
    if levels is not None and levels.lack is not None and not chosen.scatter.is_wide:
        if levels.is_shared and not found.scarce:
            found = _with_sharing(
                found, f"{levels.lack} all classes share the pooled covariance of the categories."
            )
        elif (padding := levels.padding[:, kept]).any():
            note = f"{levels.lack} every class was given some spread there."
            found = replace(found, family=replace(found.family, padding=padding), padding_note=note)
    return replace(
        found,
        kept=kept,
        constant=tuple(used[list(found.constant)].tolist()),
        redundant=(*redundant, *used[list(found.redundant)].tolist()),
        separating=tuple(used[list(found.separating)].tolist()),
        references=() if levels is None else levels.references,
        weak=tuple(weak),
    )


def _with_sharing(found: Screening, note: str) -> Screening:
    family = found.family
    if (sharing := Sharing.of(family.moments)) is None:
        return found
    moments = sharing.applied_to(family.moments, family.divisors / family.total_divisor)
    notes = (*found.notes, note)
    return replace(found, family=replace(family, moments=moments), sharing=sharing, notes=notes)


def _screen(moments: ClassMoments, unbiased: bool) -> Screening:
    family = CovarianceFamily(moments, unbiased)
    if family.degrees.sum() <= 0 or family.total_divisor <= 0:
        raise ValueError(ONE_ROW_EACH + (" The weights must be frequencies." if unbiased else ""))
    noise = moments.storage_noise(family.variances)
    flat = family.variances <= np.maximum(noise, SMALLEST_VARIANCE)
    flat |= moments.low >= moments.high
    if not flat.any():
        scatter = moments.scatter
        everything = np.arange(moments.n_features)
        if not scatter.is_square:
            return Screening(family, everything, noise, scarce=scatter.is_wide)
        pooled = DenseFactor.of(scatter.pooled_matrix[None] / family.total_divisor)
        enough_rows = moments.support.sum() - len(moments.counts) >= moments.n_features
        if enough_rows and pooled.has_full_rank(scatter_noise(noise, family.variances))[0]:
            return Screening(family, everything, noise, scarce=False, pooled=pooled)
    return _screen_singular(family, noise, flat)


def _screen_singular(family: CovarianceFamily, noise: Floats, flat: Mask) -> Screening:
    moments = family.moments
    moments.refuse_tiny()
    gaps = np.zeros(len(flat))
    blur = _BLUR_DEVIATIONS * np.sqrt(noise[flat] + family.variances[flat])
    gaps[flat] = _smallest_gaps(moments.means[:, flat], blur)
    gaps[moments.low >= moments.high] = 0
    constant = flat & (gaps == 0)
    if constant.all():
        raise ValueError("Every column is constant, so there is nothing to fit.")

    floors = (_DECISIVE * gaps) ** 2
    dependent = np.zeros(len(flat), bool)
    scarce = moments.scatter.is_wide
    if moments.scatter.is_square:
        found = _dependent_columns(family, noise, _fullest_first(moments, np.flatnonzero(~flat)))
        scarce = found is None
        if found is not None:
            dependent[found.columns] = True
            gaps[found.columns] = found.gaps
            floors[found.columns] = found.floors

    redundant = dependent & (gaps == 0)
    separating = gaps > 0
    kept = np.flatnonzero(~constant & ~redundant)
    usable = moments.select(kept)
    if separating.any():
        usable = replace(
            usable, scatter=usable.scatter.plus_diagonals(np.outer(family.divisors, floors[kept]))
        )
    return Screening(
        family=CovarianceFamily(usable, family.unbiased, pinned=(flat & separating)[kept]),
        kept=kept,
        noise=np.where(separating, 0, noise)[kept],
        scarce=scarce,
        constant=_positions(constant),
        redundant=_positions(redundant),
        separating=_positions(separating),
        notes=_notes(moments, constant, redundant, separating),
    )


def _fullest_first(moments: ClassMoments, columns: Indices) -> Indices:
    """Of two copies the later is set aside, so it should be the one with more gaps."""
    if moments.observed is None:
        return columns
    return columns[np.argsort(-moments.observed.shares[columns], kind="stable")]


class _Dependent(NamedTuple):
    """Columns that earlier ones determine within each class."""

    columns: Indices
    gaps: Floats
    """The smallest real gap between classes in what is left of each, or 0 if it is merely redundant."""
    floors: Floats
    """The variance to give each, so that it decides the class."""


def _dependent_columns(family: CovarianceFamily, noise: Floats, varying: Indices) -> _Dependent | None:
    """Search the `varying` columns. None if the rank is short for want of rows, so that none is to blame."""
    moments = family.moments
    variances = family.variances[varying]
    noise = scatter_noise(noise[varying], variances)
    covariance = moments.scatter.pooled_matrix[np.ix_(varying, varying)] / family.total_divisor
    free, directions = independent_columns(covariance, noise)
    residuals = directions[~free]

    offsets = (moments.means - np.median(moments.means, axis=0))[:, varying]
    distances = np.sqrt(squared_norms(offsets @ directions[free].T))
    blur = noise_along(residuals, noise)
    # A direction is itself uncertain, which tells the more the farther out a class lies.
    gaps = _smallest_gaps(offsets @ residuals.T, np.sqrt(blur) * (_BLUR_DEVIATIONS + distances[:, None]))
    involved = residuals**2 * variances > blur[:, None]
    if _rows_ran_out(moments, involved[gaps > 0][:, free]):
        return None
    floors = np.maximum((_DECISIVE * gaps) ** 2, _RESOLVED_MARGIN * blur) * (gaps > 0)
    return _Dependent(varying[~free], gaps, floors)


def _rows_ran_out(moments: ClassMoments, involved: Mask) -> bool:
    """Whether the rank fell short for want of rows. `involved` has a row for each separating column.

    Once the distinct rows are used up, every later column looks like a separating mix of all the free
    ones. Repeated rows hide this from a count of rows. A true leak mixes few columns; or it shows in only
    a few, and far more rows span them than a little repetition would explain.
    """
    n_separating, rank = involved.shape
    n_classes = len(moments.counts)
    n_rows = moments.support.sum()
    spare_rows = n_rows - n_classes - rank
    if n_separating == 0:
        return bool(spare_rows < 0)
    mixes_most_columns = n_separating >= n_classes and involved.mean() > 1 / 2
    too_many_leaks = n_separating > _MOST_LEAKS_PER_CLASS * n_classes
    repeats_explain_it = n_rows <= _MOST_REPEATS * (rank + n_classes)
    return bool(spare_rows < 1 or (mixes_most_columns and (too_many_leaks or repeats_explain_it)))


def _smallest_gaps(levels: Floats, blur: Floats) -> Floats:
    """For each column of class levels, the smallest real gap between two classes, or 0 if there is none."""
    order = levels.argsort(axis=0)
    blur = np.take_along_axis(np.broadcast_to(blur, levels.shape), order, axis=0)
    gaps = np.diff(np.take_along_axis(levels, order, axis=0), axis=0)
    smallest = gaps.min(axis=0, where=gaps > blur[1:] + blur[:-1], initial=np.inf)
    return np.where(smallest < np.inf, smallest, 0)


def _positions(columns: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(columns).tolist())


def _notes(moments: ClassMoments, constant: Mask, redundant: Mask, separating: Mask) -> tuple[str, ...]:
    def named(columns: Mask) -> str:
        return name_columns(moments.names, _positions(columns))

    notes = []
    if constant.any():
        notes.append(f"Set aside {named(constant)}: constant or empty in the training rows.")
    if redundant.any():
        notes.append(f"Set aside {named(redundant)}: determined by the other columns.")
    if separating.any():
        notes.append(
            f"The classes are separated perfectly by {named(separating)}, alone or with earlier columns: "
            "there is no spread within any class. A tiny spread was added, so this decides the class. "
            "Check that it does not leak the label."
        )
    return tuple(notes)
