"""Bayes' rule over any class densities: the one way from rows to probabilities and labels."""

from dataclasses import dataclass

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.blockwise import Block, BlockWork, map_blocks
from gausskit.data.rows import Rows
from gausskit.features.feature_map import FeatureMap
from gausskit.linalg.blocks import slices
from gausskit.linalg.softmax import log_softmax, log_sum_exp, softmax
from gausskit.model.decision import DecisionRule
from gausskit.model.densities import ClassDensities
from gausskit.types import Floats, Indices, Labels

_SCORES_AT_A_TIME = 2**20
"""Bounds the probabilities in memory to 8 MB, and likewise the indicators, however many there are."""


def spans_to_score(batch: Batch, n_classes: int) -> list[slice]:
    n_indicators = batch.rows.shape[1] if batch.categories else 0
    return slices(len(batch.codes), max(1, _SCORES_AT_A_TIME // max(n_classes, n_indicators)))


@dataclass(frozen=True)
class BayesClassifier:
    """rows -> features -> densities -> rule. Each part can be swapped without the others knowing."""

    classes: Labels
    features: FeatureMap
    densities: ClassDensities
    rule: DecisionRule

    def labels(self, rows: Rows) -> Labels:
        """The class of each row: the most probable, or the one of least expected cost."""
        return self.densities.classify(self.features.over(rows), self.rule, self.classes)

    def decisions(self, rows: Rows) -> Indices:
        """`labels`, as positions among the classes."""
        return self.densities.classify(self.features.over(rows), self.rule, np.arange(len(self.classes)))

    def posteriors(self, rows: Rows) -> Floats:
        """p(k | x), as (N, K)."""
        result = np.empty((len(self.classes), rows.shape[0]))

        def in_place(block: Block) -> Floats:
            return softmax(self.scores(block), out=result[:, block.span])

        return self._each_block(rows, self.densities.relative_cells_per_row, in_place, result).T

    def log_posteriors(self, rows: Rows) -> Floats:
        """log p(k | x), as (N, K), which stays exact where p itself underflows."""
        return self.per_class(rows, lambda block: log_softmax(self.scores(block)))

    def decision_values(self, rows: Rows) -> Floats:
        """The (N, K) log-posteriors, up to a constant for each row."""
        return self.per_class(rows, self.scores)

    def log_odds(self, rows: Rows) -> Floats:
        """Of the second of two classes."""
        scores = self.decision_values(rows)
        return scores[:, 1] - scores[:, 0]

    def log_marginal(self, rows: Rows) -> Floats:
        """log p(x) = log sum_k p(k) p(x | k). The temperature and offsets have no part in it."""

        def marginal(block: Block) -> Floats:
            return log_sum_exp(self.densities.log_prob(block).log_likelihoods + self.rule.log_priors)

        return self._each_block(rows, self.densities.cells_per_row, marginal, np.empty(rows.shape[0]))

    def scores(self, block: Block) -> Floats:
        """The log-posteriors as (K, rows), up to a constant for each row."""
        return self.rule.scores(self.densities.relative_log_prob(block))

    def per_class(self, rows: Rows, work: BlockWork) -> Floats:
        """(N, K), from `work` that turns a block's `scores` into (K, rows)."""
        result = np.empty((len(self.classes), rows.shape[0]))
        return self._each_block(rows, self.densities.relative_cells_per_row, work, result).T

    def _each_block(self, rows: Rows, cells: int, work: BlockWork, result: Floats) -> Floats:
        return map_blocks(self.features.over(rows), self.densities.columns, cells, work, result)
