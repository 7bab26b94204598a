"""From a survey and the user's choices to a schema, and to what must be said of it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from gausskit.data.batch import Batch
from gausskit.data.categories import Category, too_many_levels
from gausskit.data.schema import Schema, unfilled_note
from gausskit.data.texts import Kind
from gausskit.io.advice import Message, ReadError, Remedy
from gausskit.io.columns.lookalikes import spelling_messages
from gausskit.io.columns.rule import Role, is_settled, is_suspect_name, role_of
from gausskit.io.columns.selection import Selection
from gausskit.io.columns.survey import Profile, Survey
from gausskit.io.columns.words import has_fractions, stray_cell
from gausskit.messages import excerpt, word_list

_IN_USE = (Role.NUMBER, Role.CATEGORY)

_EARLY_ROWS = 50
"""Among fewer, the word in a scale such as 2, 4 and 'more' may by chance be as rare as a slip."""


@dataclass(frozen=True)
class Choices:
    """What is decided before the rows are looked at."""

    left_out: Mapping[Any, Role] = field(default_factory=dict)
    kept: Collection[Any] = ()
    """Columns that the user asked for, which no rule leaves out."""
    counter: str | None = None
    """The first column of a file without a header, if it starts as row numbers do."""
    known: Schema | None = None
    """That of a model which is to go on learning. It may gain levels, and its unfilled columns."""
    more_to_come: bool = False
    """Whether these rows are only the first batches."""

    def survey(self, batch: Batch, watched: Collection[Any] | None = None) -> Survey:
        return Survey.of(batch, self.is_suspect, watched)

    def is_suspect(self, name: Any, is_empty: bool = False) -> bool:
        """Whether a column of numbers may be other than a measurement. An empty one may yet get text."""
        if is_empty and (self.more_to_come or self.known is not None):
            return True
        return (name == self.counter or is_suspect_name(name)) and name not in self.fixed

    @cached_property
    def fixed(self) -> set[Any]:
        return {*self.kept, *((self.known and self.known.names) or ())}

    @property
    def categories(self) -> Mapping[Any, Category]:
        return {} if self.known is None else self.known.categories


@dataclass(frozen=True)
class Roles:
    """The role of each column, on the evidence so far."""

    survey: Survey
    choices: Choices

    @cached_property
    def by_name(self) -> Mapping[Any, Role]:
        """Every column but the plain measurements."""
        profiles = self.survey.profiles
        judged = [name for name in self.survey.columns if name in profiles] if profiles else []
        found = {
            name: self._role(name, profiles[name]) for name in judged if name not in self.choices.left_out
        }
        return {**self.choices.left_out, **found}

    def _role(self, name: Any, profile: Profile) -> Role:
        if name in self.choices.fixed:
            is_number = profile.kind is Kind.NUMBERS and name not in self.choices.categories
            if profile.overflows and not is_number:
                raise too_many_levels(name)
            return Role.NUMBER if is_number else Role.CATEGORY
        if self.choices.known is not None and not profile.counts:
            return Role.EMPTY
        role = role_of(name, profile, may_count=name == self.choices.counter)
        too_early = self.choices.more_to_come and profile.n_values < _EARLY_ROWS
        if too_early and not has_fractions(profile.counts):
            return role
        if role in (Role.CATEGORY, Role.TEXT) and profile.kind is Kind.TEXT:
            _refuse_numbers_as_text(name, profile)
        return role

    def having(self, role: Role) -> list[Any]:
        return [name for name, own in self.by_name.items() if own is role]

    @cached_property
    def schema(self) -> Schema:
        names = self.survey.columns
        if self.by_name:
            names = tuple(name for name in names if self.by_name.get(name, Role.NUMBER) in _IN_USE)
        categories = {name: self._category(name) for name in self.having(Role.CATEGORY)}
        # A category with no level has no feature to stand for it.
        unfilled = (*self.having(Role.EMPTY), *(name for name, each in categories.items() if not each.levels))
        if unfilled:
            names = tuple(name for name in names if name not in unfilled)
            categories = {name: each for name, each in categories.items() if each.levels}
        if (known := self.choices.known) is None:
            return Schema(names, len(names), categories, unfilled=unfilled)
        unfilled = tuple(name for name in known.unfilled if name not in names)
        return replace(known, names=names, n_columns=len(names), categories=categories, unfilled=unfilled)

    def _category(self, name: Any) -> Category:
        profile = self.survey.profiles[name]
        commonest_first = sorted(profile.counts, key=lambda spelling: (-profile.counts[spelling], spelling))
        return self.choices.categories.get(name, Category(name)).including(commonest_first, profile.order)

    @cached_property
    def doubtful(self) -> list[Any]:
        """The columns whose role or levels later rows could change."""
        return [
            name
            for name, profile in self.survey.profiles.items()
            if name not in self.choices.left_out
            and not (name in self.choices.fixed and self.by_name[name] is Role.NUMBER)
            and (name in self.choices.fixed or not is_settled(self.by_name[name], profile))
        ]

    @property
    def selection(self) -> Selection:
        """What to read of further rows: the columns in use, and the doubtful ones."""
        used = set(self.schema.names or ())
        watched = set(self.doubtful)
        known = self.choices.categories
        coded = {
            name: known.get(name, Category(name))
            for name in self.doubtful
            if name in known or self.survey.profiles[name].kind is not Kind.NUMBERS
        }
        names = tuple(name for name in self.survey.columns if name in used or name in watched)
        return Selection(names, coded, unchecked=watched - used)

    def revised(self, whole: Survey) -> Roles:
        """The roles, given a survey of the doubtful columns over all the rows."""
        watched = set(self.doubtful)
        profiles = {name: each for name, each in self.survey.profiles.items() if name not in watched}
        profiles |= {name: each for name, each in whole.profiles.items() if name in watched}
        return Roles(replace(self.survey, profiles=profiles), self.choices)

    @cached_property
    def messages(self) -> list[Message]:
        of_levels = list(
            spelling_messages({name: self.survey.profiles[name] for name in self.schema.categories})
        )
        if self.choices.known is not None:  # its own notes say what is left out
            return of_levels
        unfilled = [Message(unfilled_note(self.schema.unfilled))] if self.schema.unfilled else []
        return [*self._left_out(), *unfilled, *of_levels]

    def _left_out(self) -> Iterator[Message]:
        reasons = {role: self.having(role) for role in Role if role not in (*_IN_USE, Role.EMPTY)}
        clauses = [f"{word_list(names)}: {role.value}" for role, names in reasons.items() if names]
        if not clauses:
            return
        fact = f"Left out {'; '.join(clauses)}"
        # Only a guess from a name is worth overriding, and only if the column can then be used.
        guessed = [
            self.survey.profiles.get(name) for name in reasons[Role.ROW_NUMBER] + reasons[Role.IDENTIFIER]
        ]
        usable = all(each and (each.kind is Kind.NUMBERS or not each.overflows) for each in guessed)
        if guessed and usable and len(guessed) == sum(map(len, reasons.values())):
            yield Message(fact, Remedy.COLUMNS)
        else:
            yield Message(f"{fact}.")


def _refuse_numbers_as_text(name: Any, profile: Profile) -> None:
    if (cell := stray_cell(profile.counts)) is not None:
        fact = f"There are mostly numbers in column {name!r}, but it holds text such as {excerpt(cell)}"
        raise ReadError(Message(fact, Remedy.NUMBERS_AS_TEXT))
