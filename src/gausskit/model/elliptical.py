"""Class densities that are each one Gaussian, or one Student-t."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from gausskit.data.blockwise import PROBED_ROWS, STREAMED_BLOCKS, Block, map_blocks
from gausskit.data.rows import Rows
from gausskit.linalg import pruning
from gausskit.linalg.blocks import MANY_ROWS, squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.linear import LinearScores
from gausskit.linalg.triangular import TriangularDistances
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.model.densities import ClassDensities
from gausskit.model.ellipsoids import Ellipsoids, Measures
from gausskit.types import Floats, Labels

_FARTHEST = 1e100
"""A row so many standard deviations out that its distances overflow is scored from this far instead."""


class EllipticalDensities(ClassDensities):
    """Gaussian or, given `tails`, Student-t. `deviations` are the columns' pooled standard deviations.

    Squared distances are divided by any (K, 1) `mean_errors`.
    """

    def __init__(
        self,
        ellipsoids: Ellipsoids,
        tails: float | None,
        deviations: Floats,
        mean_errors: Floats | None = None,
    ) -> None:
        super().__init__(len(ellipsoids.means), ellipsoids.columns)
        self.ellipsoids = ellipsoids
        self.tails = tails
        self.deviations = deviations
        self.mean_errors = mean_errors

    def log_prob(self, block: Block) -> Evidence:
        return self.evidence(self.ellipsoids.measure(block))

    def relative_log_prob(self, block: Block) -> Evidence:
        values = block.values
        if len(values) >= MANY_ROWS and self._is_mostly_incomplete(values) and not np.isinf(values).any():
            return self.careful_log_prob(values)
        # Bad cells show up in the result, so clean rows pay for no search.
        log_likelihoods = self._of_complete_rows(block.values)
        # Their squares also show the scores so large that a temperature would make them overflow.
        witnesses = log_likelihoods[self._witnesses].ravel(order="K")
        if math.isfinite(witnesses @ witnesses):
            return Evidence(log_likelihoods)
        odd = np.flatnonzero(~np.isfinite(squared_norms(log_likelihoods.T)))
        block.refuse_infinity(odd)
        seen = np.ones(len(block.values))
        log_likelihoods[:, odd], seen[odd] = self.careful_log_prob(block.values[odd])
        return Evidence(log_likelihoods, seen)

    def careful_log_prob(self, values: Floats) -> Evidence:
        """`relative_log_prob` for rows that have missing cells, or lie very far out."""
        measures = self.ellipsoids.measure_carefully(values)
        if measures.distances.max(initial=0) > _FARTHEST:  # squared, so that all beyond it are caught
            measures = self.ellipsoids.measure_carefully(self._within_reach(values))
        return self.evidence(measures)

    def _is_mostly_incomplete(self, values: Floats) -> bool:
        """If so, a first pass over every row would be wasted."""
        sums = np.add.reduce(values[:PROBED_ROWS], axis=1).tolist()
        return 2 * sum(map(math.isnan, sums)) > PROBED_ROWS

    def evidence(self, measures: Measures) -> Evidence:
        return measures.nearer_by(self.mean_errors).evidence(self.tails, len(self.columns))

    @abstractmethod
    def _of_complete_rows(self, values: Floats) -> Floats:
        """The quickest log-likelihoods, up to a constant for each row. Any bad cell makes them non-finite."""

    @cached_property
    def _witnesses(self) -> slice:
        """The classes whose scores are sure to show any bad or enormous cell."""
        return slice(None)

    def _within_reach(self, values: Floats) -> Floats:
        """Draw in the rows beyond `_FARTHEST`, keeping their direction and so their posteriors."""
        centre = middle(self.ellipsoids.means)
        offsets = values - centre
        # In two steps, since their number of standard deviations may itself overflow.
        largest = np.fmax.reduce(np.abs(offsets), axis=1, keepdims=True)
        directions = offsets / largest
        reach = _FARTHEST / np.fmax.reduce(np.abs(directions) / self.deviations, axis=1, keepdims=True)
        return np.where(largest > reach, centre + reach * directions, values)


class LinearDensities(EllipticalDensities):
    """Gaussians that share a covariance, so that the square of x drops out of their differences."""

    @cached_property
    def linear(self) -> LinearScores:
        return LinearScores(self.ellipsoids.means, self.ellipsoids.factor)

    @property
    def relative_cells_per_row(self) -> int:
        # Uncentred rows pass through one product, and need no room in the cache.
        return self.cells_per_row if self.linear.centring else self.n_classes

    def _of_complete_rows(self, values: Floats) -> Floats:
        return self.linear(values)

    @cached_property
    def _witnesses(self) -> slice:
        # One class will do if it has a slope in every column.
        sloped = np.flatnonzero(self.linear.contrasts.all(axis=1)) + self.linear.n_zero
        return slice(sloped[0], sloped[0] + 1) if len(sloped) and not self.linear.remote else slice(None)

    def careful_log_prob(self, values: Floats) -> Evidence:
        evidence = super().careful_log_prob(values)
        # Far out, the square of x would swallow the differences between the distances.
        if len(complete := np.flatnonzero(evidence.seen == 1)):
            rows = values[complete]
            scores = self.linear(rows)
            if not np.abs(scores).max() < _FARTHEST**0.5:
                scores = self.linear(self._within_reach(rows))
            evidence.log_likelihoods[:, complete] = scores
        return evidence


class QuadraticDensities(EllipticalDensities):
    """Densities that need each row's distance from each class."""

    def _of_complete_rows(self, values: Floats) -> Floats:
        return self._from_distances(self.ellipsoids.kernel(values))

    def _from_distances(self, distances: Floats) -> Floats:
        return (
            self.ellipsoids.of_complete_rows(distances).nearer_by(self.mean_errors).log_densities(self.tails)
        )

    @cached_property
    def _search(self) -> pruning.PrunedSearch | None:
        kernel = self.ellipsoids.kernel
        if len(self.columns) < pruning.LEAST_FEATURES or not isinstance(kernel, TriangularDistances):
            return None
        return pruning.PrunedSearch(kernel, self.deviations)

    def classify(self, rows: Rows, rule: DecisionRule, options: Labels) -> Labels:
        # Costs need every posterior, and pruning finds only the greatest.
        if rule.costs is not None or rows.shape[0] < pruning.LEAST_ROWS or (search := self._search) is None:
            return super().classify(rows, rule, options)

        def score(distances: Floats) -> Floats:
            return rule.scores(Evidence(self._from_distances(distances)))

        def pick(block: Block) -> Labels:
            best, doubtful = search(block.values, score)
            if len(again := np.flatnonzero(doubtful)):
                block.refuse_infinity(again)
                best[again] = rule.decide(self.relative_log_prob(block._replace(values=block.values[again])))
            return options[best]

        cells = max(self.n_classes, len(self.columns) // STREAMED_BLOCKS)
        return map_blocks(rows, self.columns, cells, pick, np.empty(rows.shape[0], options.dtype))
