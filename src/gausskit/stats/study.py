"""What the tests of several variables at once rest on: the moments of the complete rows, or else EM's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.data.source import Source
from gausskit.fitting.tally import Tally, estimate_moments
from gausskit.linalg.blocks import sums_by
from gausskit.linalg.scatter import PooledScatter
from gausskit.messages import counted, name_columns
from gausskit.model.canonical import CanonicalAxes
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.recipe import Recipe
from gausskit.stats.information import own_inflations, worst_inflation
from gausskit.stats.inputs import moments_or_source
from gausskit.stats.marginals import Marginals
from gausskit.stats.reading import Reading, complete_rows_note, few_values_note

_MANY_LOST = 0.1
_MOST_OF_A_CLASS = 0.5
"""Up to these shares of all rows and of any class, incomplete rows are left out, as R and SPSS do."""

_MOST_OWN_INFLATION = 4
"""A column so empty that it alone would cut the count of rows to a quarter costs more than it can add."""

_PRIOR_ROWS = 3
"""With fewer complete rows than columns the likelihood has no maximum, and EM may head for a singular
covariance. So many imagined rows of unrelated columns prevent that (the ridge prior of Schafer 1997)."""

MORE_ROWS_THAN_CLASSES = "The tests need more rows than classes, where weights count as rows."


@dataclass(frozen=True)
class Study:
    """At least two classes, with more rows than classes. Weights count as rows."""

    moments: ClassMoments
    n_incomplete: int = 0
    """The rows that were left out."""
    worth: float | None = None
    """If the moments are EM's, what the tests count each row for."""
    left_out: tuple[Any, ...] = ()
    """The columns that had too few values."""
    em_notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any) -> Study:
        if isinstance(X, Study):
            return X
        given = moments_or_source(X, y, weights)
        return cls.from_source(given) if isinstance(given, Source) else cls(given)

    @classmethod
    def from_source(cls, source: Source) -> Study:
        read = Reading.of(source, PooledScatter)
        if _calls_for_em(read.tally):
            inflations = own_inflations(Marginals.from_source(read.source).observed)
            read = read.without(inflations > _MOST_OWN_INFLATION)
        by_em = cls._by_em(read) if _calls_for_em(read.tally) else None
        return by_em or cls.of_complete_rows(read)

    @classmethod
    def of_complete_rows(cls, read: Reading) -> Study:
        tally = read.tally
        if tally.incomplete is not None and len(tally.moments.classes) <= 1:
            absent = np.isnan(tally.incomplete.values).mean(axis=0)
            raise ValueError(
                "Too few rows are complete: the tests need complete rows from two classes or more. "
                f"The emptiest is {name_columns(tally.moments.names, [absent.argmax()])}."
            )
        return cls(read.typed(tally.moments), tally.n_incomplete, left_out=read.left_out)

    @classmethod
    def _by_em(cls, read: Reading) -> Study | None:
        """None if the rows are too few for a covariance, which the filled cells would then only feign."""
        assert read.tally.incomplete is not None
        incomplete = read.tally.incomplete.batch()
        complete = read.tally.moments
        n_rows = complete.counts.sum() + incomplete.frequencies.sum()
        has_a_maximum = complete.counts.sum() - len(complete.classes) >= complete.n_features
        recipe = Recipe(shrinkage=0.0 if has_a_maximum else float(_PRIOR_ROWS / (n_rows + _PRIOR_ROWS)))
        moments, notes = estimate_moments(read.source, recipe, read.tally)
        moments = replace(moments, support=moments.counts)  # what the rows are worth is judged here instead
        model = Discriminant.build(moments, Recipe())
        if model.screening.scarce:
            return None
        worth = 1 / worst_inflation(model, incomplete)
        return cls(read.typed(moments), worth=worth, left_out=read.left_out, em_notes=notes)

    def __post_init__(self) -> None:
        if self.n_incomplete and self.within_df < 1:
            raise ValueError(f"{MORE_ROWS_THAN_CLASSES} The complete rows come to {self.n_rows:g}.")
        self.moments.require_classes()
        if self.within_df < 1:
            raise ValueError(MORE_ROWS_THAN_CLASSES)

    @property
    def n_rows(self) -> float:
        """As the tests count them."""
        n_rows = float(self.moments.counts.sum())
        return n_rows if self.worth is None else float(np.floor(self.worth * n_rows))

    @property
    def between_df(self) -> int:
        return len(self.moments.classes) - 1

    @property
    def within_df(self) -> float:
        return self.n_rows - len(self.moments.classes)

    @property
    def row_notes(self) -> tuple[str, ...]:
        if self.worth is None:
            return complete_rows_note(self.n_rows, self.n_incomplete) + few_values_note(self.left_out)
        note = (
            f"Uses EM estimates from all {counted(self.moments.counts.sum(), 'row')}, since many have "
            f"missing cells, and counts them as {counted(self.n_rows, 'complete row')}, which is "
            "conservative."
        )
        return note, *few_values_note(self.left_out), *self.em_notes

    @cached_property
    def _lda(self) -> Discriminant:
        return Discriminant.build(self.moments, Recipe(unbiased=True))

    @property
    def has_too_few_rows(self) -> bool:
        return self._lda.screening.scarce or (self.worth is not None and self.within_df < self.n_columns)

    @property
    def model(self) -> Discriminant:
        """Unbiased LDA. It may set columns aside, but regularising would void the tests."""
        model = self._lda
        if self.has_too_few_rows:
            worth = "" if self.worth is None else ", which is all that these are worth,"
            raise ValueError(
                f"{counted(self.n_rows, 'complete row')}{worth} are too few to estimate the covariance of "
                f"{counted(self.n_columns, 'column')}. Tests of single variables still apply."
            )
        if model.screening.separating:
            where = name_columns(self.moments.names, model.screening.separating)
            raise ValueError(
                f"The classes are separated perfectly by {where}, which leaves no spread to test against. "
                "Leave it out to test the rest."
            )
        return model

    @cached_property
    def canonical(self) -> CanonicalAxes:
        return CanonicalAxes.of(self.model)

    @property
    def n_columns(self) -> int:
        """The features that the model uses."""
        return len(self._lda.screening.kept)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.row_notes + self.model.notes


def _calls_for_em(tally: Tally) -> bool:
    """Whether many rows that have some value are incomplete, and all the rows could give a covariance."""
    classes = tally.classes
    if tally.incomplete is None or len(classes) <= 1:
        return False
    rows = tally.incomplete.batch()
    has_a_value = ~np.isnan(tally.incomplete.values).all(axis=1)
    lost = sums_by(rows.codes_among(classes), rows.frequencies * has_a_value, len(classes))
    totals = lost + sums_by(classes.searchsorted(tally.moments.classes), tally.moments.counts, len(classes))
    are_many = lost.sum() > _MANY_LOST * totals.sum() or (lost > _MOST_OF_A_CLASS * totals).any()
    return bool(are_many and totals.sum() - len(classes) > tally.moments.n_features)
