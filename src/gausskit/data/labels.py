"""Class labels as small integer codes, found without sorting them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gausskit.messages import listing, plain
from gausskit.types import Indices, Labels

_BYTE_RANGE = 256
"""Integers that lie within so narrow a range are their own codes, after a subtraction."""

_SAMPLED_LABELS = 2048
"""A spread-out sample of this many nearly always has every class, and a search is quicker than a sort."""

_EXAMPLES = 3
"""Enough odd labels to show the user which column was taken for y."""


def encode(labels: Labels) -> tuple[Labels, Indices]:
    """Sorted classes, and each label's position among them. Some classes may be unused."""
    kind = labels.dtype.kind
    if len(labels) == 0:
        return labels, np.zeros(0, np.uint8)
    if kind in "iu":
        return _encode_integers(labels)
    if kind == "b":
        return np.array([False, True]), labels.view(np.uint8)
    if kind in "OT":
        return sort_classes(*factorise(labels.tolist()))
    if kind in "fmM":
        refuse_missing(np.isnan(labels))
    classes = np.unique(labels[:: 1 + len(labels) // _SAMPLED_LABELS])
    codes = classes.searchsorted(labels)
    unseen = classes.take(codes, mode="clip") != labels
    if unseen.any():
        classes = np.union1d(classes, labels[unseen])
        codes = classes.searchsorted(labels)
    return _checked(classes), narrow(codes, len(classes))


def _encode_integers(labels: Labels) -> tuple[Labels, Indices]:
    low = int(labels.min())
    high = int(labels.max())
    if high - low >= _BYTE_RANGE:
        classes, codes = np.unique(labels, return_inverse=True)
        return classes, narrow(codes, len(classes))
    codes = labels.astype(np.uint8)
    if low:
        codes -= low % _BYTE_RANGE  # both sides wrap around alike
    return np.arange(low, high + 1, dtype=labels.dtype), codes


def factorise(values: list[Any]) -> tuple[list[Any], Indices]:
    """The different values in the order that they come, and each value's position among them."""
    positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(positions.__getitem__, values), np.min_scalar_type(len(positions)), len(values))
    return list(positions), codes


def sort_classes(distinct: Sequence[Any], codes: Indices) -> tuple[Labels, Indices]:
    """Check and sort the distinct labels, renumbering `codes`, which index them."""
    distinct = [plain(label) for label in distinct]
    # pandas' NA is neither equal nor unequal to itself, hence the test for True.
    missing = np.array([label is None or (label == label) is not True for label in distinct])
    if missing.any():
        refuse_missing(missing[codes])
    numeric = [isinstance(label, int | float) for label in distinct]
    types = {float if number else type(label) for label, number in zip(distinct, numeric, strict=True)}
    if len(types) > 1:
        examples = {type(label): label for label in distinct}.values()
        raise ValueError(f"The labels are of mixed types: {listing('label', examples)}. Convert them to one.")
    classes = np.array(distinct) if all(numeric) else np.fromiter(distinct, object, len(distinct))
    order = classes.argsort()
    return _checked(classes[order]), narrow(order.argsort(), len(order)).take(codes)


def refuse_missing(missing: Any) -> None:
    """Name the first row whose label is marked in `missing`."""
    if missing.any():
        raise ValueError(f"y has a missing label (None or NaN) in row {missing.argmax()}.")


def _checked(classes: Labels) -> Labels:
    if classes.dtype.kind == "c":
        raise ValueError("Complex data not supported as class labels.")
    if classes.dtype.kind == "f":
        odd = classes[np.isinf(classes) | (classes != np.floor(classes))]
        if len(odd):
            raise ValueError(
                f"Unknown label type: y is continuous ({listing('value', odd[:_EXAMPLES])}), but it must "
                "name classes. If these numbers do name classes, convert them to text."
            )
    return classes


def narrow(codes: Indices, n_classes: int) -> Indices:
    """Codes in the smallest type that holds them, which NumPy sorts in linear time."""
    return codes.astype(np.min_scalar_type(n_classes), copy=False)


def unite(groups: Sequence[Labels]) -> tuple[Labels, list[Indices]]:
    """The sorted union of sets of classes, and where each set's classes lie in it."""
    filled = [group for group in groups if len(group)] or [groups[0]]
    if len({isinstance(plain(group[0]), int | float) for group in filled if len(group)}) > 1:
        examples = dict.fromkeys(plain(group[0]) for group in filled)
        raise ValueError(f"The batches have labels of mixed types: {listing('label', examples)}.")
    if {group.dtype.kind for group in filled} == {"i", "u"}:  # NumPy may find no common type but float
        groups = [group.astype(object) for group in groups]
        filled = [group.astype(object) for group in filled]
    classes = np.unique(np.concatenate(filled))
    positions: list[Indices] = [
        classes.searchsorted(group) if len(group) else np.zeros(0, np.intp) for group in groups
    ]
    return classes, positions


def locate(labels: Sequence[Any], classes: Labels) -> Indices:
    """Where each label is among the classes, or -1. The text '3' finds the class 3, and the reverse."""
    exact = {label: position for position, label in enumerate(classes.tolist())}
    spelled = {str(label): position for label, position in exact.items()}
    return np.array([exact.get(plain(label), spelled.get(str(label), -1)) for label in labels], np.intp)


def shown_order(classes: Labels, declared: Sequence[str]) -> Indices:
    """The positions of the classes in the order that the user declared, followed by any others."""
    listed = [position for position in locate(declared, classes).tolist() if position >= 0]
    return np.array(list(dict.fromkeys([*listed, *range(len(classes))])), np.intp)
