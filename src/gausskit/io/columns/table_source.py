"""A table too large to look at first, as a source of features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from gausskit.data.batch import Batch
from gausskit.data.schema import Schema
from gausskit.data.source import Merge, Source, Summarise, reduce_both
from gausskit.io.advice import Message, ReadError
from gausskit.io.columns.encoding import encoded, merge_unseen, unseen_levels, unseen_notes
from gausskit.io.columns.roles import Choices, Roles
from gausskit.io.columns.selection import Selection, Table
from gausskit.io.columns.survey import Survey, merge_surveys


@dataclass
class _Findings:
    """What reading the table has shown so far. Every copy of a source shares it."""

    schema: Schema
    messages: list[Message] = field(default_factory=list)
    guess: Roles | None = None
    """The roles that the first rows gave, until all the rows have confirmed or corrected them."""


@dataclass(frozen=True)
class TableSource(Source):
    """Its `schema` and `messages` are final once it has been read through."""

    table: Table
    findings: _Findings

    @property
    def schema(self) -> Schema:
        return self.findings.schema

    @property
    def messages(self) -> list[Message]:
        return self.findings.messages

    @property
    def notes(self) -> list[str]:
        return [*self.table.notes, *map(str, self.messages)]

    @property
    def categories(self) -> list[Any]:
        return list(self.schema.categories)

    @property
    def labels_are_text(self) -> bool:
        return self.table.labels_are_text

    def settled_schema(self) -> Schema:
        """The schema, at the cost of a pass if the first rows left any doubt."""
        if self.findings.guess is not None:
            self.reduce(_nothing, _nothing)
        return self.schema

    def numbered(self) -> TableSource:
        return replace(self, table=self.table.numbered())

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        table = self.table.selecting(Selection.of(self.schema))
        return table.map(partial(encoded, self.schema)).reduce(summarise, merge)


class RowsToScore(TableSource):
    """The schema is a model's, and the levels that it lacks are noted."""

    @classmethod
    def of(cls, table: Table, schema: Schema) -> RowsToScore:
        return cls(table, _Findings(schema))

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        summary, unseen = reduce_both(
            self.table.selecting(Selection.of(self.schema)),
            (partial(_of_features, self.schema, summarise), merge),
            (partial(unseen_levels, self.schema), merge_unseen),
        )
        self.findings.messages = list(map(Message, unseen_notes(unseen)))
        return summary


class RowsToLearn(TableSource):
    """The first pass goes by the roles of the first rows, and surveys the rest as it goes.

    Only if they bring another role or level is the table read again.
    """

    @classmethod
    def of(cls, table: Table, choices: Choices) -> RowsToLearn:
        names = table.numbers_only
        is_plain = names is not None and choices.known is None and not any(map(choices.is_suspect, names))
        roles = Roles(Survey(names or (), {}) if is_plain else table.glance(choices.survey), choices)
        source = cls(table, _Findings(roles.schema, guess=roles))
        if not roles.doubtful:
            source._settle(roles)
        return source

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        if (guess := self.findings.guess) is None:
            return super().reduce(summarise, merge)
        survey_of = partial(guess.choices.survey, watched=set(guess.doubtful))
        attempt = partial(_attempt, guess.schema, survey_of, summarise)
        survey, summaries = self.table.selecting(guess.selection).reduce(attempt, partial(_merged, merge))
        self._settle(guess.revised(survey))
        return summaries[0] if summaries and self.schema == guess.schema else super().reduce(summarise, merge)

    def _settle(self, roles: Roles) -> None:
        if roles.schema.n_columns == 0:
            raise ReadError(*self.table.why_unusable(roles.messages))
        self.findings.schema = roles.schema
        self.findings.messages = roles.messages
        self.findings.guess = None


class _Attempt[Summary](NamedTuple):
    survey: Survey
    summaries: list[Summary]
    """One, or none if the guess is known to be wrong."""


def _nothing(_: Any) -> None:
    return None


def _of_features[Summary](schema: Schema, summarise: Summarise[Summary], batch: Batch) -> Summary:
    return summarise(encoded(schema, batch))


def _attempt(
    schema: Schema, survey_of: Summarise[Survey], summarise: Summarise[Any], batch: Batch
) -> _Attempt[Any]:
    survey = survey_of(batch)
    fits = schema.n_columns > 0 and all(
        not survey.profiles[name].overflows and all(map(category.__contains__, survey.profiles[name].counts))
        for name, category in schema.categories.items()
    )
    return _Attempt(survey, [_of_features(schema, summarise, batch)] if fits else [])


def _merged[Summary](merge: Merge[Summary], parts: Sequence[_Attempt[Summary]]) -> _Attempt[Summary]:
    summaries = [summary for part in parts for summary in part.summaries]
    survey = merge_surveys([part.survey for part in parts])
    return _Attempt(survey, [merge(summaries)] if len(summaries) == len(parts) else [])
