"""A fitted discriminant model: the one entry for scoring rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.core import screening
from gausskit.core.densities import Densities, Measures
from gausskit.core.distances import LinearScores, Triangular, middle
from gausskit.core.mapping import Block, map_blocks
from gausskit.core.messages import listing
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Rows
from gausskit.core.singular import Covariances, Space, regularise, screen
from gausskit.core.types import Floats, Indices, Labels

_FARTHEST = 1e100
"""A row so many standard deviations out that its distances overflow is scored from this far instead."""


@dataclass(frozen=True)
class Model:
    """y ~ Categorical(priors), and x given y = k is Gaussian or Student-t with mean m_k and scale S_k."""

    moments: ClassMoments
    recipe: Recipe
    space: Space
    covariances: Covariances
    priors: Floats
    offsets: Floats
    costs: Floats | None

    @classmethod
    def build(
        cls, moments: ClassMoments, recipe: Recipe, complete: bool = True, space: Space | None = None
    ) -> "Model":
        """The model of these moments. Unless `complete`, priors and costs may name classes not yet seen."""
        require_classes(moments)
        priors = recipe.class_priors(moments.classes, moments.counts, complete)
        space = space or screen(moments.kept_for(recipe.form), recipe.unbiased)
        costs = recipe.cost_matrix(moments.classes, complete)
        offsets = recipe.class_offsets(moments.classes, complete)
        return cls(moments, recipe, space, regularise(space, recipe), priors, offsets, costs)

    @property
    def classes(self) -> Labels:
        return self.moments.classes

    @property
    def notes(self) -> tuple[str, ...]:
        """What was set aside or regularised, a sentence for each step."""
        return self.space.notes + self.covariances.notes

    @cached_property
    def densities(self) -> Densities:
        return Densities(self.space.kept, self.space.family.moments.means, self.covariances.factor)

    @cached_property
    def linear(self) -> LinearScores | None:
        """The linear form of the scores, if they have one."""
        if not self.covariances.factor.shared or self.recipe.tails is not None:
            return None
        return LinearScores(self.densities.means, self.covariances.factor)

    @cached_property
    def log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors)[:, None]

    @cached_property
    def _screen(self) -> screening.Screen | None:
        if self.linear or self.costs is not None or len(self.space.kept) < screening.LEAST_FEATURES:
            return None
        kernel, spreads = self.densities.kernel, np.sqrt(self.space.family.variances)
        return screening.Screen(kernel, spreads) if isinstance(kernel, Triangular) else None

    def labels(self, rows: Rows) -> Labels:
        """The class of each row: the most probable, or the one of least expected cost."""
        return self._pick(rows, self.classes)

    def decisions(self, rows: Rows) -> Indices:
        """`labels`, as positions among the classes."""
        return self._pick(rows, np.arange(len(self.classes)))

    def _pick(self, rows: Rows, options: Labels) -> Labels:
        result = np.empty(rows.shape[0], options.dtype)
        if rows.shape[0] < screening.LEAST_ROWS or self._screen is None:
            return self._each_block(
                rows, lambda block: options.take(self._decide(block), mode="clip"), result
            )
        cells = max(len(options), len(self.space.kept) // 4)
        return map_blocks(rows, self.space.kept, cells, lambda block: options[self._screened(block)], result)

    def posteriors(self, rows: Rows) -> Floats:
        """p(k | x), as (N, K)."""
        return self.per_class(rows, lambda block: softmax(self.scores(block)))

    def log_posteriors(self, rows: Rows) -> Floats:
        """log p(k | x), as (N, K), which stays exact where p itself underflows."""
        return self.per_class(rows, lambda block: log_softmax(self.scores(block)))

    def mahalanobis(self, rows: Rows) -> Floats:
        """The distance of each row from each class, as (N, K)."""
        return self.per_class(rows, lambda block: np.sqrt(self.densities.measure(block).distances))

    def log_evidence(self, rows: Rows) -> Floats:
        """log p(x) = log sum_k p(k) p(x | k). The temperature has no part in it."""

        def evidence(block: Block) -> Floats:
            joint = self.densities.measure(block).log_densities(self.recipe.tails) + self.log_priors
            top = np.maximum(joint.max(axis=0), -np.finfo(float).max)
            return top + np.log(np.exp(joint - top).sum(axis=0))

        return self.densities.each_block(rows, evidence, np.empty(rows.shape[0]))

    def impute(self, rows: Rows) -> Floats:
        """The kept columns, with each missing cell at its expectation given the rest of its row."""

        def fill(block: Block) -> Floats:
            values = block.values.copy()
            if len(odd := np.flatnonzero(~np.isfinite(values).all(axis=1))):
                values[odd] = self.expected_rows(block, odd)
            return values.T

        return self.densities.each_block(rows, fill, np.empty((len(self.space.kept), rows.shape[0]))).T

    def expected_rows(self, block: Block, positions: Indices) -> Floats:
        """Some rows of a block, with each missing cell at its expectation over the classes."""
        block.refuse_infinity(positions)
        values, densities = block.values[positions], self.densities
        terms = zip(softmax(self._careful_scores(values)), densities.means, densities.deviations(values))
        return np.where(np.isnan(values), sum(p[:, None] * (mean + z) for p, mean, (z, _) in terms), values)

    def per_class(self, rows: Rows, work: Callable[[Block], Floats]) -> Floats:
        """(N, K), from `work` that gives (K, rows) for a block."""
        return self._each_block(rows, work, np.empty((len(self.priors), rows.shape[0]))).T

    def _each_block(self, rows: Rows, work: Callable[[Block], Any], result: Any) -> Any:
        if self.linear is None or self.linear.centring:
            return self.densities.each_block(rows, work, result)
        # The rows pass through one product and need no room in the cache, so blocks can be longer.
        return map_blocks(rows, self.space.kept, len(self.priors), work, result)

    def scores(self, block: Block) -> Floats:
        """log p(x | k) / t + offset_k + log p(k) as (K, rows), up to a constant for each row."""
        scores = self._quick_log_likelihoods(block.values)
        if math.isfinite(scores[0].sum() if self.linear and not self.linear.remote else scores.sum()):
            return self.weigh(scores)
        odd = np.flatnonzero(~np.isfinite(scores).all(axis=0))
        block.refuse_infinity(odd)
        self.weigh(scores)[:, odd] = self._careful_scores(block.values[odd])
        return scores

    def weigh(self, log_likelihoods: Floats, seen: Floats | float = 1.0) -> Floats:
        """Apply the temperature, priors and offsets (scaled by the share of cells `seen`), in place."""
        if self.recipe.temperature != 1:
            log_likelihoods /= self.recipe.temperature
        if self.recipe.offsets:
            log_likelihoods += self.offsets[:, None] * seen
        log_likelihoods += self.log_priors
        return log_likelihoods

    def _careful_scores(self, values: Floats) -> Floats:
        measures = self.densities.measure_carefully(self._within_reach(values))
        return self.weigh(measures.log_densities(self.recipe.tails), measures.dimensions / values.shape[1])

    def _quick_log_likelihoods(self, values: Floats) -> Floats:
        if self.linear is not None:
            return self.linear(values)
        return self._log_likelihoods(self.densities.kernel(values))

    def _log_likelihoods(self, distances: Floats) -> Floats:
        measures = Measures(distances, self.covariances.factor.log_det[:, None], len(self.space.kept))
        return measures.log_densities(self.recipe.tails)

    def _within_reach(self, values: Floats) -> Floats:
        """Draw in the rows beyond `_FARTHEST`, keeping their direction and so their posteriors."""
        centre, reach = middle(self.densities.means), _FARTHEST * np.sqrt(self.space.family.variances)
        excess = np.fmax.reduce(np.abs(values - centre) / reach, axis=1, keepdims=True)
        return np.where(excess > 1, centre + (values - centre) / excess, values)

    def _decide(self, block: Block) -> Indices:
        scores = self.scores(block)
        return first_maximum(scores) if self.costs is None else self.choose(softmax(scores).T)

    def _screened(self, block: Block) -> Indices:
        assert self._screen is not None
        best, doubtful = self._screen(
            block.values, lambda distances: self.weigh(self._log_likelihoods(distances))
        )
        if len(rows := np.flatnonzero(doubtful)):
            block.refuse_infinity(rows)
            best[rows] = self._decide(block._replace(values=block.values[rows]))
        return best

    def choose(self, posteriors: Floats) -> Indices:
        """The decisions for (N, K) posteriors."""
        return first_maximum(posteriors.T if self.costs is None else -self.costs.T @ posteriors.T)


def require_classes(moments: ClassMoments) -> None:
    """Refuse to classify among fewer than two classes."""
    if len(moments.classes) == 0:
        raise ValueError("There are no rows to fit: the data is empty, or every sample weight is zero.")
    if len(moments.classes) == 1:
        raise ValueError(
            f"There is one class only ({listing('label', moments.classes)}), and two are needed."
        )


def softmax(scores: Floats) -> Floats:
    """Scores to probabilities along the class axis, in place."""
    scores -= np.maximum.reduce(scores, axis=-2, keepdims=True)
    np.exp(scores, out=scores)
    scores *= 1 / np.add.reduce(scores, axis=-2, keepdims=True)
    return scores


def log_softmax(scores: Floats) -> Floats:
    """Scores to log-probabilities, in place. The leader's is -log1p(the rest), accurate however small."""
    scores -= scores.max(axis=-2, keepdims=True)
    leading = scores == 0
    rest = (np.exp(scores) - leading).sum(axis=-2, keepdims=True)
    scores -= np.log1p(rest + (leading.sum(axis=-2, keepdims=True) - 1))
    return scores


def first_maximum(scores: Floats) -> Indices:
    """`scores.argmax(axis=0)`, which NumPy itself does a row at a time."""
    n_classes, n_rows = scores.shape
    if n_classes == 2:
        return (scores[1] > scores[0]).view(np.uint8)
    if n_rows < 256:
        return scores.argmax(axis=0)
    ranks = np.arange(n_classes, 0, -1, dtype=np.min_scalar_type(n_classes))[:, None]
    return n_classes - ((scores == scores.max(axis=0)) * ranks).max(axis=0)
