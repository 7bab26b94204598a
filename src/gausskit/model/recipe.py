"""The settings that turn moments into a classifier."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from gausskit.linalg.scatter import ClassScatter, DiagonalScatter, PooledScatter, Storage
from gausskit.messages import counted

type Target = Literal["variance", "range"]
TARGETS: tuple[Target, ...] = ("variance", "range")

_BY_CLASS = ("priors", "costs", "offsets")
"""The settings that a user's list, array or mapping holds. A recipe has a copy, as the user may change it."""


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
    predictive: bool = False
    max_features: int | None = None
    rescue: Literal["oas", "held-out", "assumed"] = "oas"
    """What to do when rows are too few, which no user sets: shrink by the OAS amount, or by the one with
    least held-out error; or assume a spread if the classes show none."""

    def __post_init__(self) -> None:
        if self.shrinkage is None:  # scikit-learn's way to say 0
            object.__setattr__(self, "shrinkage", 0.0)
        for name, (accepts, wanted) in _RULES.items():
            if not accepts(value := getattr(self, name)):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")
        for name in _BY_CLASS:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, deepcopy(value))

    @property
    def storage(self) -> Storage:
        """The least scatter that this model needs."""
        if self.diagonal:
            return DiagonalScatter
        return PooledScatter if self.pooling == 1 else ClassScatter

    @property
    def is_plain_lda(self) -> bool:
        return self.storage is PooledScatter and self.shrinkage == 0

    def in_words(self) -> str:
        """The settings that tuning can choose."""
        kind = {1.0: "as in LDA", 0.0: "as in QDA"}.get(self.pooling, "between LDA and QDA")
        words = [
            f"pooling {self.pooling:g} ({kind})",
            f"shrinkage {self.shrinkage:g} ({self.target} target)",
            "Gaussian tails" if self.tails is None else f"Student-t tails ({self.tails:g} df)",
            f"temperature {self.temperature:g}",
        ]
        if self.offsets:
            words.append("class offsets")
        if self.max_features is not None:
            words.append(f"and only the strongest {counted(self.max_features, 'column')} of numbers")
        return ", ".join(words)


def _is_number(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


def _is_positive(value: Any) -> bool:
    return _is_number(value) and 0 < value < np.inf


def _is_count(value: Any) -> bool:
    return _is_number(value) and isinstance(value, Integral) and int(value) >= 1


def _is_finite_by_label(value: Any) -> bool:
    return isinstance(value, Mapping) and all(_is_number(v) and abs(v) < np.inf for v in value.values())


def is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "pooling": (is_share, "a number from 0 to 1"),
    "shrinkage": (lambda v: is_share(v) or (isinstance(v, str) and v == "auto"), 'from 0 to 1, or "auto"'),
    "target": (lambda v: isinstance(v, str) and v in TARGETS, '"variance" or "range"'),
    "diagonal": (is_flag, "True or False"),
    "tails": (lambda v: v is None or _is_positive(v), "a positive number of degrees of freedom, or None"),
    "temperature": (_is_positive, "a positive number"),
    "unbiased": (is_flag, "True or False"),
    "offsets": (lambda v: v is None or _is_finite_by_label(v), "a mapping from labels to numbers, or None"),
    "predictive": (is_flag, "True or False"),
    "max_features": (lambda v: v is None or _is_count(v), "a positive whole number, or None"),
}
