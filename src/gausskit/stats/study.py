"""The moments of the complete rows, and the textbook model that the tables are drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.data.categories import plain_names
from gausskit.data.source import Source
from gausskit.data.spelling import typed_labels
from gausskit.features.blanking import Blanking
from gausskit.fitting.tally import Tally, tally_of
from gausskit.io.points import points_source
from gausskit.linalg.scatter import PooledScatter, Storage
from gausskit.messages import counted, listing, name_columns
from gausskit.model.canonical import CanonicalAxes
from gausskit.model.class_moments import ClassMoments
from gausskit.model.discriminant import Discriminant
from gausskit.model.recipe import Recipe
from gausskit.moments import Moments


@dataclass(frozen=True)
class Study:
    """At least two classes, with more rows than classes. Weights count as rows."""

    moments: ClassMoments
    n_incomplete: int = 0

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, storage: Storage = PooledScatter) -> Study:
        if isinstance(X, Study | Moments):
            if y is not None or weights is not None:
                raise ValueError("Moments hold their labels and weights already, so give nothing else.")
            return X if isinstance(X, Study) else cls(X._moments)
        if y is None:
            raise ValueError("y is needed: the class of each row.")
        return cls.from_source(points_source(X, y, weights), storage)

    @classmethod
    def from_source(cls, source: Source, storage: Storage) -> Study:
        _, tally = complete_rows(source, storage)
        if tally.incomplete is not None and len(tally.moments.classes) <= 1:
            absent = np.isnan(tally.incomplete.values).mean(axis=0)
            raise ValueError(
                "The tests need complete rows from two classes or more. "
                f"The emptiest is {name_columns(tally.moments.names, [absent.argmax()])}."
            )
        return cls(tally.moments.relabelled(typed_labels(tally.moments.classes, source)), tally.n_incomplete)

    def __post_init__(self) -> None:
        if self.n_incomplete and self.within_df < 1:
            raise ValueError(f"Only {self.n_rows:g} rows are complete, and the tests can use no others.")
        self.moments.require_classes()
        if self.within_df < 1:
            raise ValueError("The tests need more rows than classes, where weights count as rows.")

    @property
    def n_rows(self) -> float:
        return float(self.moments.counts.sum())

    @property
    def between_df(self) -> int:
        return len(self.moments.classes) - 1

    @property
    def within_df(self) -> float:
        return self.n_rows - len(self.moments.classes)

    @property
    def row_notes(self) -> tuple[str, ...]:
        return complete_rows_note(self.n_rows, self.n_incomplete)

    @cached_property
    def model(self) -> Discriminant:
        """Unbiased LDA. It may set columns aside, but regularising would void the tests."""
        model = Discriminant.build(self.moments, Recipe(unbiased=True))
        if model.screening.scarce:
            raise ValueError(
                f"{counted(self.n_rows, 'complete row')} are too few to estimate the covariance of "
                f"{counted(len(model.screening.kept), 'column')}. Tests of single variables still apply."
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
    def variables(self) -> list[Any]:
        """The features that the model uses."""
        names = plain_names(self.moments.names) or self.moments.columns
        return [names[j] for j in self.model.screening.kept]

    @property
    def notes(self) -> tuple[str, ...]:
        return self.row_notes + self.model.notes


def complete_rows(source: Source, storage: Storage) -> tuple[Source, Tally]:
    """The source and its tally, with any empty column made constant, lest it leave no row complete."""
    tally = tally_of(source, storage)
    if tally.incomplete is None or len(tally.moments.classes):
        return source, tally
    if len(empty := np.flatnonzero(np.isnan(tally.incomplete.values).all(axis=0))) == 0:
        return source, tally
    source = source.map(Blanking(empty).apply)
    return source, tally_of(source, storage)


def measurements_note(categories: Sequence[Any]) -> tuple[str, ...]:
    """For a test of what only measurements can be."""
    return (f"Leaves out {listing('column', categories)}: not measurements.",) if categories else ()


def complete_rows_note(n_used: float, n_incomplete: int) -> tuple[str, ...]:
    note = f"Uses {counted(n_used, 'complete row')}, and leaves out {n_incomplete:,} with missing cells."
    return (note,) if n_incomplete else ()
