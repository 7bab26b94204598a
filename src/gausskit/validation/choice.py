"""Choosing a recipe from a search.

Every setting on a grid is scored on held-out rows, at its own best temperature and offsets. The bare
minimum of such noisy losses overfits, so the choice is the centre of the settings that are near-best.
"""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gausskit.model.calibration import Calibration
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.fitted import ErrorEstimate, SearchRecord
from gausskit.model.recipe import TARGETS, Recipe
from gausskit.types import Floats, Mask
from gausskit.validation.grid import HEAVINESS, SHRINKAGES, Setting, rounded, tails_of
from gausskit.validation.search import Search
from gausskit.validation.temperature import Tempered

_NEAR = 0.6
"""A setting's weight falls by a factor of e with each such step in its total loss."""

_WORST_CENTRE = 5 * _NEAR
"""A centre that loses this much more than the best setting would have had under 1% of its weight."""

_BRIER_WEIGHT = 1 / 2
_LOG_LOSS_WEIGHT = 1 / 4
"""The Brier score tracks errors and the log-loss, about twice its size, confidence: each has half the say."""

_SHRINKAGE_PRIOR_PRECISION = 40
"""Times d / (d + N), so the prior on shrinkage matters only when rows are few."""

_NO_GAIN = 1e-3
"""A difference in total loss that is rounding, as when every setting gets every row right."""

_RANGE_TARGET_MARGIN = 1.001
"""The two targets tie when there is no shrinkage, and rounding must not break the tie."""

_NO_SAY = 1e-9
"""Settings with less weight are left out of the estimate of optimism, which they would not change."""

_SHIFTED_STEPS = 20
_PLAIN_STEPS = 12
"""Newton steps for the chosen setting. With offsets it takes more, as they move one at a time."""

_OFFSET_DECIMALS = 3
"""A thousandth of a unit of log-odds changes nothing, and the value can be read and typed."""

_PSEUDO_ERRORS = 0.5
"""Jeffreys's prior, which gives an error of 0 a standard error above 0."""


class Choice(NamedTuple):
    recipe: Recipe
    estimate: ErrorEstimate
    record: SearchRecord
    calibration: Calibration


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
    losses = _loss(grid)
    totals = np.nan_to_num(losses @ weights, nan=np.inf)
    totals = totals.reshape(len(TARGETS), len(search.shares), len(SHRINKAGES), len(HEAVINESS))
    if _sharing_is_as_good(totals, losses, weights):
        totals[:, :-1] = np.inf
    surprise = totals / _NEAR + _prior_surprise(search)[:, None]
    nearness = np.exp(surprise.min() - surprise)
    nearness /= nearness.sum()

    chosen = _score(search, _centre(nearness, search.shares))
    # Between two separate groups of good settings there may be a bad one; then take the best itself.
    if not (_loss(chosen.shifted) @ weights)[0] < totals.flat[nearness.argmax()] + _WORST_CENTRE:
        chosen = _score(search, _centre(nearness == nearness.max(), search.shares))

    recipe = _recipe(search, chosen, base)
    model = Discriminant.build(search.moments, recipe, final, screening=search.screening)
    error = search.error_rate(model.rule, chosen.log_likelihoods[0])
    optimism = _optimism(nearness.ravel(), losses, grid.wrong, weights)
    return Choice(
        recipe,
        _estimate(error, optimism, weights),
        _record(search, grid, nearness.ravel()),
        search.calibration(model, chosen.measures),
    )


def _loss(found: Tempered) -> Floats:
    return _BRIER_WEIGHT * found.brier + _LOG_LOSS_WEIGHT * found.log_loss


def _prior_surprise(search: Search) -> Floats:
    """-log prior of each shrinkage, which leans to d / (d + N)."""
    n_columns = len(search.screening.kept)
    expected = n_columns / (n_columns + search.moments.sizes.sum())
    return _SHRINKAGE_PRIOR_PRECISION * expected * (SHRINKAGES - expected) ** 2


def _sharing_is_as_good(totals: Floats, losses: Floats, weights: Floats) -> bool:
    """Whether a shared covariance, which predicts far faster, is within a standard error of the best."""
    shared = np.full_like(totals, np.inf)
    shared[:, -1] = totals[:, -1]
    excess = losses[shared.argmin()] - losses[totals.argmin()]
    gain = excess @ weights
    standard_error = np.sqrt((excess - gain / weights.sum()) ** 2 @ weights)
    return bool(gain <= _NO_GAIN + standard_error)


def _centre(mass: Any, shares: Floats) -> Setting:
    """The mean position on the grid, within the target that has more of the mass."""
    by_target = mass.reshape(len(TARGETS), -1).sum(axis=1)
    target = int(by_target[1] > by_target[0] * _RANGE_TARGET_MARGIN)
    mass = mass[target] / by_target[target]
    share, shrinkage, heaviness = (
        np.interp((mass * positions).sum().round(1), np.arange(len(values)), values)
        for positions, values in zip(np.indices(mass.shape), (shares, SHRINKAGES, HEAVINESS), strict=True)
    )
    return Setting(TARGETS[target], float(share), rounded(shrinkage), float(heaviness))


def _score(search: Search, setting: Setting) -> _Scored:
    measures = search.measure(search.spectra(setting.target, setting.share), np.array([setting.shrinkage]))
    log_likelihoods = search.log_likelihoods(measures, np.array([setting.heaviness]))
    shifted = search.trial.temper(log_likelihoods, _SHIFTED_STEPS, shifted=True)
    return _Scored(setting, measures, log_likelihoods, shifted)


def _recipe(search: Search, chosen: _Scored, base: Recipe) -> Recipe:
    classes = search.moments.classes
    tempered = search.trial.temper(chosen.log_likelihoods, _PLAIN_STEPS, shifted=False)
    offsets = None
    # Offsets have to pay for their parameters, by Akaike's criterion.
    if ((tempered.log_loss - chosen.shifted.log_loss) @ search.trial.weights)[0] > len(classes) - 1:
        tempered = chosen.shifted
        offsets = dict(
            zip(classes.tolist(), tempered.offsets[0].round(_OFFSET_DECIMALS).tolist(), strict=True)
        )
    return replace(
        base,
        pooling=float(search.pooling(chosen.setting.share)[0]),
        shrinkage=chosen.setting.shrinkage,
        target=chosen.setting.target,
        tails=tails_of(chosen.setting.heaviness),
        temperature=rounded(1 / tempered.sharpness[0]),
        offsets=offsets,
    )


def _optimism(nearness: Floats, losses: Floats, wrong: Mask, weights: Floats) -> float:
    """How much the error rises when each row has no say in the weights of the settings that judge it."""
    near = nearness > _NO_SAY
    nearness = nearness[near]
    wrong = wrong[near]
    without = nearness[:, None] * np.exp((losses[near] * np.minimum(weights, 1) / _NEAR).astype(float))
    rise = (without * wrong).sum(axis=0) / without.sum(axis=0) - nearness @ wrong
    return float(rise @ weights / weights.sum())


def _estimate(held_out_error: float, optimism: float, weights: Floats) -> ErrorEstimate:
    error = float(np.clip(held_out_error + optimism, held_out_error, 1))
    n_rows = weights.sum()
    smoothed = (error * n_rows + _PSEUDO_ERRORS) / (n_rows + 2 * _PSEUDO_ERRORS)
    standard_error = float(np.sqrt(smoothed * (1 - smoothed) / n_rows))
    return ErrorEstimate(error, held_out_error, standard_error, len(weights))


def _record(search: Search, grid: Tempered, nearness: Floats) -> SearchRecord:
    poolings = [search.pooling(share)[0] for share in search.shares]
    tails = [tails_of(value) or np.inf for value in HEAVINESS]
    settings = np.array(list(product(range(len(TARGETS)), poolings, SHRINKAGES, tails)))
    weights = search.trial.weights / search.trial.weights.sum()
    log_losses = grid.log_loss @ weights
    means = np.array([grid.wrong @ weights, log_losses, grid.brier @ weights])
    means[:, np.isnan(log_losses)] = np.nan
    return SearchRecord(np.column_stack([settings, 1 / grid.sharpness, means.T, nearness]))
