"""Priors, offsets and costs as users give them, turned into arrays in class order.

Unless a fit is `final`, they may name classes that are yet to come.
"""

from collections.abc import Mapping
from itertools import compress, product
from typing import Any

import numpy as np

from gausskit.data.labels import locate
from gausskit.messages import listing
from gausskit.types import Floats, Indices, Labels

_PRIORS_TOLERANCE = 0.0101
"""How far from 1 priors may sum, so that three of 0.33 pass."""


def class_priors(priors: Any, classes: Labels, counts: Floats, final: bool) -> Floats:
    if priors is None:
        return counts / counts.sum()
    if isinstance(priors, str) and priors == "equal":
        return np.full(len(classes), 1 / len(classes))
    keyed = hasattr(priors, "items")
    values = _numbers("priors", [value for _, value in priors.items()] if keyed else priors)
    if values.ndim != 1 or abs(values.sum() - 1) > _PRIORS_TOLERANCE:
        raise ValueError(f"priors must be one probability for each class and sum to 1, not {priors!r}.")
    if keyed:
        labels = [label for label, _ in priors.items()]
        # A categorical's counts list its unused levels too, with a prior of 0.
        _positions("priors", list(compress(labels, values)), classes, final)
        positions = locate(labels, classes)
        if len(absent := np.delete(classes, positions[positions >= 0])):
            raise ValueError(f"priors has no entry for {listing('class', absent)}.")
        values = values[positions.argsort()[-len(classes) :]]
    if len(values) != len(classes) or values.sum() == 0:
        raise ValueError(f"priors gives {values.tolist()} for {listing('class', classes)}.")
    return values / values.sum()


def class_offsets(offsets: Mapping[Any, float] | None, classes: Labels, final: bool) -> Floats:
    """A class that has none gets 0."""
    result = np.zeros(len(classes))
    if offsets is not None:
        positions = _positions("offsets", list(offsets), classes, final)
        known = positions >= 0
        result[positions[known]] = np.array(list(offsets.values()))[known]
    return result


def cost_matrix(costs: Any, classes: Labels, final: bool) -> Floats | None:
    """The cost of predicting column j when row i is true; None when all errors cost the same."""
    if costs is None:
        return None
    size = len(classes)
    if isinstance(costs, Mapping):
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in costs):
            raise ValueError("The keys of costs must be pairs of labels: (true, predicted).")
        matrix: Floats = 1 - np.eye(size)
        for pair, cost in costs.items():
            true, predicted = _positions("costs", pair, classes, final)
            if min(true, predicted) >= 0:
                matrix[true, predicted] = _numbers("costs", cost)
        return matrix
    matrix = _numbers("costs", costs)
    if matrix.shape != (size, size):
        raise ValueError(f"costs must be a {size} x {size} matrix, one row for each class, or a mapping.")
    if hasattr(costs, "loc"):
        axes = [_positions("costs", list(axis), classes, final=True).argsort() for axis in costs.axes]
        return matrix[np.ix_(*axes)]
    return matrix


def keyed_priors(priors: Any, classes: Labels) -> Any:
    """Priors that are listed for these classes as a mapping, which also serves while some have no rows."""
    if hasattr(priors, "items") or np.shape(priors) != classes.shape:
        return priors
    return dict(zip(classes.tolist(), _numbers("priors", priors).tolist(), strict=True))


def keyed_costs(costs: Any, classes: Labels) -> Any:
    """The same for a matrix of costs."""
    if isinstance(costs, Mapping) or np.shape(costs) != 2 * classes.shape:
        return costs
    matrix = cost_matrix(costs, classes, final=True)
    assert matrix is not None
    return dict(zip(product(classes.tolist(), repeat=2), matrix.ravel().tolist(), strict=True))


def _numbers(name: str, given: Any) -> Floats:
    try:
        values = np.ma.array(given, np.float64, copy=True).filled(np.nan)
    except TypeError, ValueError:
        values = np.array(np.nan)
    if not ((values >= 0) & np.isfinite(values)).all():
        raise ValueError(f"{name} must be finite numbers, none negative, not {given!r}.")
    return values


def _positions(name: str, labels: Any, classes: Labels, final: bool) -> Indices:
    positions = locate(labels, classes)
    if final and (
        unknown := [label for label, position in zip(labels, positions, strict=True) if position < 0]
    ):
        raise ValueError(f"{name} names {listing('label', unknown)}, but y has {listing('class', classes)}.")
    return positions
