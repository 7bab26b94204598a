"""Choosing a recipe from a search.

Every setting on a grid is scored on held-out rows, at its own best temperature and offsets. The bare
minimum of such noisy losses overfits, so the choice is the centre of the settings that are near-best.
"""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gausskit.model.blend import own_rule
from gausskit.model.calibration import Calibration
from gausskit.model.decision import Evidence
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.estimate import ErrorEstimate
from gausskit.model.fitted import SearchRecord
from gausskit.model.recipe import TARGETS, Recipe
from gausskit.types import Floats, Mask
from gausskit.validation.grid import Setting, rounded, tails_of
from gausskit.validation.intervals import standard_error
from gausskit.validation.jury import Jury
from gausskit.validation.search import Search
from gausskit.validation.temperature import Tempered

_NEAR = 0.6
"""A setting's weight falls by a factor of e with each such step in its total loss."""

_WORST_CENTRE = 5 * _NEAR
"""A centre that loses this much more than the best setting would have had under 1% of its weight."""

_SHRINKAGE_PRIOR_PRECISION = 40
"""Times d / (d + N), so the prior on shrinkage matters only when rows are few."""

_NO_GAIN = 1e-3
"""A difference in total loss that is rounding, as when every setting gets every row right."""

_RANGE_TARGET_MARGIN = 1.001
"""The two targets tie when there is no shrinkage, and rounding must not break the tie."""

_NO_SAY = 1e-9
"""Settings with less weight are left out of the estimate of optimism, which they would not change."""

_LDA = Setting("variance", share=1, shrinkage=0, heaviness=0)


class Choice(NamedTuple):
    model: Discriminant
    """Of the moments that were searched."""
    estimate: ErrorEstimate
    record: SearchRecord
    calibration: Calibration | None
    evidence: Evidence
    """On the held-out rows, before any temperature."""
    losses: Floats
    """Of those rows."""


class _Scored(NamedTuple):
    """One setting on the held-out rows."""

    setting: Setting
    measures: Measures
    log_likelihoods: Floats
    shifted: Tempered


def choose(search: Search, base: Recipe, final: bool) -> Choice:
    """The best recipe of a search. The priors and costs of `base` are kept, but do not sway it."""
    weights = search.trial.weights
    grid = search.run()
    losses = grid.loss
    totals = np.nan_to_num(losses @ weights, nan=np.inf)
    totals = totals.reshape(len(TARGETS), len(search.shares), len(search.shrinkages), len(search.heaviness))
    if _sharing_is_as_good(totals, losses, search.jury):
        totals[:, :-1] = np.inf
    nearness = nearness_of(totals, _prior_surprise(search)[:, None])

    chosen = _score(search, _centre(nearness, search))
    # Between two separate groups of good settings there may be a bad one; then take the best itself.
    if not (chosen.shifted.loss @ weights)[0] < totals.flat[nearness.argmax()] + _WORST_CENTRE:
        chosen = _score(search, _centre(nearness == nearness.max(), search))

    recipe = _recipe(search, chosen, base)
    model = Discriminant.build(search.moments, recipe, final, screening=search.screening)
    evidence = Evidence(chosen.log_likelihoods[0], search.trial.seen)
    optimism = optimism_of(nearness.ravel(), losses, grid.wrong, search.jury)
    estimate = search.jury.estimate(model, model.rule.posteriors(evidence.copy()).T, optimism)
    return Choice(
        model,
        replace(estimate, lda_error=_lda_error(search, model)),
        _record(search, grid, nearness.ravel()),
        search.calibration(model, chosen.measures),
        evidence,
        search.trial.losses(own_rule(model).posteriors(evidence.copy())),
    )


def nearness_of(totals: Floats, prior_surprise: Floats | float = 0) -> Floats:
    """The weight of each setting, from its total loss."""
    surprise = totals / _NEAR + prior_surprise
    nearness = np.exp(surprise.min() - surprise)
    return nearness / nearness.sum()


def _lda_error(search: Search, model: Discriminant) -> float | None:
    """On the same cases, under the same priors and costs. None if the rows are too few for it."""
    log_likelihoods = search.measure(_LDA).log_densities(None)[0]
    if np.isnan(log_likelihoods).all():
        return None
    evidence = Evidence(np.nan_to_num(log_likelihoods))
    return search.jury.error(model.rule, model.rule.untempered().posteriors(evidence).T)


def _prior_surprise(search: Search) -> Floats:
    """-log prior of each shrinkage, which leans to d / (d + N)."""
    n_columns = len(search.screening.kept)
    expected = n_columns / (n_columns + search.jury.n_independent)
    return _SHRINKAGE_PRIOR_PRECISION * expected * (search.shrinkages - expected) ** 2


def _sharing_is_as_good(totals: Floats, losses: Floats, jury: Jury) -> bool:
    """Whether a shared covariance, which predicts far faster, is within a standard error of the best."""
    shared = np.full_like(totals, np.inf)
    shared[:, -1] = totals[:, -1]
    excess = losses[shared.argmin()] - losses[totals.argmin()]
    weights = jury.weights
    by_chance = weights.sum() * standard_error(excess, weights, jury.cases)
    return bool(excess @ weights <= _NO_GAIN + by_chance)


def _centre(mass: Any, search: Search) -> Setting:
    """The mean position on the grid, within the target that has more of the mass."""
    by_target = mass.reshape(len(TARGETS), -1).sum(axis=1)
    target = int(by_target[1] > by_target[0] * _RANGE_TARGET_MARGIN)
    mass = mass[target] / by_target[target]
    axes = search.shares, search.shrinkages, search.heaviness
    share, shrinkage, heaviness = (
        np.interp((mass * positions).sum().round(1), np.arange(len(values)), values)
        for positions, values in zip(np.indices(mass.shape), axes, strict=True)
    )
    return Setting(TARGETS[target], float(share), rounded(shrinkage), float(heaviness))


def _score(search: Search, setting: Setting) -> _Scored:
    measures = search.measure(setting)
    log_likelihoods = search.log_likelihoods(measures, np.array([setting.heaviness]))
    shifted = search.trial.fully_shifted(log_likelihoods)
    return _Scored(setting, measures, log_likelihoods, shifted)


def _recipe(search: Search, chosen: _Scored, base: Recipe) -> Recipe:
    classes = search.moments.classes
    tempered = search.trial.simplest(chosen.log_likelihoods, chosen.shifted)
    offsets = dict(zip(classes.tolist(), tempered.offsets[0].tolist(), strict=True))
    return replace(
        base,
        pooling=float(search.pooling(chosen.setting.share)[0]),
        shrinkage=chosen.setting.shrinkage,
        target=chosen.setting.target,
        tails=tails_of(chosen.setting.heaviness),
        temperature=rounded(1 / tempered.sharpness[0]),
        offsets=offsets if tempered.offsets.any() else None,
        predictive=search.scope.predictive,
        max_features=search.scope.max_features,
    )


def optimism_of(nearness: Floats, losses: Floats, wrong: Mask, jury: Jury) -> float:
    """How much the error rises when each case has no say in the weights of the settings that judge it."""
    near = nearness > _NO_SAY
    nearness = nearness[near]
    cases = jury.cases
    mistakes = cases.totals(wrong[near] * jury.weights)
    own_say = cases.totals(losses[near] * cases.removed(jury.weights)) / _NEAR
    without = nearness[:, None] * np.exp(own_say - own_say.max(axis=0))
    rise = (without * mistakes).sum(axis=0) / without.sum(axis=0) - nearness @ mistakes
    return float(rise.sum() / jury.weights.sum())


def _record(search: Search, grid: Tempered, nearness: Floats) -> SearchRecord:
    poolings = [search.pooling(share)[0] for share in search.shares]
    tails = [tails_of(value) or np.inf for value in search.heaviness]
    settings = np.array(list(product(range(len(TARGETS)), poolings, search.shrinkages, tails)))
    weights = search.trial.weights / search.trial.weights.sum()
    log_losses = grid.log_loss @ weights
    means = np.array([grid.wrong @ weights, log_losses, grid.brier @ weights])
    means[:, np.isnan(log_losses)] = np.nan
    return SearchRecord(np.column_stack([settings, 1 / grid.sharpness, means.T, nearness]))
