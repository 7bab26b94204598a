"""Labels from files, which are text while they are read and integers afterwards if all are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gausskit.data.batch import Batch, join
from gausskit.data.labels import locate
from gausskit.data.source import Renaming, Source, chained
from gausskit.types import Indices, Labels

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
"""Spelled as Python would print it, and short enough for 64 bits."""

_TRUTH_VALUES = ("true", "false")


def as_text(classes: Labels) -> Labels:
    """Classes as a file would spell them."""
    whole = classes.dtype.kind == "f"
    return np.array([str(int(label) if whole else label) for label in classes.tolist()], object)


def from_text(labels: Labels, known: Labels | None = None) -> Labels:
    """The `known` classes that these labels spell; or else integers, if that keeps every spelling."""
    if known is not None and (positions := locate(labels.tolist(), as_text(known))).min(initial=0) >= 0:
        return known[positions]
    if all(_INTEGER.fullmatch(label) for label in labels.tolist()):
        return np.array([int(label) for label in labels.tolist()], np.int64)
    return labels


def typed_labels(classes: Labels, source: Source) -> Labels:
    """The classes read from `source`, in the type that a model gives them."""
    return from_text(classes) if source.labels_are_text else classes


def typing_of(classes: Labels, known: Labels | None = None) -> Renaming:
    """Gives any of these text labels the type that `from_text` finds for them all."""
    return partial(_looked_up, classes, from_text(classes, known))


def _looked_up(classes: Labels, typed: Labels, labels: Labels) -> Labels:
    """A label that is not among the classes has only rows of no weight, so any class will do for it."""
    return typed[locate(labels.tolist(), classes)]


def gather(source: Source) -> Batch:
    """All the rows at once, with typed labels, for the methods that need them so."""
    if isinstance(source, Batch):
        return source
    parts: list[Batch] = source.reduce(lambda part: [part], chained)
    batch = join(parts)
    return batch.relabelled(typed_labels(batch.classes, source))


def match_labels(labels: Labels, classes: Labels) -> Indices:
    """Where each label is among a model's classes, or -1. Text finds the class that it spells."""
    positions = locate(labels.tolist(), classes)
    if positions.min(initial=0) >= 0:
        return positions
    loosely = locate(_loose_spellings(labels), np.array(_loose_spellings(classes), object))
    fits_two = np.isin(loosely, locate(alike(classes), classes))
    return np.where(positions >= 0, positions, np.where(fits_two, -1, loosely))


def respelled(labels: Labels, known: Labels) -> Labels:
    """Text labels, in the spelling of the `known` classes that they match."""
    if len(known) == 0:
        return labels
    positions = match_labels(labels, known)
    return np.where(positions < 0, labels, as_text(known)[positions])


def alike(classes: Labels) -> list[Any]:
    """The classes that differ from another only in the ways that programs respell a label."""
    spellings = _loose_spellings(classes)
    counts = Counter(spellings)
    return [
        label for label, spelling in zip(classes.tolist(), spellings, strict=True) if counts[spelling] > 1
    ]


@dataclass(frozen=True)
class SpellingHabits:
    """How to write the labels of files that different programs saved, so that each class has one name."""

    plain_integers: bool = False
    truth_values: tuple[str, ...] = ()

    @classmethod
    def among(cls, labels: Sequence[str]) -> SpellingHabits:
        """1 wins over 1.0, and the first spelling of true, or of false, over any other."""
        firsts = {label.lower(): label for label in reversed(labels) if label.lower() in _TRUTH_VALUES}
        return cls(any(map(_INTEGER.fullmatch, labels)), tuple(firsts.values()))

    def respell(self, label: str) -> str:
        loose = _loosely(label)
        if loose in _TRUTH_VALUES:
            return next((first for first in self.truth_values if first.lower() == loose), label)
        return loose if self.plain_integers else label


def _loose_spellings(labels: Labels) -> list[str]:
    return [_loosely(text.strip()) for text in as_text(labels)]


def _loosely(text: str) -> str:
    """pandas saves 1 as 1.0 once its column has a gap, and each program has its own capitals for True."""
    if text.lower() in _TRUTH_VALUES:
        return text.lower()
    whole = text.removesuffix(".0")
    return whole if _INTEGER.fullmatch(whole) else text
