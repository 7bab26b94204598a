"""The settings that turn moments into a classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from gausskit.core.labels import locate
from gausskit.core.messages import listing
from gausskit.core.scatter import Form
from gausskit.core.types import Floats, Labels

Target: TypeAlias = Literal["variance", "range"]


@dataclass(frozen=True)
class Recipe:
    """The parameters of `GDA`, which documents them. Making one checks all that needs no data."""

    pooling: float = 1.0
    shrinkage: float | Literal["auto"] = 0.0
    target: Target = "variance"
    diagonal: bool = False
    tails: float | None = None
    temperature: float = 1.0
    priors: Any = None
    costs: Any = None
    unbiased: bool = False
    offsets: Any = None

    def __post_init__(self) -> None:
        for name, (accepts, wanted) in _RULES.items():
            if not accepts(value := getattr(self, name)):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")

    @property
    def form(self) -> Form:
        """The least scatter that this model needs."""
        return "diagonal" if self.diagonal else "pooled" if self.pooling == 1 else "classes"

    def class_priors(self, classes: Labels, counts: Floats, complete: bool = True) -> Floats:
        """The priors in class order. Unless `complete`, they may name classes that are yet to come."""
        priors = self.priors
        if priors is None:
            return counts / counts.sum()
        if isinstance(priors, str) and priors == "equal":
            return np.full(len(classes), 1 / len(classes))
        keyed = hasattr(priors, "items")
        values = _numbers("priors", [value for _, value in priors.items()] if keyed else priors)
        if values.ndim != 1 or abs(values.sum() - 1) > 0.0101:
            raise ValueError(f"priors must be one probability for each class and sum to 1, not {priors!r}.")
        if keyed:
            labels = [label for label, _ in priors.items()]
            positions = _positions("priors", labels, classes, complete)
            if len(absent := np.delete(classes, positions[positions >= 0])):
                raise ValueError(f"priors has no entry for {listing('class', absent)}.")
            values = values[positions.argsort()[-len(classes) :]]
        if len(values) != len(classes) or values.sum() == 0:
            raise ValueError(f"priors gives {values.tolist()} for {listing('class', classes)}.")
        return values / values.sum()

    def class_offsets(self, classes: Labels, complete: bool = True) -> Floats:
        """The offsets in class order, with 0 for a class that has none."""
        result = np.zeros(len(classes))
        if self.offsets is not None:
            positions = _positions("offsets", list(self.offsets), classes, complete)
            result[positions[positions >= 0]] = np.array(list(self.offsets.values()))[positions >= 0]
        return result

    def cost_matrix(self, classes: Labels, complete: bool = True) -> Floats | None:
        """The cost of predicting column j when row i is true; None when all errors cost the same."""
        if self.costs is None:
            return None
        size = len(classes)
        if isinstance(self.costs, Mapping):
            if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in self.costs):
                raise ValueError("The keys of costs must be pairs of labels: (true, predicted).")
            matrix: Floats = 1 - np.eye(size)
            for pair, cost in self.costs.items():
                true, predicted = _positions("costs", pair, classes, complete)
                if min(true, predicted) >= 0:
                    matrix[true, predicted] = _numbers("costs", cost)
            return matrix
        matrix = _numbers("costs", self.costs)
        if matrix.shape != (size, size):
            raise ValueError(f"costs must be a {size} x {size} matrix, one row for each class, or a mapping.")
        if hasattr(self.costs, "loc"):
            axes = [_positions("costs", list(axis), classes, True).argsort() for axis in self.costs.axes]
            return matrix[np.ix_(*axes)]
        return matrix


def _numbers(name: str, given: Any) -> Floats:
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not ((values >= 0) & np.isfinite(values)).all():
        raise ValueError(f"{name} must be finite numbers, none negative, not {given!r}.")
    return values


def _positions(name: str, labels: Any, classes: Labels, complete: bool) -> Any:
    positions = locate(labels, classes)
    if complete and (unknown := [label for label, position in zip(labels, positions) if position < 0]):
        raise ValueError(f"{name} names {listing('label', unknown)}, but y has {listing('class', classes)}.")
    return positions


def _is_number(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def _is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


def _is_positive(value: Any) -> bool:
    return _is_number(value) and 0 < value < np.inf


def _is_finite_by_label(value: Any) -> bool:
    return isinstance(value, Mapping) and all(_is_number(v) and abs(v) < np.inf for v in value.values())


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "pooling": (_is_share, "a number from 0 to 1"),
    "shrinkage": (lambda v: _is_share(v) or (isinstance(v, str) and v == "auto"), 'from 0 to 1, or "auto"'),
    "target": (lambda v: isinstance(v, str) and v in ("variance", "range"), '"variance" or "range"'),
    "diagonal": (_is_flag, "True or False"),
    "tails": (lambda v: v is None or _is_positive(v), "a positive number of degrees of freedom, or None"),
    "temperature": (_is_positive, "a positive number"),
    "unbiased": (_is_flag, "True or False"),
    "offsets": (lambda v: v is None or _is_finite_by_label(v), "a mapping from labels to numbers, or None"),
}
