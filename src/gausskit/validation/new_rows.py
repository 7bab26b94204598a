"""Measuring rows against moments that do not hold them, as a fit to those moments would."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.centring import middle
from gausskit.linalg.scatter import Frame
from gausskit.linalg.spectrum import DenseSpectrum
from gausskit.model.class_moments import ClassMoments
from gausskit.model.covariance import CovarianceFamily, Spectra
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Ellipsoids, Measures
from gausskit.model.levels import LevelPlan, without_lone_levels
from gausskit.model.regularisation import Covariances, regularise
from gausskit.model.screening import Screening, screen_for
from gausskit.types import Floats, Labels


def measure_afresh(
    model: Discriminant, moments: ClassMoments, levels: LevelPlan | None, values: Floats
) -> Measures:
    """Under the model's recipe and these other moments, with the policy for singular data applied anew."""
    try:
        screening, covariances = _screened(model, moments, levels)
    except ValueError:
        return Measures(*no_evidence((len(model.classes), len(values))))
    ellipsoids = screening.ellipsoids(covariances.factor)
    values = without_lone_levels(moments, values)
    found = ellipsoids.measure_once(
        values if values.shape[1] == len(screening.kept) else values[:, screening.kept]
    )
    return among_all_classes(found, moments.classes, model.classes)


def _screened(
    model: Discriminant, moments: ClassMoments, levels: LevelPlan | None
) -> tuple[Screening, Covariances]:
    recipe = model.recipe
    is_plain = levels is None and recipe.pooling == recipe.shrinkage == 0 and not model.notes
    if is_plain and recipe.max_features is None and len(moments.classes) > 1:
        # If every class has full rank so has their sum, which spares factorising that too.
        screening = replace(model.screening, family=CovarianceFamily(moments, recipe.unbiased), pooled=None)
        if not (covariances := regularise(screening, recipe)).notes:
            return screening, covariances
    screening = screen_for(recipe, moments, levels)
    return screening, regularise(screening, recipe)


def no_evidence(shape: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    """The parts of `Measures` that leave only the priors, as when the other rows have no spread."""
    return np.zeros(shape), np.zeros(shape), np.zeros(shape[-1])


def among_all_classes(found: Measures, present: Labels, classes: Labels) -> Measures:
    """A class that the moments lack is infinitely far from every row."""
    if len(present) == len(classes):
        return found
    *leading, _, n_rows = found.distances.shape
    distances, log_dets, _ = no_evidence((*leading, len(classes), n_rows))
    distances += np.inf
    distances[..., classes.searchsorted(present), :] = found.distances
    log_dets[..., classes.searchsorted(present), :] = found.log_dets
    return Measures(distances, log_dets, found.dimensions)


class _Located(NamedTuple):
    inside: Floats
    """Each row less each class's mean, in a frame: (K, rows, side)."""
    beyond: Floats
    """The squared length of what the frame leaves out of that: (K, rows)."""


class NewRows:
    """Rows over the kept columns, to be measured under every shrinkage of many spectra."""

    def __init__(self, screening: Screening, values: Floats) -> None:
        self.means = screening.family.moments.means
        self.values = values
        self.incomplete = np.flatnonzero(np.isnan(values).any(axis=1))
        self.dimensions = np.count_nonzero(~np.isnan(values), axis=1).astype(float)
        self._located: dict[int, _Located] = {}

    def measure(self, spectra: Spectra, shrinkages: Floats, guide: Ellipsoids | None) -> Measures:
        """(shrinkages, K, rows), which are NaN where S_k is singular. The `guide` fills any gaps."""
        spectrum = spectra.spectrum
        assert isinstance(spectrum, DenseSpectrum)
        inside, beyond = self._locate(spectra.frame)
        log_det_changes = np.zeros_like(beyond)
        if guide is not None:
            inside = inside.copy()
            beyond = beyond.copy()
            for k, (z, log_dets) in enumerate(guide.deviations(self.values[self.incomplete])):
                inside[k, self.incomplete], outside = spectra.frame.split(z)
                beyond[k, self.incomplete] = squared_norms(outside)
                log_det_changes[k, self.incomplete] = log_dets - guide.factor.log_det[guide.factor.slot(k)]

        unshrunk = spectrum.values / spectra.family.blended_divisors(spectra.pooling)[:, None]
        variances = unshrunk[:, :, None] * (1 - shrinkages) + shrinkages
        variances[variances == 0] = np.nan
        rotated = inside @ spectrum.rotations
        distances = (np.square(rotated, out=rotated) @ (1 / variances)).transpose(2, 0, 1)
        log_dets = np.log(variances).sum(axis=1).T + spectra.scale_log_dets
        if n_spare := len(spectra.frame.scale) - inside.shape[2]:
            ridges = np.where(shrinkages > 0, shrinkages, np.nan)[:, None]
            distances = distances + beyond / ridges[:, :, None]
            log_dets += n_spare * np.log(ridges)
        return Measures(distances, log_dets[:, :, None] + log_det_changes, self.dimensions)

    def _locate(self, frame: Frame) -> _Located:
        if id(frame) not in self._located:
            centre = middle(self.means)
            rows_inside, rows_outside = frame.split(np.nan_to_num(self.values - centre))
            means_inside, means_outside = frame.split(self.means - centre)
            beyond = np.zeros((len(self.means), len(self.values)))
            if means_outside.size:
                beyond = np.array([squared_norms(rows_outside - point) for point in means_outside])
            self._located[id(frame)] = _Located(rows_inside - means_inside[:, None], beyond)
        return self._located[id(frame)]
