"""Choosing a recipe by leave-one-out.

Every setting on a grid is scored on held-out rows, at its own best temperature and offsets. The bare
minimum of such noisy losses overfits, so the choice is the centre of the settings that are near-best.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gausskit.core.model import Model
from gausskit.core.recipe import Recipe, Target
from gausskit.core.scatter import Form
from gausskit.core.types import Floats, Mask
from gausskit.methods.calibration import Calibration
from gausskit.methods.search import HEAVINESS, SHRINKAGES, TARGETS, Search, rounded, tails_of

TUNED = ("pooling", "shrinkage", "target", "tails", "temperature", "offsets")

_NEAR = 0.6
"""A setting's weight falls by a factor of e with each such step in its total loss."""
_COLUMNS = ("target", "pooling", "shrinkage", "tails", "temperature", "error", "log_loss", "brier", "weight")


@dataclass(frozen=True)
class Tuning:
    """What a search found, beside the recipe itself."""

    error: float
    """The expected error rate on new rows: `held_out_error` plus the optimism of having chosen."""
    held_out_error: float
    standard_error: float
    n_rows: int
    search: Floats
    """A row for each setting, with the entries named in `columns`."""
    calibration: Floats

    def columns(self) -> dict[str, Any]:
        """The search by column. Gaussian tails are infinite, and a singular setting's losses NaN."""
        table: dict[str, Any] = dict(zip(_COLUMNS, self.search.T.copy()))
        return table | {"target": np.array(TARGETS)[table["target"].astype(int)]}


def in_words(recipe: Recipe) -> str:
    """The settings that tuning chose."""
    kind = {1.0: "as in LDA", 0.0: "as in QDA"}.get(recipe.pooling, "between LDA and QDA")
    return ", ".join(
        [
            f"pooling {recipe.pooling:g} ({kind})",
            f"shrinkage {recipe.shrinkage:g} ({recipe.target} target)",
            "Gaussian tails" if recipe.tails is None else f"Student-t tails ({recipe.tails:g} df)",
            f"temperature {recipe.temperature:g}",
            *["class offsets"] * bool(recipe.offsets),
        ]
    )


def sample_capacity(n_features: int) -> int:
    """How many rows a pass keeps for the search."""
    return min(4000, max(200, 2**22 // n_features))


def affordable_form(n_classes: int, size: int) -> Form:
    """Keep each class's scatter, of side `size`, unless together they would pass 64 MB."""
    return "classes" if n_classes * size**2 <= 2**23 else "pooled"


def pilot_recipe(form: Form) -> Recipe:
    """The model under which EM fills missing cells before the search."""
    return Recipe(pooling=0.2 if form == "classes" else 1.0)


class _Setting(NamedTuple):
    target: Target
    share: float
    shrinkage: float
    heaviness: float


def tune(search: Search, base: Recipe, final: bool) -> tuple[Recipe, Tuning]:
    """The best recipe of a search. The priors and costs of `base` are kept, but do not sway it."""
    moments, shares, weights = search.moments, search.shares, search.trial.weights
    grid = search.run()
    losses = _loss(grid)
    totals = np.nan_to_num(losses @ weights, nan=np.inf).reshape(
        len(TARGETS), len(shares), len(SHRINKAGES), -1
    )
    if _sharing_is_as_good(totals, losses, weights):
        totals[:, :-1] = np.inf
    surprise = totals / _NEAR + _prior_surprise(moments.sizes.sum(), len(search.space.kept))[:, None]
    nearness = np.exp(surprise.min() - surprise)
    nearness /= nearness.sum()

    # Between two separate groups of good settings there may be a bad one; then take the best itself.
    for mass in (nearness, nearness == nearness.max()):
        setting = _centre(mass, shares)
        measures = search.measure(
            search.spectra(setting.target, setting.share), np.array([setting.shrinkage])
        )
        scores = search.log_likelihoods(measures, np.array([setting.heaviness]))
        shifted = search.trial.calibrate(scores, steps=20, shifted=True)
        if (_loss(shifted) @ weights)[0] < totals.flat[nearness.argmax()] + 5 * _NEAR:
            break
    # Offsets have to pay for their parameters, by Akaike's criterion.
    plain = search.trial.calibrate(scores, steps=12, shifted=False)
    use_offsets = ((plain.log_loss - shifted.log_loss) @ weights)[0] > len(moments.classes) - 1
    recipe = replace(
        base,
        pooling=float(search.pooling(setting.share)[0]),
        shrinkage=setting.shrinkage,
        target=setting.target,
        tails=tails_of(setting.heaviness),
        temperature=rounded(1 / (shifted if use_offsets else plain).sharpness[0]),
        offsets=dict(zip(moments.classes.tolist(), shifted.offsets[0].round(3).tolist()))
        if use_offsets
        else None,
    )

    model = Model.build(moments, recipe, final, search.space)
    error, n_rows = search.error_rate(model, scores[0]), weights.sum()
    expected = float(np.clip(error + _optimism(nearness.ravel(), losses, grid.wrong, weights), error, 1))
    smoothed = (expected * n_rows + 0.5) / (n_rows + 1)
    margin = float(np.sqrt(smoothed * (1 - smoothed) / n_rows))
    table = _table(search, grid, nearness.ravel())
    return recipe, Tuning(expected, error, margin, len(weights), table, search.knots(model, measures))


def _loss(found: Calibration) -> Floats:
    """The Brier score tracks errors and the log-loss tracks confidence, so each has half the say."""
    return found.brier / 2 + found.log_loss / 4


def _prior_surprise(n_rows: float, n_columns: int) -> Floats:
    """-log prior of each shrinkage. It leans to d / (d + N), which matters only when rows are few."""
    expected = n_columns / (n_columns + n_rows)
    return 40 * expected * (SHRINKAGES - expected) ** 2


def _sharing_is_as_good(totals: Floats, losses: Floats, weights: Floats) -> bool:
    """Whether a shared covariance, which predicts far faster, is within a standard error of the best."""
    shared = np.full_like(totals, np.inf)
    shared[:, -1] = totals[:, -1]
    excess = losses[shared.argmin()] - losses[totals.argmin()]
    gain = excess @ weights
    return bool(gain <= 1e-3 + np.sqrt((excess - gain / weights.sum()) ** 2 @ weights))


def _centre(mass: Any, shares: Floats) -> _Setting:
    """The mean position on the grid, within the target that has more of the mass."""
    by_target = mass.sum(axis=(1, 2, 3))
    target = int(by_target[1] > by_target[0] * 1.001)
    mass = mass[target] / by_target[target]
    share, shrinkage, heaviness = (
        np.interp((mass * positions).sum().round(1), np.arange(len(values)), values)
        for positions, values in zip(np.indices(mass.shape), (shares, SHRINKAGES, HEAVINESS))
    )
    return _Setting(TARGETS[target], float(share), rounded(shrinkage), float(heaviness))


def _optimism(nearness: Floats, losses: Floats, wrong: Mask, weights: Floats) -> float:
    """How much the error rises when each row has no say in the weights of the settings that judge it."""
    near = nearness > 1e-9
    nearness, wrong = nearness[near], wrong[near]
    without = nearness[:, None] * np.exp((losses[near] * np.minimum(weights, 1) / _NEAR).astype(float))
    return float(
        ((without * wrong).sum(axis=0) / without.sum(axis=0) - nearness @ wrong) @ weights / weights.sum()
    )


def _table(search: Search, grid: Calibration, nearness: Floats) -> Floats:
    poolings = [search.pooling(share)[0] for share in search.shares]
    tails = [tails_of(value) or np.inf for value in HEAVINESS]
    settings = np.array(list(product(range(len(TARGETS)), poolings, SHRINKAGES, tails)))
    weights = search.trial.weights / search.trial.weights.sum()
    means = np.array([grid.wrong @ weights, grid.log_loss @ weights, grid.brier @ weights])
    means[:, np.isnan(means[1])] = np.nan
    return np.column_stack([settings, 1 / grid.sharpness, means.T, nearness])
