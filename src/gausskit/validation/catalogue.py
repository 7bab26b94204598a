"""The models that have names of their own. Estimators, commands and the report all take them from here."""

from dataclasses import dataclass
from typing import Literal

from gausskit.fitting.method import Method
from gausskit.fitting.mixing import Mixing
from gausskit.messages import word_list
from gausskit.model.recipe import Recipe
from gausskit.validation.blending import Blending
from gausskit.validation.tuning import LinearTuning, Tuning


@dataclass(frozen=True, eq=False)
class ModelKind:
    method: Method
    estimator: str
    """Its class in Python, which is also its name in a model file."""
    short_name: str
    heading: str
    phrase: str
    """Its name inside a sentence."""


def _textbook(pooling: float, diagonal: bool = False) -> Method:
    return Method(Recipe(pooling, diagonal=diagonal, rescue="held-out"))


LDA = ModelKind(_textbook(1.0), "LDA", "lda", "LDA", "LDA")
NAIVE_BAYES = ModelKind(_textbook(0.0, diagonal=True), "NaiveBayes", "naive", "Naive Bayes", "naive Bayes")
QDA = ModelKind(_textbook(0.0), "QDA", "qda", "QDA", "QDA")
MIXTURE = ModelKind(Mixing(), "MDA", "mixture", "Mixture", "the mixture")
TUNED = ModelKind(Blending(), "AutoGDA", "auto", "Tuned", "the tuned model")

KINDS = (LDA, NAIVE_BAYES, QDA, MIXTURE, TUNED)
"""From the simplest to explain to the most flexible."""


def kind_named(name: str) -> ModelKind:
    kinds = {kind.short_name: kind for kind in KINDS}
    if not isinstance(name, str) or name.lower() not in kinds:
        raise ValueError(f"model must be {word_list(kinds, conjunction='or')}, not {name!r}.")
    return kinds[name.lower()]


type Boundary = Literal["any", "quadratic", "linear"]

_WITHIN = {"any": TUNED.method, "quadratic": Tuning(), "linear": LinearTuning()}


def tuning_within(boundary: str) -> Method:
    if not (isinstance(boundary, str) and boundary in _WITHIN):
        raise ValueError(f'boundary must be "any", "quadratic" or "linear", not {boundary!r}.')
    return _WITHIN[boundary]
