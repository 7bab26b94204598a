"""Fitting with labels from files, which are text while they are read and integers afterwards if all are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gausskit.core.labels import locate, narrow
from gausskit.core.moments import ClassMoments, merge
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Adapted, Batch, Source
from gausskit.core.types import Indices, Labels, Names
from gausskit.methods.fitting import Fitted, fit, update

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def as_text(classes: Labels) -> Labels:
    """Classes as a file would spell them."""
    whole = classes.dtype.kind == "f"
    return np.array([str(int(label) if whole else label) for label in classes.tolist()], object)


def from_text(labels: Labels, known: Labels | None = None) -> Labels:
    """The `known` classes that these labels spell; or else integers, if that keeps every spelling."""
    if known is not None and (positions := locate(labels.tolist(), as_text(known))).min() >= 0:
        return known[positions]
    if all(_INTEGER.fullmatch(label) for label in labels.tolist()):
        return np.array([int(label) for label in labels.tolist()], np.int64)
    return labels


def typed_labels(classes: Labels, source: Source) -> Labels:
    """The classes read from `source`, in the type that a model gives them."""
    spelled = getattr(source, "labels_are_text", False) and classes.dtype == object
    return from_text(classes) if spelled else classes


def match_labels(labels: Labels, classes: Labels) -> Indices:
    """Where each label is among a model's classes, or -1. Text finds the class that it spells."""
    positions = locate(labels.tolist(), classes)
    if positions.min(initial=0) >= 0:
        return positions
    loosely = locate(
        [_loosely(text) for text in as_text(labels)],
        np.array([_loosely(t) for t in as_text(classes)], object),
    )
    return np.where(positions >= 0, positions, loosely)


def alike(classes: Labels) -> list[Any]:
    """The classes that differ from another only in the ways that programs respell a label."""
    loose = [_loosely(text) for text in as_text(classes)]
    counts = Counter(loose)
    return [label for label, key in zip(classes.tolist(), loose) if counts[key] > 1]


def _loosely(text: str) -> str:
    """pandas saves 1 as 1.0 once its column has a gap, and each program has its own capitals for True."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return text.removesuffix(".0") if _INTEGER.fullmatch(text.removesuffix(".0")) else text


def with_typed_labels(moments: ClassMoments, source: Source) -> ClassMoments:
    labels = typed_labels(moments.classes, source)
    return moments if labels is moments.classes else moments.relabel(labels)


def learn(source: Source, recipe: Recipe, tuned: bool) -> Fitted:
    """`fit`, for any source."""
    fitted = fit(source, recipe, tuned)
    moments = with_typed_labels(fitted.moments, source)
    return fitted if moments is fitted.moments else replace(fitted, moments=moments)


def learn_more(earlier: Fitted, source: Source) -> Fitted:
    """`update`, for any source."""
    if not getattr(source, "labels_are_text", False):
        return update(earlier, source)
    known = earlier.moments
    source = Adapted(source, partial(_in_the_models_terms, known.classes, known.names))
    fitted = update(replace(earlier, moments=known.relabel(as_text(known.classes))), source)
    return replace(fitted, moments=fitted.moments.relabel(from_text(fitted.moments.classes, known.classes)))


def learn_together(lead: Fitted, results: Sequence[Fitted]) -> Fitted:
    """The fit to all the rows behind these results, under the recipe of `lead`."""
    parts = [result.moments for result in results]
    if {part.classes.dtype.kind for part in parts} in ({"i"}, {"f"}):
        moments = merge(parts)
    else:
        known = lead.moments.classes
        # Labels that one model tells apart stay apart.
        labels = (
            as_text(p.classes) if alike(p.classes) else _respelled(as_text(p.classes), known) for p in parts
        )
        moments = merge([part.relabel(own) for part, own in zip(parts, labels)])
        moments = moments.relabel(from_text(moments.classes, known))
    notes = dict.fromkeys(note for result in results for note in result.em_notes)
    return replace(lead, moments=moments.following(parts), em_notes=tuple(notes))


def _respelled(labels: Labels, known: Labels) -> Labels:
    """Text labels, in the spelling of the `known` classes that they match."""
    positions = match_labels(labels, known)
    return np.where(positions < 0, labels, as_text(known)[positions])


def _in_the_models_terms(known: Labels, names: Names, batch: Batch) -> Batch:
    """A batch of text labels, with a model's spelling of its classes and columns."""
    classes, places = np.unique(_respelled(batch.classes, known), return_inverse=True)
    batch.rows.names = names
    return replace(batch, classes=classes, codes=narrow(places, len(classes))[batch.codes])
