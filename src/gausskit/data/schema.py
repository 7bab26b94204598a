"""The columns that a model takes, and the features that it makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gausskit.caching import Caching
from gausskit.data.categories import Category, Indicator, column_of, indicator_groups
from gausskit.messages import distinct, word_list
from gausskit.types import Indices, Names


def unfilled_note(names: Sequence[Any]) -> str:
    return f"Left out {word_list(names)}: no values."


@dataclass(frozen=True)
class Schema(Caching):
    """Each column is a number, which is one feature, or a category, which has one for each level."""

    names: Names
    n_columns: int
    categories: Mapping[Any, Category] = field(default_factory=dict)
    target: str | None = None
    """The name of the column of labels, if they came from one."""
    weights: str | None = None
    """The same for the weights."""
    identifier: str | None = None
    """The column that the user said names each row."""
    owner: str = "the model"
    """What errors call the thing that expects these columns."""
    unfilled: tuple[Any, ...] = ()
    """Columns that were left out for having no values. They join the others when they get some."""
    label_order: tuple[str, ...] = ()
    """The order that the user declared for the classes, if any. Tables and plots show them in it."""
    missing: tuple[str, ...] = ()
    """The codes that the user declared to stand for a missing cell."""

    @classmethod
    def of(cls, features: Names, n_features: int, owner: str = "the model") -> Schema:
        """The schema that gives these features."""
        if features is None or not indicator_groups(features):
            return cls(features, n_features, owner=owner)
        names = tuple(dict.fromkeys(map(column_of, features)))
        categories = {name.category.name: name.category for name in features if isinstance(name, Indicator)}
        return cls(names, len(names), categories, owner=owner)

    @cached_property
    def features(self) -> Names:
        if self.names is None or not self.categories:
            return self.names
        features: list[Any] = []
        for name in self.names:
            features += self.categories[name].indicators if name in self.categories else [name]
        if len(set(features)) < len(features):
            twice = next(name for name in features if features.count(name) > 1)
            raise ValueError(f"{twice!r} names both a column and a level of a category. Rename the column.")
        return tuple(features)

    @property
    def n_features(self) -> int:
        return self.n_columns if self.features is None else len(self.features)

    @cached_property
    def numbers(self) -> Names:
        """The columns that are not categories."""
        if self.names is None or not self.categories:
            return self.names
        return tuple(name for name in self.names if name not in self.categories)

    @cached_property
    def indicators(self) -> dict[Any, Indices]:
        """Where each category lies among the features."""
        return indicator_groups(self.features)

    def giving(self, features: Names) -> Schema:
        """The schema once more rows have brought these features: new levels, or unfilled columns."""
        if features is None or features == self.features:
            return self
        grown = Schema.of(features, len(features))
        return self._with_columns(grown.names or (), grown.categories)

    def among(self, schemas: Sequence[Schema]) -> Schema:
        """This one of the `schemas`, with all their levels, and the unfilled columns that any has filled."""
        if self.names is None:
            return self
        united: dict[Any, Category] = {}
        for schema in schemas:
            for name, category in schema.categories.items():
                united[name] = united.get(name, category).including(category.levels, category.order)
        in_use = {name for schema in schemas for name in schema.names or ()}
        filled = tuple(name for name in self.unfilled if name in in_use)
        categories = {name: united[name] for name in (*self.categories, *filled) if name in united}
        return self._with_columns((*self.names, *filled), categories)

    def _with_columns(self, names: tuple[Any, ...], categories: Mapping[Any, Category]) -> Schema:
        unfilled = tuple(name for name in self.unfilled if name not in names)
        return replace(self, names=names, n_columns=len(names), categories=categories, unfilled=unfilled)

    def labelled_like(self, other: Schema) -> Schema:
        """With the other's columns for all that is not a feature, and its codes."""
        special = {name: getattr(other, name) for name in ("target", "weights", "identifier", "missing")}
        return replace(self, **special)

    def renewed(self, notes: tuple[str, ...], before: Schema) -> tuple[str, ...]:
        """The notes, where one on the columns that were unfilled `before` names only those that still are."""
        if self.unfilled == before.unfilled:
            return notes
        lapsed = unfilled_note(before.unfilled)
        current = [unfilled_note(self.unfilled)] if self.unfilled else []
        return distinct((note for note in notes if note != lapsed), current)

    def require_width(self, n_columns: int) -> None:
        if n_columns != self.n_columns:
            raise ValueError(
                f"X has {n_columns} features, but {self.owner} is expecting {self.n_columns} "
                "features as input."
            )
