"""Stepwise selection of variables by Wilks' lambda."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.factor import inverse_cholesky
from gausskit.messages import name_columns
from gausskit.stats.study import Study
from gausskit.stats.table import Table
from gausskit.types import Floats

_TOLERANCE = 1e-3
"""A variable cannot enter if the chosen ones leave less than this share of its within-class variance."""

_STEPS_PER_VARIABLE = 2
"""Enough for each to enter and leave, and a bound on cycles."""

_COLUMNS = ("variable", "step", "Wilks", "F", "df1", "df2", "p")
_CAUTION = "The p-values ignore the search, and an error rate measured on the same rows will be too low."


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Selection(Table):
    """The steps taken, and the variables `selected` at the end, in order of entry."""

    selected: list[Any]


def stepwise(
    X: Any, y: Any = None, sample_weight: Any = None, *, enter: float = 3.84, remove: float = 2.71
) -> Selection:
    """Add the variable with the largest partial F while that reaches `enter`; drop any under `remove`.

    Given m other variables, F = (1 / L - 1) (N - K - m) / (K - 1), where L is the factor by which the
    variable lowers Wilks' lambda. The default thresholds are those of SPSS.
    """
    if not 0 <= remove < enter:
        raise ValueError(
            f"remove must be less than enter and not negative, but they are {remove} and {enter}."
        )
    study = Study.of(X, y, sample_weight)
    moments = study.moments
    chosen: list[int] = []
    steps = []
    log_lambda = 0.0
    for _ in range(_STEPS_PER_VARIABLE * moments.n_features):
        ratios = _partial_ratios(study, chosen)
        inside = np.isin(np.arange(moments.n_features), chosen)
        df2 = study.within_df - len(chosen) + inside
        f = ratios * df2 / study.between_df
        weakest = int(np.where(inside, f, np.inf).argmin())
        strongest = int(np.where(inside, -np.inf, f).argmax())
        if inside[weakest] and f[weakest] < remove:
            j = weakest
            chosen.remove(j)
        elif not inside[strongest] and f[strongest] >= enter and df2[strongest] >= 1:
            j = strongest
            chosen.append(j)
        else:
            break
        log_lambda += np.log1p(ratios[j]) * (1 if inside[j] else -1)
        action = "removed" if inside[j] else "entered"
        p = scipy.special.fdtrc(study.between_df, df2[j], f[j])
        steps.append((moments.columns[j], action, np.exp(log_lambda), f[j], study.between_df, df2[j], p))

    notes = list(study.row_notes)
    if len(perfect := np.flatnonzero(~moments.scatter.diagonals.any(axis=0) & (moments.low < moments.high))):
        notes.append(f"Not tried, having no spread within any class: {name_columns(moments.names, perfect)}.")
    return Selection(
        "Stepwise selection",
        {name: [step[i] for step in steps] for i, name in enumerate(_COLUMNS)},
        (*notes, _CAUTION),
        selected=[moments.columns[j] for j in chosen],
    )


def _partial_ratios(study: Study, chosen: list[int]) -> Floats:
    """1 / L - 1 for each variable, given the other chosen ones. Only their rows of W are ever formed."""
    scatter = study.moments.scatter
    between = study.between_rows
    squares = scatter.diagonals.sum(axis=0)
    links = scatter.pooled_rows(chosen)
    whitener = inverse_cholesky(links[:, chosen])
    white_links = whitener @ links
    white_between = between[:, chosen] @ whitener.T

    # What regression on the chosen variables leaves of each column, within and between the classes.
    within = squares - squared_norms(white_links.T)
    left = between - white_between @ white_links
    mixing = inverse_cholesky(np.eye(len(between)) + white_between @ white_between.T)
    ratios = np.zeros(len(squares))
    np.divide(squared_norms((mixing @ left).T), within, out=ratios, where=within > _TOLERANCE * squares)

    # For a chosen variable, L is the ratio of the diagonals of (W + B)^-1 and W^-1.
    lost = squared_norms((mixing @ white_between @ whitener).T) / squared_norms(whitener.T)
    ratios[chosen] = lost / np.maximum(1 - lost, np.finfo(float).eps)
    return ratios
