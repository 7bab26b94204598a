"""Coefficients and correlations along the axis that the columns sample, such as wavelength."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.model.canonical import variate_names
from gausskit.model.fitted import Fitted
from gausskit.model.parameters import pad
from gausskit.plot import style
from gausskit.plot.marks import fitted_of
from gausskit.types import Floats

_NUMBER = re.compile(r"((?:^-)?\d+(?:[.,]\d+)?)")

_LONGEST_NAME = 13
"""So that two fit in the title of the axis."""

_MOST_BY_DEFAULT = 3
"""More curves would hide each other."""


def coefficients(model: Any, variates: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """The standardised coefficients of some canonical variates, by default up to three, along the columns.

    It suits spectra. If the columns' names hold numbers that rise or fall, such as wavelengths, those make
    the axis. A column that the model does not use is at 0.
    """
    fitted = fitted_of(model)
    return _draw(fitted, fitted.canonical.standardised, "standardised coefficient", variates, ax)


def structure(model: Any, variates: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """The same for each column's within-class correlation with the variates, which is far smoother."""
    fitted = fitted_of(model)
    return _draw(fitted, fitted.canonical.loadings, "correlation within classes", variates, ax)


def _draw(
    fitted: Fitted, by_column: Floats, quantity: str, variates: Sequence[int] | None, ax: Axes | None
) -> Axes:
    values = pad(fitted.model, by_column.T)
    chosen = range(len(values))[:_MOST_BY_DEFAULT] if variates is None else variates
    if not all(0 <= axis < len(values) for axis in chosen):
        raise ValueError(f"variates must be numbers from 0 to {len(values) - 1}, not {variates}.")
    places, title = _axis(fitted.moments.columns)
    names = variate_names(len(values))

    ax = style.canvas(ax)
    ax.axhline(0, color=style.INK, linewidth=0.6)
    lines = []
    for axis in chosen:
        depth = 2 - axis / len(values)  # the first on top
        (line,) = ax.plot(places, values[axis], color=style.colour(axis), linewidth=1, zorder=depth)
        lines.append((line, names[axis]))
    style.legend(ax, lines)
    style.name_axes(ax, title, quantity)
    return ax


def _axis(columns: Sequence[Any]) -> tuple[Floats, str]:
    """Where each column lies, and a title that shows where that came from."""
    pieces = [_NUMBER.split(str(name), maxsplit=1) for name in columns]
    if all(len(each) > 1 for each in pieces):
        numbers = np.array([float(number.replace(",", ".")) for _, number, _ in pieces])
        if abs(np.sign(np.diff(numbers)).sum()) == len(numbers) - 1:
            first, last = (style.shown(columns[j], _LONGEST_NAME) for j in (0, -1))
            return numbers, f"column ({first} to {last})"
    return np.arange(1.0, len(columns) + 1), "column, in order"
