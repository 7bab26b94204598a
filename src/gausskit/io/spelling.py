"""Fitting with labels from files, which are text while they are read and integers afterwards if all are."""

import re
from dataclasses import replace

import numpy as np

from gausskit.core.labels import locate
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Source
from gausskit.core.types import Labels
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
    return (
        from_text(classes)
        if getattr(source, "labels_are_text", False) and classes.dtype == object
        else classes
    )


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
    known = earlier.moments.classes
    fitted = update(replace(earlier, moments=earlier.moments.relabel(as_text(known))), source)
    return replace(fitted, moments=fitted.moments.relabel(from_text(fitted.moments.classes, known)))
