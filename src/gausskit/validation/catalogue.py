"""The models that have names of their own. Estimators, commands and the report all take them from here."""

from dataclasses import dataclass

from gausskit.fitting.method import Method
from gausskit.model.recipe import Recipe
from gausskit.validation.tuning import Tuning


@dataclass(frozen=True, eq=False)
class ModelKind:
    method: Method
    estimator: str
    """Its class in Python, which is also its name in a model file."""
    short_name: str
    heading: str
    phrase: str
    """Its name inside a sentence."""


LDA = ModelKind(Method(Recipe(pooling=1.0)), "LDA", "lda", "LDA", "LDA")
NAIVE_BAYES = ModelKind(
    Method(Recipe(pooling=0.0, diagonal=True)), "NaiveBayes", "naive", "Naive Bayes", "naive Bayes"
)
QDA = ModelKind(Method(Recipe(pooling=0.0)), "QDA", "qda", "QDA", "QDA")
TUNED = ModelKind(Tuning(), "AutoGDA", "auto", "Tuned", "the tuned model")

KINDS = (LDA, NAIVE_BAYES, QDA, TUNED)
"""From the simplest to explain to the most flexible."""
