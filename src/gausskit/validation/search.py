"""Scoring settings on held-out rows."""

from itertools import product

import numpy as np

from gausskit.data.sample import Sample
from gausskit.linalg.blocks import BLOCK_CELLS, TINY, slices
from gausskit.linalg.threads import parallel_map
from gausskit.model.calibration import Calibration
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import Spectra
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Ellipsoids, Measures
from gausskit.model.levels import LevelPlan, without_lone_levels
from gausskit.model.recipe import TARGETS, Target
from gausskit.model.screening import screen_columns
from gausskit.model.typicality import Typicality
from gausskit.types import Floats
from gausskit.validation import budget
from gausskit.validation.downdate import HeldOut, is_whole_class
from gausskit.validation.grid import HEAVINESS, SHRINKAGES, pooling_of, tails_of
from gausskit.validation.target_correction import target_correction
from gausskit.validation.temperature import Tempered, Trial

_GUIDE_SHRINKAGE = 0.01
_SCARCE_GUIDE_SHRINKAGE = 0.5
"""Gaps are filled once for all shrinkages: under just enough to be nonsingular, or much if rows are few."""

_GRID_STEPS = 4
"""Newton steps for each setting. They only rank the settings, and the choice is then tempered fully."""

_SCORES_AT_A_TIME = 16 * BLOCK_CELLS
"""Bounds the log-likelihoods that a thread holds to 16 MB."""

_THREADED_SCORES = BLOCK_CELLS // 2
_THREADED_CELLS = BLOCK_CELLS // 8
"""With fewer scores and fewer cells of data, the search is mostly Python, and threads would only fight."""


class Search:
    """Scores settings on a sample of rows, each held out in turn from the moments of all rows."""

    def __init__(
        self, moments: ClassMoments, sample: Sample, copies: Floats, levels: LevelPlan | None
    ) -> None:
        """Each row of the sample is so many `copies`, of which one is held out."""
        self.moments = moments
        self.screening = screen_columns(moments, unbiased=False, levels=levels)
        self.family = self.screening.family
        kept = self.screening.kept
        n_classes = len(moments.classes)
        side = min(len(kept), moments.scatter.greatest_rank)
        self.shares = budget.shares(moments.scatter.storage, n_classes, side)

        chosen = sample.thinning(budget.held_out_rows(n_classes, side))
        if len(chosen) < len(copies):
            sample = sample.select(chosen)
            copies = copies[chosen]
        self.codes = moments.classes.searchsorted(sample.classes)[sample.codes]
        self.removed = sample.weights / np.maximum(copies, 1)
        values = without_lone_levels(moments, sample.values, self.removed)
        self.values = values if len(kept) == moments.n_features else values[:, kept]
        missing = np.isnan(self.values)
        self._complete = None if missing.any() else self._guided_by(None)
        self.trial = Trial(
            self.codes,
            weights=self._worth(sample.weights, copies),
            seen=1 - missing.mean(axis=1),
            log_priors=np.log(moments.counts / moments.counts.sum())[:, None],
        )

    def run(self) -> Tempered:
        """Temper the whole grid. Each target and share costs one set of eigendecompositions."""
        scores_per_shrinkage = len(HEAVINESS) * len(self.moments.classes) * len(self.codes)

        def score(pair: tuple[Target, float]) -> list[Tempered]:
            spectra = self.spectra(*pair)
            found = []
            for part in slices(len(SHRINKAGES), max(1, _SCORES_AT_A_TIME // scores_per_shrinkage)):
                scores = self.log_likelihoods(self.measure(spectra, SHRINKAGES[part]), HEAVINESS)
                with np.errstate(all="ignore"):
                    found.append(self.trial.temper(scores, _GRID_STEPS, shifted=True, dtype=np.float32))
            return found

        for target in TARGETS:
            self.family.frame(target)  # made once, before the threads would race to
        pairs = list(product(TARGETS, self.shares.tolist()))
        many_scores = scores_per_shrinkage * len(SHRINKAGES) >= _THREADED_SCORES
        by_pair = parallel_map(score, pairs, worthwhile=many_scores or self.values.size >= _THREADED_CELLS)
        parts = [part for found in by_pair for part in found]
        return Tempered(*map(np.concatenate, zip(*parts, strict=True)))

    def pooling(self, share: float) -> Floats:
        return pooling_of(share, len(self.moments.classes))

    def spectra(self, target: Target, share: float) -> Spectra:
        return Spectra(self.family, self.pooling(share), target)

    def measure(self, spectra: Spectra, shrinkages: Floats) -> Measures:
        with np.errstate(all="ignore"):
            measures = self._held_out(spectra.pooling).measure(spectra, shrinkages, exact=False)
        # Where a class lacks a level, plain QDA is another model than the one that was measured.
        is_shared = self.family.padding is not None and not spectra.pooling.any()
        measures.distances[(shrinkages == 0) & (self.screening.scarce or is_shared)] = np.nan
        return measures

    def log_likelihoods(self, measures: Measures, heaviness: Floats) -> Floats:
        """(shrinkages x tails, K, rows)."""
        with np.errstate(all="ignore"):
            scores = np.stack([measures.log_densities(tails_of(value)) for value in heaviness], axis=1)
        return scores.reshape(-1, *scores.shape[-2:])

    def error_rate(self, rule: DecisionRule, log_likelihoods: Floats) -> float:
        """The held-out error of the rule's own decisions, with classes as common as its priors say."""
        codes = self.codes
        decisions = rule.choose(rule.posteriors(Evidence(log_likelihoods.copy(), self.trial.seen)).T)
        class_weights = np.maximum(np.bincount(codes, self.trial.weights), TINY)
        weights = self.trial.weights * rule.priors[codes] / class_weights[codes]
        return float((decisions != codes) @ weights / weights.sum()) if weights.any() else 1.0

    def calibration(self, model: Discriminant, measures: Measures) -> Calibration:
        """How strange the held-out rows look to the model, whose `measures` they are."""
        held = self._held_out(model.covariances.pooling)
        distances = measures.distances[0]
        corrected = distances * target_correction(model, held, self.values, distances)
        strangeness = Typicality.of(model).strangeness(measures._replace(distances=corrected))
        usable = (self.trial.weights > 0) & np.isfinite(strangeness)
        return Calibration.of(strangeness[usable], self.trial.weights[usable])

    def _worth(self, weights: Floats, copies: Floats) -> Floats:
        """How many rows of evidence each held-out row is."""
        counts = self.moments.counts
        # Restore the classes' true shares, then count rows as Kish does, since uneven weights waste some.
        share = counts[self.codes] / np.bincount(self.codes, weights)[self.codes]
        share *= weights / copies / counts.sum()
        copies = copies * ~is_whole_class(self.removed, counts[self.codes])
        return copies * share * (copies @ share) / np.maximum(copies @ share**2, TINY)

    def _held_out(self, pooling: Floats) -> HeldOut:
        if self._complete is not None:
            return self._complete
        shrinkage = _SCARCE_GUIDE_SHRINKAGE if self.screening.scarce else _GUIDE_SHRINKAGE
        return self._guided_by(self.screening.ellipsoids(self.family.factor(pooling, shrinkage, "variance")))

    def _guided_by(self, guide: Ellipsoids | None) -> HeldOut:
        return HeldOut(self.family, self.values, self.codes, self.removed, guide, moving_target=True)
