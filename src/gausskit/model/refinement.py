"""The interfaces of what goes beyond one Gaussian a class."""

from abc import ABC, abstractmethod
from typing import Self

from gausskit.caching import Caching
from gausskit.data.categories import Lineage
from gausskit.model.classifier import BayesClassifier
from gausskit.model.densities import ClassDensities
from gausskit.model.discriminant import Discriminant
from gausskit.types import Indices, Names


class Positional(Caching, ABC):
    """It knows classes and features by their positions in a model, which more rows may change."""

    @abstractmethod
    def renumbered(self, places: Indices) -> Self:
        """The same, now that class k is at `places[k]`."""

    @abstractmethod
    def following(self, lineage: Lineage, names: Names) -> Self:
        """The same, among the features that later rows have brought."""


class Refinement(Positional):
    """It makes the predictions in place of a model's own Gaussians."""

    @abstractmethod
    def classifier(self, base: Discriminant) -> BayesClassifier:
        """With the classes, priors and costs of `base`."""

    @abstractmethod
    def in_words(self) -> str: ...


class ClassModel(Positional):
    """A shape for some or all of the classes, which can be a part of a blend."""

    @property
    @abstractmethod
    def classes(self) -> Indices:
        """Those that it has had rows of, in order."""

    @property
    @abstractmethod
    def densities(self) -> ClassDensities:
        """For those classes."""
