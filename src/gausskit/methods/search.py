"""The grid of settings, and the held-out rows that score them."""

from itertools import product
from typing import Any

import numpy as np

from gausskit.core.blocks import BLOCK_CELLS, slices
from gausskit.core.densities import Densities, Measures
from gausskit.core.model import Model, softmax
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Target
from gausskit.core.singular import screen
from gausskit.core.threads import parallel_map
from gausskit.core.types import Floats
from gausskit.methods.calibration import Calibration, Trial
from gausskit.methods.downdate import HeldOut, Spectra
from gausskit.methods.relief import target_relief
from gausskit.methods.sample import Sample
from gausskit.methods.typicality import Typicality, calibrate

TARGETS: tuple[Target, ...] = ("variance", "range")
_SHARES = np.array([0, 0.03, 0.12, 0.3, 0.5, 0.7, 0.85, 1])
"""How much of an average class's covariance is the pooled one; a pooling's effect depends on K."""
_FEW_SHARES = np.array([0.03, 0.4, 1])
SHRINKAGES = np.array([0, 0.001, 0.01, 0.03, 0.08, 0.2, 0.35, 0.5, 0.7, 0.9, 1])
HEAVINESS = np.array([0, 1 / 20, 1 / 5])
"""1 / tails."""

_TINY = 1e-300


class Search:
    """Scores settings on a sample of rows, each held out in turn from the moments of all rows."""

    def __init__(self, moments: ClassMoments, sample: Sample, copies: Floats) -> None:
        """Each row of the sample is so many `copies`, of which one is held out."""
        self.moments, self.space = moments, screen(moments, unbiased=False)
        self.family, scatter = self.space.family, moments.scatter
        n_classes, n_kept = len(moments.classes), len(self.space.kept)
        side = min(n_kept, len(scatter.values)) if scatter.wide else n_kept
        # Both the eigendecompositions and the rows are rationed, which bounds the cost on any data.
        self.shares = _SHARES if n_classes * side**3 <= 2**28 and n_classes <= 64 else _FEW_SHARES
        if scatter.form == "pooled" or n_classes > 500:
            self.shares = np.ones(1)
        affordable = min(max(12_000 // n_classes, 1000), 2**26 // (n_classes * side), 2**19 // n_classes)
        chosen = sample.thinning(max(200, affordable))
        sample, copies = sample if len(chosen) == len(copies) else sample.select(chosen), copies[chosen]
        self.values = sample.values if n_kept == moments.n_features else sample.values[:, self.space.kept]
        self.codes = moments.classes.searchsorted(sample.classes)[sample.codes]

        self.removed = sample.weights / np.maximum(copies, 1)
        missing = np.isnan(self.values)
        self._complete = None if missing.any() else self._held_out(None)

        # Restore the classes' true shares, then count rows as Kish does, since uneven weights waste some.
        boost = moments.counts[self.codes] / np.bincount(self.codes, sample.weights)[self.codes]
        boost *= sample.weights / copies / moments.counts.sum()
        copies = copies * (self.removed < moments.counts[self.codes] * (1 - 1e-12))
        weights = copies * boost * (copies @ boost) / np.maximum(copies @ boost**2, _TINY)
        log_shares = np.log(moments.counts / moments.counts.sum())[:, None]
        self.trial = Trial(self.codes, weights, 1 - missing.mean(axis=1), log_shares)

    def _held_out(self, guide: Densities | None) -> HeldOut:
        return HeldOut(self.family, self.values, self.codes, self.removed, guide, moving_target=True)

    def pooling(self, share: float) -> Floats:
        n_classes = len(self.family.moments.classes)
        if share == 1:
            return np.ones(1)
        return np.full(n_classes, rounded(share / (share + (1 - share) * n_classes)))

    def spectra(self, target: Target, share: float) -> Spectra:
        return Spectra(self.family, self.pooling(share), target)

    def held_out(self, pooling: Floats) -> HeldOut:
        if self._complete is not None:
            return self._complete
        factor = self.family.factor(pooling, 0.5 if self.space.scarce else 0.01, "variance")
        return self._held_out(Densities(self.space.kept, self.family.moments.means, factor))

    def measure(self, spectra: Spectra, shrinkages: Floats) -> Measures:
        with np.errstate(all="ignore"):
            measures = self.held_out(spectra.pooling).measure(spectra, shrinkages, exact=False)
        measures.distances[(shrinkages == 0) & self.space.scarce] = np.nan
        return measures

    def log_likelihoods(self, measures: Measures, heaviness: Floats) -> Floats:
        """(shrinkages x tails, K, rows)."""
        with np.errstate(all="ignore"):
            scores = np.stack([measures.log_densities(tails_of(value)) for value in heaviness], axis=1)
        return scores.reshape(-1, *scores.shape[2:])

    def run(self) -> Calibration:
        """Calibrate the whole grid. Each target and share costs one set of eigendecompositions."""
        cells = len(HEAVINESS) * len(self.trial.log_priors) * len(self.codes)

        def score(pair: tuple[Target, float]) -> list[Calibration]:
            spectra, found = self.spectra(*pair), []
            for part in slices(len(SHRINKAGES), max(1, 16 * BLOCK_CELLS // cells)):
                scores = self.log_likelihoods(self.measure(spectra, SHRINKAGES[part]), HEAVINESS)
                with np.errstate(all="ignore"):
                    found.append(self.trial.calibrate(scores, steps=4, shifted=True, dtype=np.float32))
            return found

        for target in TARGETS:
            self.family.frame(target)  # made once, before the threads would race to
        pairs = list(product(TARGETS, self.shares.tolist()))
        small = cells * len(SHRINKAGES) < BLOCK_CELLS // 2 and self.values.size < BLOCK_CELLS // 8
        parts = parallel_map(score, pairs, worthwhile=not small)
        return Calibration(*map(np.concatenate, zip(*(part for found in parts for part in found))))

    def error_rate(self, model: Model, log_likelihoods: Floats) -> float:
        """The held-out error of the model's own decisions, with classes as common as its priors say."""
        codes, weights = self.codes, self.trial.weights
        decisions = model.choose(softmax(model.weigh(log_likelihoods.copy(), self.trial.seen)).T)
        weights = weights * model.priors[codes] / np.maximum(np.bincount(codes, weights)[codes], _TINY)
        return float((decisions != codes) @ weights / weights.sum()) if weights.any() else 1.0

    def knots(self, model: Model, measures: Measures) -> Floats:
        """The calibration of `typicality`: how strange the held-out rows look."""
        held, distances = self.held_out(model.covariances.pooling), measures.distances[0]
        distances = distances * target_relief(model, held, self.values, distances)
        strangeness = Typicality.of(model).strangeness(measures._replace(distances=distances))
        usable = (self.trial.weights > 0) & np.isfinite(strangeness)
        return calibrate(strangeness[usable], self.trial.weights[usable])


def tails_of(heaviness: float) -> float | None:
    return rounded(1 / heaviness) if heaviness else None


def rounded(value: Any) -> float:
    """Three digits: as good as any, and a value that can be read and typed."""
    return float(f"{value:.3g}")
