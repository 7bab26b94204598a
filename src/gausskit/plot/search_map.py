"""The map of the settings that tuning tried."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from gausskit.plot import style
from gausskit.plot.marks import fitted_of
from gausskit.types import Floats

_COLOUR_POWER = 0.4
"""Under 1, so that most of the colours go to the losses near the best."""

_MOST_LEVEL_LABELS = 11
"""Shrinkages. More, as spectra have, would run into each other."""


def tuning(model: Any, ax: Axes | None = None) -> Axes:
    """An `AutoGDA`'s held-out log-loss over pooling and shrinkage, with its choice marked.

    Each cell has its best tails and temperature, at the chosen target. Blank cells are singular.
    """
    fitted = fitted_of(model)
    if fitted.search is None:
        raise ValueError("This model was not tuned. Give a fitted AutoGDA.")
    recipe = fitted.recipe
    search = fitted.search.columns()
    poolings = np.unique(search["pooling"])
    shrinkages = np.unique(search["shrinkage"])
    losses: Floats = search["log_loss"][search["target"] == recipe.target]
    losses = np.fmin.reduce(losses.reshape(len(poolings), len(shrinkages), -1), axis=-1)

    ax = style.canvas(ax)
    across = np.arange(len(shrinkages))
    up = np.arange(len(poolings))
    edges = (np.arange(len(axis) + 1) - 0.5 for axis in (across, up))
    cells = ax.pcolormesh(*edges, losses, cmap="viridis_r", norm=PowerNorm(_COLOUR_POWER))
    ax.figure.colorbar(cells, ax=ax, label="held-out log-loss")
    x = np.interp(float(recipe.shrinkage), shrinkages, across)
    y = np.interp(recipe.pooling, poolings, up)
    ax.scatter(x, y, marker="*", s=220, color="white", edgecolors=style.INK)
    rotation = 90 * (len(shrinkages) > _MOST_LEVEL_LABELS)
    ax.set_xticks(across, [f"{value:g}" for value in shrinkages], fontsize="small", rotation=rotation)
    ax.set_yticks(up, [f"{value:g}" for value in poolings], fontsize="small")
    ax.set(xlabel=f"shrinkage (towards the {recipe.target} target)", ylabel="pooling (0 is QDA, 1 is LDA)")
    return ax
