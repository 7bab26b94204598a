"""Fitting several Gaussians to each class, by EM."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from gausskit.data.categories import is_indicator
from gausskit.fitting.clusters import LEAST_ROWS, clusters
from gausskit.fitting.subclasses import Shares, stepped
from gausskit.fitting.training import Training
from gausskit.linalg.blocks import squared_norms, sums_by
from gausskit.linalg.scatter import PooledScatter
from gausskit.model.discriminant import Discriminant
from gausskit.model.mixture import STRIDE, Mixture
from gausskit.model.recipe import Recipe, is_share
from gausskit.types import Indices

_MOST_SUBCLASSES = 32
_USUAL_TOTAL = 384
_LEAST_ALLOWED = 8
"""Scoring costs as much for a subclass as for a class, so many classes are allowed fewer each."""

_MOST_SCATTER_CELLS = 2**23
"""The scatter of every subclass is kept up to 64 MB. Beyond that, "auto" gives them one covariance."""

_MOST_STEPS = 50
_TOLERANCE = 1e-3
"""EM stops when a step gains less log-likelihood than this for each row, which moves no boundary."""

_AS_GOOD_AS_SHARED = 5
"""Subclasses that would borrow this many times their own rows share one covariance, which is far quicker."""


@dataclass(frozen=True)
class MixturePlan:
    """The parameters of `MDA`, which documents them. The `recipe` has all of them but these two."""

    subclasses: int | Literal["auto"] = "auto"
    pooling: float | Literal["auto"] = "auto"
    recipe: Recipe = field(default_factory=Recipe)
    most_steps: int = _MOST_STEPS

    def __post_init__(self) -> None:
        count = self.subclasses
        is_count = (
            isinstance(count, int | np.integer) and not isinstance(count, bool) and 1 <= count <= STRIDE
        )
        if not (is_count or _is_auto(count)):
            raise ValueError(
                f'subclasses must be a whole number from 1 to {STRIDE:,}, or "auto", not {count!r}.'
            )
        if not (_is_auto(self.pooling) or is_share(self.pooling)):
            raise ValueError(f'pooling must be from 0 to 1, or "auto", not {self.pooling!r}.')

    def fit(self, training: Training, base: Discriminant, start: Indices | None = None) -> Mixture:
        """`base` gives the scale of the columns, and `start` any result of `self.start`."""
        labels = self.start(training, base) if start is None else start
        batch = training.batch
        mixture = self._first(labels, training, base)
        before = -np.inf
        for _ in range(self.most_steps if len(mixture.owners) > len(mixture.classes) else 0):
            shares = Shares.of(mixture, batch)
            has_settled = not shares.log_likelihood > before + _TOLERANCE * training.weights.sum()
            if has_settled or _would_starve(shares, mixture):
                break
            before = shares.log_likelihood
            mixture = replace(mixture, moments=stepped(mixture, shares, batch))
            mixture = self._adjusted(mixture, base, training.unit)
        return replace(mixture, moments=mixture.moments.reduced_to(mixture.recipe.storage))

    def start(self, training: Training, base: Discriminant) -> Indices:
        """The label of each row's first subclass."""
        screening = base.screening
        codes = training.batch.codes
        scores = training.values[:, screening.kept] - screening.family.moments.means[codes]
        scores /= np.sqrt(screening.family.variances)
        weights = training.weights / training.unit
        wanted = None if isinstance(self.subclasses, str) else self.subclasses
        most = _usual_most(len(base.classes))
        labels = codes * STRIDE
        for k in np.unique(codes).tolist():
            own = codes == k
            labels[own] += clusters(scores[own], weights[own], most, wanted)
        return labels

    def _most(self, n_classes: int) -> int:
        return _usual_most(n_classes) if isinstance(self.subclasses, str) else int(self.subclasses)

    def _recipe(self, pooling: float) -> Recipe:
        given = self.recipe
        return Recipe(pooling, given.shrinkage, given.target, tails=given.tails, unbiased=given.unbiased)

    def _first(self, labels: Indices, training: Training, base: Discriminant) -> Mixture:
        shares = Shares(np.arange(len(labels)), labels, np.ones(len(labels)))
        is_affordable = len(shares.subclasses) * base.moments.n_features**2 <= _MOST_SCATTER_CELLS
        recipe = self._recipe(float(not is_affordable) if isinstance(self.pooling, str) else self.pooling)
        # Gaps are first filled from whole classes, which have values enough, and are never too narrow.
        moments = shares.moments(training.batch, recipe.storage, base, shares.subclasses // STRIDE)
        is_level = is_indicator(moments.names, moments.n_features)
        redundant = tuple(j for j in base.screening.redundant if not is_level[j])
        mixture = Mixture(moments, recipe, self._most(len(base.classes)), redundant)
        return self._adjusted(mixture, base, training.unit)

    def _adjusted(self, mixture: Mixture, base: Discriminant, unit: float) -> Mixture:
        """With the pooling that its moments call for, and the support of the rows before they were joined."""
        support = base.moments.support[mixture.owners] * mixture.shares
        mixture = replace(mixture, moments=replace(mixture.moments, support=support))
        if not _is_auto(self.pooling) or mixture.moments.scatter.storage is PooledScatter:
            return mixture
        return replace(mixture, recipe=self._recipe(_likely_pooling(mixture, unit)))


def _is_auto(setting: object) -> bool:
    return isinstance(setting, str) and setting == "auto"


def _usual_most(n_classes: int) -> int:
    return min(max(_USUAL_TOTAL // n_classes, _LEAST_ALLOWED), _MOST_SUBCLASSES)


def _would_starve(shares: Shares, mixture: Mixture) -> bool:
    """Whether a subclass would be left with too few distinct rows, where its class has others."""
    labels = mixture.moments.classes
    rows = sums_by(labels.searchsorted(shares.labels), shares.shares, len(labels))
    return bool(((rows < LEAST_ROWS - 1) & (mixture.shares < 1)).any())


def _likely_pooling(mixture: Mixture, unit: float) -> float:
    """By empirical Bayes: the more the covariances differ beyond chance, the fewer rows each borrows."""
    shared = replace(mixture, recipe=Recipe()).subclasses
    if shared.screening.scarce:
        return 1.0
    kept = shared.screening.kept
    moments = mixture.moments
    whitener = shared.covariances.factor.whiten(np.eye(len(kept)))
    whitened = whitener.T @ moments.scatter.select(kept).values @ whitener
    deviations = whitened / moments.counts[:, None, None] - np.eye(len(kept))
    rows = moments.counts / unit
    # Each squared deviation is about d (d + 1) (1 / its own rows + 1 / those that it should borrow).
    squares = squared_norms(deviations.reshape(len(rows), -1)) / (len(kept) * (len(kept) + 1))
    excess = (rows @ squares - (len(rows) - 1)) / rows.sum()
    if excess * _AS_GOOD_AS_SHARED * rows.mean() <= 1:
        return 1.0
    borrowed = max(1 / excess, 1 + len(kept) / 2)
    return float(f"{borrowed / (borrowed + rows.sum()):.3g}")
