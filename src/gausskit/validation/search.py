"""Scoring settings on held-out cases."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS
from gausskit.linalg.threads import parallel_map
from gausskit.model.calibration import Calibration
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.few_rows import mean_errors
from gausskit.model.recipe import TARGETS
from gausskit.model.screening import screen_columns
from gausskit.types import Floats
from gausskit.validation import budget
from gausskit.validation.docket import Docket
from gausskit.validation.grid import Scope, Setting, Shape, pooling_of, shrinkages_for, tails_of
from gausskit.validation.grid_measures import ByFold, ByRow, GridMeasures
from gausskit.validation.jury import Jury
from gausskit.validation.temperature import Tempered, Trial

_GRID_STEPS = 4
"""Newton steps for each setting. They only rank the settings, and the choice is then tempered fully."""

_THREADED_SCORES = BLOCK_CELLS // 2
_THREADED_CELLS = BLOCK_CELLS // 8
"""With fewer scores and fewer cells of data, the search is mostly Python, and threads would only fight."""


class Search:
    """Scores settings on some of a panel's rows, whose cases are held out in turn from the moments of all."""

    def __init__(self, docket: Docket, scope: Scope) -> None:
        moments = docket.moments
        panel = docket.panel
        self.scope = scope
        self.heaviness = scope.heaviness
        self.moments = moments
        self.screening = screen_columns(moments, False, docket.levels, max_features=scope.max_features)
        self.shrinkages = shrinkages_for(self.screening.family.correlation_spectrum)
        n_classes = len(moments.classes)
        side = min(len(self.screening.kept), moments.scatter.greatest_rank)
        self.shares = budget.shares(moments.scatter.storage, n_classes, side)
        self.shapes = [Shape(*pair) for pair in product(TARGETS, self.shares.tolist())]

        most_rows = budget.held_out_rows(n_classes, side)
        self._grid: GridMeasures
        if panel.is_closed_form:
            rows = panel.sample.thinning(most_rows)
            self._grid = ByRow(moments, self.screening, panel, rows)
        else:
            affordable = budget.folded_rows(n_classes, len(self.shapes) * len(self.shrinkages))
            rows = panel.sample.thinning(min(most_rows, affordable))
            self._grid = ByFold(docket.folds(), rows, scope.max_features)
        self.rows = rows
        self.jury = Jury.of(panel, moments, rows)
        missing = np.isnan(panel.sample.kept.rows.select(self.screening.kept).take(rows))
        self._n_cells = missing.size
        self.trial = Trial(
            self.jury.codes,
            self.jury.weights,
            seen=1 - missing.mean(axis=1),
            log_priors=np.log(moments.counts / moments.counts.sum())[:, None],
        )

    def run(self) -> Tempered:
        """Temper the whole grid. Each shape costs one set of eigendecompositions for each fit."""

        def score(parts: Iterable[Measures]) -> list[Tempered]:
            with np.errstate(all="ignore"):
                scores = (self.log_likelihoods(measures, self.heaviness) for measures in parts)
                return [self.trial.temper(each, _GRID_STEPS, True, np.float32) for each in scores]

        n_scores = (
            len(self.shrinkages) * len(self.heaviness) * len(self.moments.classes) * len(self.jury.codes)
        )
        is_large = n_scores >= _THREADED_SCORES or self._n_cells >= _THREADED_CELLS
        by_shape = parallel_map(score, self._grid.measure(self.shapes, self.shrinkages), worthwhile=is_large)
        parts = [part for found in by_shape for part in found]
        return Tempered(*map(np.concatenate, zip(*parts, strict=True)))

    def pooling(self, share: float) -> Floats:
        return pooling_of(share, len(self.moments.classes))

    def measure(self, setting: Setting) -> Measures:
        ((measures,),) = self._grid.measure([setting.shape], np.array([setting.shrinkage]))
        return measures

    def log_likelihoods(self, measures: Measures, heaviness: Floats) -> Floats:
        """(shrinkages x tails, K, rows)."""
        if self.scope.predictive:
            measures = measures.nearer_by(mean_errors(self._grid.sizes, len(self.screening.kept)))
        with np.errstate(all="ignore"):
            scores = np.stack([measures.log_densities(tails_of(value)) for value in heaviness], axis=1)
        return scores.reshape(-1, *scores.shape[-2:])

    def calibration(self, model: Discriminant, measures: Measures) -> Calibration | None:
        """How strange the held-out rows look to the model, whose `measures` they are."""
        distances = measures.distances[0] * self._grid.target_correction(model, measures.distances[0])
        return self.jury.calibration(model, measures._replace(distances=distances))
