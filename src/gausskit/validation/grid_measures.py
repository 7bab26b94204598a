"""Measuring held-out rows under many settings at once: in closed form, or a fold at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import Spectra
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Ellipsoids, Measures
from gausskit.model.levels import without_lone_levels
from gausskit.model.screening import Screening, screen_columns
from gausskit.types import Floats, Indices
from gausskit.validation.downdate import HeldOut, sizes_without
from gausskit.validation.folds import Folds
from gausskit.validation.grid import HEAVINESS, Shape, pooling_of
from gausskit.validation.new_rows import NewRows, among_all_classes, no_evidence
from gausskit.validation.panel import Panel
from gausskit.validation.target_correction import target_correction

_GUIDE_SHRINKAGE = 0.01
_SCARCE_GUIDE_SHRINKAGE = 0.5
"""Gaps are filled once for all shrinkages: under just enough to be nonsingular, or much if rows are few."""

_SCORES_AT_A_TIME = 16 * BLOCK_CELLS
"""Bounds the log-likelihoods that a thread holds to 16 MB."""


class GridMeasures(ABC):
    sizes: Floats
    """(K, rows): the rows that each class had when each row was measured."""

    @abstractmethod
    def measure(self, shapes: Sequence[Shape], shrinkages: Floats) -> list[Iterable[Measures]]:
        """For each shape, its (shrinkages, K, rows) measures, a few shrinkages at a time."""

    def target_correction(self, model: Discriminant, distances: Floats) -> Floats | float:
        """What the model's (K, rows) distances would grow by, had each row not widened its target."""
        return 1.0


class ByRow(GridMeasures):
    def __init__(self, moments: ClassMoments, screening: Screening, panel: Panel, rows: Indices) -> None:
        batch = panel.sample.kept
        self.screening = screening
        self.codes = batch.codes_among(moments.classes)[rows]
        self.removed = panel.removed[rows]
        self.sizes = sizes_without(moments, self.codes, self.removed)
        values = panel.sample.values if len(rows) == len(batch.codes) else batch.rows.take(rows)
        values = without_lone_levels(moments, values, self.removed)
        self.values = values if len(screening.kept) == moments.n_features else values[:, screening.kept]
        self._complete = None if np.isnan(self.values).any() else self._guided_by(None)

    def measure(self, shapes: Sequence[Shape], shrinkages: Floats) -> list[Iterable[Measures]]:
        for shape in shapes:
            self.screening.family.frame(shape.target)  # made once, before the threads would race to
        return [self._of_shape(shape, shrinkages) for shape in shapes]

    def target_correction(self, model: Discriminant, distances: Floats) -> Floats:
        held = self._held_out(model.covariances.pooling)
        return target_correction(model, held, self.values, distances)

    def _of_shape(self, shape: Shape, shrinkages: Floats) -> Iterator[Measures]:
        spectra = _spectra(self.screening, shape)
        held = self._held_out(spectra.pooling)
        for part in _parts(len(shrinkages), len(spectra.family.moments.counts) * len(self.codes)):
            with np.errstate(all="ignore"):
                measures = held.measure(spectra, shrinkages[part], exact=False)
            yield _without_other_models(measures, self.screening, spectra, shrinkages[part])

    def _held_out(self, pooling: Floats) -> HeldOut:
        return self._complete or self._guided_by(_guide(self.screening, pooling))

    def _guided_by(self, guide: Ellipsoids | None) -> HeldOut:
        family = self.screening.family
        return HeldOut(family, self.values, self.codes, self.removed, guide, moving_target=True)


class _Fold(NamedTuple):
    """A fit without some rows, and those rows."""

    screening: Screening
    rows: NewRows
    places: Indices


class ByFold(GridMeasures):
    """Each fold's moments are made, used for every setting and dropped, so that few are held at a time.

    Those of a few chosen columns are small, and dear to make again, so they are kept.
    """

    def __init__(self, folds: Folds, rows: Indices, max_features: int | None) -> None:
        self.folds = folds
        self.max_features = max_features
        self.sizes = np.tile(folds.moments.sizes[:, None], len(rows))
        self.n_rows = len(rows)
        self.places = np.full(len(folds.batch.codes), -1)
        self.places[rows] = np.arange(len(rows))
        self._kept = None if max_features is None else folds.each(self._fold)

    def measure(self, shapes: Sequence[Shape], shrinkages: Floats) -> list[Iterable[Measures]]:
        classes = self.folds.moments.classes
        distances, log_dets, dimensions = no_evidence(
            (len(shapes), len(shrinkages), len(classes), self.n_rows)
        )

        def of_fold(fold: _Fold | None) -> None:
            if fold is None:
                return
            screening, rows, places = fold
            dimensions[places] = rows.dimensions
            for i, shape in enumerate(shapes):
                spectra = _spectra(screening, shape)
                guide = _guide(screening, spectra.pooling) if len(rows.incomplete) else None
                found = rows.measure(spectra, shrinkages, guide)
                found = _without_other_models(found, screening, spectra, shrinkages)
                found = among_all_classes(found, screening.family.moments.classes, classes)
                distances[i][:, :, places] = found.distances
                log_dets[i][:, :, places] = found.log_dets

        if self._kept is None:
            self.folds.each(lambda moments, members: of_fold(self._fold(moments, members)))
        for fold in self._kept or ():
            of_fold(fold)
        parts = _parts(len(shrinkages), len(classes) * self.n_rows)
        return [
            [Measures(distances[i, part], log_dets[i, part], dimensions) for part in parts]
            for i in range(len(shapes))
        ]

    def _fold(self, moments: ClassMoments, members: Indices) -> _Fold | None:
        """None if the other rows have no model."""
        members = members[self.places[members] >= 0]
        places = self.places[members]
        try:
            levels = self.folds.levels_of(moments)
            screening = screen_columns(moments, False, levels, max_features=self.max_features)
        except ValueError:
            return None
        present = self.folds.moments.classes.searchsorted(moments.classes)
        self.sizes[np.ix_(present, places)] = moments.sizes[:, None]
        values = without_lone_levels(moments, self.folds.batch.rows.take(members))
        return _Fold(screening, NewRows(screening, values[:, screening.kept]), places)


def _spectra(screening: Screening, shape: Shape) -> Spectra:
    family = screening.family
    return Spectra(family, pooling_of(shape.share, len(family.moments.counts)), shape.target)


def _guide(screening: Screening, pooling: Floats) -> Ellipsoids:
    shrinkage = _SCARCE_GUIDE_SHRINKAGE if screening.scarce else _GUIDE_SHRINKAGE
    return screening.ellipsoids(screening.family.factor(pooling, shrinkage, "variance"))


def _parts(n_shrinkages: int, n_distances: int) -> list[slice]:
    return slices(n_shrinkages, max(1, _SCORES_AT_A_TIME // (len(HEAVINESS) * n_distances)))


def _without_other_models(
    measures: Measures, screening: Screening, spectra: Spectra, shrinkages: Floats
) -> Measures:
    """With too few rows, or as plain QDA where a class lacks a level, a fit is not what was measured."""
    is_shared = screening.family.padding is not None and not spectra.pooling.any()
    measures.distances[(shrinkages == 0) & (screening.scarce or is_shared)] = np.nan
    return measures
