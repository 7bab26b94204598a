"""The case: what would be new in use, such as a subject or a specimen. It is held out whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.linalg.blocks import TINY, sums_by
from gausskit.types import Floats, Indices


@dataclass(frozen=True)
class Cases:
    """Row i belongs to case `codes[i]`, and every case has a row."""

    codes: Indices
    repeats: Floats
    """How many independent cases each stands for. It is over 1 for rows that coincide, as in counts."""
    likeness: float = 1.0
    """The correlation between two rows of one case."""

    @classmethod
    def sharing(cls, marks: Indices) -> Cases:
        """Rows with the same mark are one case."""
        distinct, codes = np.unique(marks, return_inverse=True)
        return cls(codes, np.ones(len(distinct)))

    @property
    def count(self) -> float:
        return float(self.repeats.sum())

    @property
    def are_rows(self) -> bool:
        """Whether no case has two rows, so that each can be left out in closed form."""
        return len(self.repeats) == len(self.codes)

    def removed(self, weights: Floats) -> Floats:
        """How much of each row goes when one case is held out."""
        return weights / self.repeats[self.codes]

    def select(self, rows: Indices) -> Cases:
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, codes=codes, repeats=self.repeats[present])

    @cached_property
    def firsts(self) -> Indices:
        """The first row of each case."""
        return self._order[self._starts]

    def totals(self, values: Any) -> Floats:
        """The sum over each case's rows, which lie along the last axis."""
        ordered = values[..., self._order]
        return ordered if self.are_rows else np.add.reduceat(ordered, self._starts, axis=-1)

    def variance(self, deviations: Floats) -> float:
        """That of a sum over the rows, from how the cases' own parts of it spread about 0."""
        return float(self.totals(deviations) ** 2 @ (1 / self.repeats))

    def effective_rows(self, weights: Floats) -> float:
        """How many independent rows a weighted mean is worth: Kish's count, with cases as alike as these."""
        apart = weights @ self.removed(weights)
        variance = self.likeness * self.variance(weights) + (1 - self.likeness) * apart
        return float(weights.sum() ** 2 / max(variance, TINY))

    def by_class(self, class_codes: Indices) -> Floats:
        """How many cases each class has rows in. With one, holding it out leaves nothing of the class."""
        pairs = np.unique(class_codes.astype(np.intp) * len(self.repeats) + self.codes)
        classes, cases = np.divmod(pairs, len(self.repeats))
        return sums_by(classes, self.repeats[cases])

    @cached_property
    def _order(self) -> Indices:
        return self.codes.argsort(kind="stable")

    @cached_property
    def _starts(self) -> Indices:
        return self.codes[self._order].searchsorted(np.arange(len(self.repeats)))
