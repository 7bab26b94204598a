"""The interface between a classifier and the shape of its classes."""

from abc import ABC, abstractmethod

import numpy as np

from gausskit.data.blockwise import Block, map_blocks
from gausskit.data.rows import Rows
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.types import Indices, Labels


class ClassDensities(ABC):
    """p(x | k) for each of K classes, over some `columns` of the features.

    A new kind of class needs only `log_prob`. The other members are shortcuts, which it may speed up.
    """

    def __init__(self, n_classes: int, columns: Indices) -> None:
        self.n_classes = n_classes
        self.columns = columns

    @abstractmethod
    def log_prob(self, block: Block) -> Evidence:
        """log p(x | k), in a new array. Missing cells are marginalised, and infinite ones refused."""

    def relative_log_prob(self, block: Block) -> Evidence:
        """`log_prob` up to a constant for each row, which is all that posteriors need."""
        return self.log_prob(block)

    @property
    def cells_per_row(self) -> int:
        """About how many numbers `log_prob` works on for each row, which sets the length of a block."""
        return max(self.n_classes, len(self.columns))

    @property
    def relative_cells_per_row(self) -> int:
        """The same for `relative_log_prob`."""
        return self.cells_per_row

    def classify(self, rows: Rows, rule: DecisionRule, options: Labels) -> Labels:
        """For each row, the option at the position that the rule decides on."""

        def pick(block: Block) -> Labels:
            return options.take(rule.decide(self.relative_log_prob(block)), mode="clip")

        result = np.empty(rows.shape[0], options.dtype)
        return map_blocks(rows, self.columns, self.relative_cells_per_row, pick, result)
