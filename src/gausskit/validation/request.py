"""The options of a fit, as a command or a report is given them, and the methods that they make."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from gausskit.fitting.method import Method
from gausskit.fitting.robust import Robust
from gausskit.validation.catalogue import KINDS, LDA, MIXTURE, TUNED, ModelKind, tuning_within

type Spelling = Callable[..., str]
"""From an option's name and some of its values to the way in which the user would type them."""


@dataclass(frozen=True)
class Request:
    kind: ModelKind | None = None
    """None leaves the choice to a comparison, in which each model takes the options that apply to it."""
    boundary: str | None = None
    subclasses: int | None = None
    priors: Any = None
    costs: Any = None
    shrinkage: Any = None
    unbiased: bool = False
    robust: bool = False

    def check(self, spelled: Spelling) -> None:
        """Refuse any option that would be ignored."""
        auto = spelled("model", "auto")
        if self.boundary is not None and self.kind not in (None, TUNED):
            raise ValueError(
                f"{spelled('boundary')} is only for {auto}, as the other models each have their own."
            )
        if self.subclasses is not None and self.kind is not MIXTURE:
            raise ValueError(f"{spelled('subclasses')} is only for {spelled('model', 'mixture')}.")
        if self.robust and self.kind in (TUNED, MIXTURE):
            others = spelled("model", "lda", "qda", "naive")
            raise ValueError(f"{spelled('robust')} needs {others}, which take each class for one cloud.")
        if self.kind is TUNED and (self.shrinkage is not None or self.unbiased):
            others = spelled("model", "lda", "qda", "naive", "mixture")
            raise ValueError(f"{auto} chooses its own shrinkage and divisors. Give {others}.")

    def method(self, kind: ModelKind) -> Method:
        decisions = {"priors": self.priors, "costs": self.costs}
        if kind is TUNED:
            return tuning_within(**self.choices(kind)).with_settings(**decisions)
        method = kind.method.with_settings(shrinkage=self.shrinkage, unbiased=self.unbiased, **decisions)
        if kind is MIXTURE:
            return replace(method, **self.choices(kind))
        return Robust(method.recipe) if self.robust else method

    def choices(self, kind: ModelKind) -> dict[str, Any]:
        """The estimator's parameters that say how to choose, and so are not in a recipe."""
        if kind is TUNED:
            return {"boundary": "any" if self.boundary is None else self.boundary}
        if kind is MIXTURE:
            return {"subclasses": "auto" if self.subclasses is None else self.subclasses, "pooling": "auto"}
        return {"robust": self.robust}

    @property
    def compared(self) -> dict[ModelKind, Method]:
        """The simplest first. The tuned model has a mixture among its parts wherever one helps."""
        kinds = [kind for kind in KINDS if kind is not MIXTURE or kind is self.kind]
        return {kind: self.method(kind) for kind in ((LDA, TUNED) if self.boundary == "linear" else kinds)}
