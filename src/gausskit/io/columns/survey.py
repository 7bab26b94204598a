"""The evidence on which columns get their roles. It merges, so it is the same for any batching."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import MOST_LEVELS, level_key
from gausskit.data.texts import Coded, Kind
from gausskit.io.columns.words import Counts
from gausskit.types import Floats, Indices

MOST_SPELLINGS = 4 * MOST_LEVELS
"""However their letter case varies, more spellings than this are too many levels."""

HEAD_ROWS = 2 * MOST_SPELLINGS
"""Enough to show that a column of names has too many, without coding all of it."""

_EXAMPLES = 200
"""Spellings kept of a column that has too many, by which to tell dates and numbers from names."""

_PROBED_ROWS = 8
"""A fraction in any of so many rows clears a column, whatever its name."""

type Suspicion = Callable[[Any, bool], bool]
"""Whether to profile a column of numbers, given its name and whether its first rows are empty."""


class Steps(NamedTuple):
    """From each row's number to the next one's."""

    total: int = 0
    rising: int = 0
    by_one: int = 0

    @classmethod
    def of(cls, differences: Floats) -> Steps:
        return cls(len(differences), int((differences > 0).sum()), int((differences == 1).sum()))

    def plus(self, other: Steps) -> Steps:
        return Steps(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))


_NO_STEPS = Steps()


@dataclass(frozen=True)
class Profile:
    """One column, over the rows that have any weight."""

    kind: Kind
    counts: Counts
    """The rows of each spelling or, if it `overflows`, of some."""
    overflows: bool = False
    """Whether it has more values than a category may."""
    order: tuple[str, ...] = ()
    pairs: frozenset[tuple[str, Any]] | None = None
    """Each value with its rows' label, or None once some value has had two."""
    is_whole: bool = False
    steps: Steps = _NO_STEPS
    class_steps: Steps = _NO_STEPS
    """To the next row of the same class."""

    @cached_property
    def n_values(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def n_distinct(self) -> int:
        return len(set(map(level_key, self.counts)))

    def plus(self, other: Profile) -> Profile:
        lead = self if self.counts or not other.counts else other
        counts = Counter(self.counts)
        counts.update(other.counts)
        pairs = None if self.pairs is None or other.pairs is None else self.pairs | other.pairs
        both = replace(
            lead,
            counts=counts,
            pairs=pairs if pairs is not None and len(pairs) <= MOST_LEVELS else None,
            is_whole=self.is_whole and other.is_whole,
            steps=self.steps.plus(other.steps),
            class_steps=self.class_steps.plus(other.class_steps),
        )
        return both.overflowing() if self.overflows or other.overflows else both.bounded()

    def bounded(self) -> Profile:
        return (
            self.overflowing() if len(self.counts) > MOST_LEVELS and self.n_distinct > MOST_LEVELS else self
        )

    def overflowing(self) -> Profile:
        return replace(self, counts=dict(list(self.counts.items())[:_EXAMPLES]), overflows=True, pairs=None)


@dataclass(frozen=True)
class Survey:
    """A column of numbers has a profile only while it might be something other than a measurement."""

    columns: tuple[Any, ...]
    profiles: Mapping[Any, Profile]

    @classmethod
    def of(cls, batch: Batch, is_suspect: Suspicion, watched: Collection[Any] | None = None) -> Survey:
        """Given the `watched` columns, all others are known to be measurements."""
        columns = batch.rows.names or ()
        profiles = {}
        if batch.texts is not None:
            profiles = {name: _of_coded(coded, batch) for name, coded in batch.texts.coded.items()}
        if watched is None or not profiles.keys() >= set(watched):
            for j in _suspects(batch, is_suspect):
                if watched is None or columns[j] in watched:
                    profiles[columns[j]] = _of_numbers(batch.rows.select(np.array([j])).view()[:, 0], batch)
        return cls(columns if batch.texts is None else batch.texts.columns, profiles)


def merge_surveys(surveys: Sequence[Survey]) -> Survey:
    suspects = [name for name in surveys[0].profiles if all(name in each.profiles for each in surveys)]
    profiles = {name: reduce(Profile.plus, (each.profiles[name] for each in surveys)) for name in suspects}
    return Survey(surveys[0].columns, profiles)


def _suspects(batch: Batch, is_suspect: Suspicion) -> list[int]:
    """Only a few rows are looked at, so that measurements cost next to nothing."""
    names = batch.rows.names or ()
    values = batch.rows.view(slice(_PROBED_ROWS))
    whole = np.flatnonzero(~(values > np.floor(values)).any(axis=0)).tolist()
    is_empty: Any = np.isnan(values).all(axis=0) if whole else ()
    return [j for j in whole if is_suspect(names[j], is_empty[j])]


def _of_numbers(values: Floats, batch: Batch) -> Profile:
    head = Coded.of_numbers(values[:HEAD_ROWS])
    is_enough = len(values) <= HEAD_ROWS or len(head.spellings) > MOST_SPELLINGS
    profile = _of_coded(head if is_enough else Coded.of_numbers(values), batch)
    known = np.isfinite(values) if batch.weights is None else np.isfinite(values) & (batch.weights > 0)
    codes = batch.codes[known]
    values = values[known]
    by_class = codes.argsort(kind="stable")
    return replace(
        profile,
        is_whole=bool((values == np.floor(values)).all()),
        steps=Steps.of(np.diff(values)),
        class_steps=Steps.of(np.diff(values[by_class])[np.diff(codes[by_class]) == 0]),
    )


def _of_coded(coded: Coded, batch: Batch) -> Profile:
    codes = coded.codes
    labels = batch.codes[: len(codes)]
    if batch.weights is not None or codes.min(initial=0) < 0:
        known = (codes >= 0) & (batch.frequencies[: len(codes)] > 0)
        codes = codes[known]
        labels = labels[known]
    sizes = np.bincount(codes, minlength=len(coded.spellings))
    overflows = bool(np.count_nonzero(sizes) > MOST_SPELLINGS or len(coded.codes) < len(batch.codes))
    used = np.flatnonzero(sizes)[: _EXAMPLES if overflows else None]
    present = [j for j in used.tolist() if coded.spellings[j].strip()]
    counts = Counter[str]()
    for j in present:
        counts[coded.spellings[j]] += int(sizes[j])
    profile = Profile(coded.kind, counts, overflows, coded.order)
    # The head nearly always shows a value with two labels.
    if overflows or _label_of_each(codes[:HEAD_ROWS], labels[:HEAD_ROWS], len(sizes)) is None:
        return profile.bounded()
    if (label_of := _label_of_each(codes, labels, len(sizes))) is None:
        return profile.bounded()
    classes = batch.classes.tolist()
    pairs = frozenset((level_key(coded.spellings[j]), classes[label_of[j]]) for j in present)
    return replace(profile, pairs=pairs).bounded()


def _label_of_each(codes: Indices, labels: Indices, n_codes: int) -> Indices | None:
    """None if some code has two."""
    label_of = np.zeros(n_codes, labels.dtype)
    label_of[codes] = labels
    return label_of if (label_of[codes] == labels).all() else None
