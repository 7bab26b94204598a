"""Stepwise selection of variables by Wilks' lambda."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from gausskit.core.blocks import squared_norms
from gausskit.core.factor import inverse_cholesky
from gausskit.core.messages import name_columns
from gausskit.core.types import Floats
from gausskit.stats.study import Study
from gausskit.stats.table import Table

_TOLERANCE = 1e-3
"""A variable cannot enter if the chosen ones leave less than this share of its within-class variance."""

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
    chosen: list[int] = []
    steps, log_lambda = [], 0.0
    for _ in range(2 * study.moments.n_features):
        ratios, inside = _partial_ratios(study, chosen), np.isin(np.arange(study.moments.n_features), chosen)
        df2 = study.within_df - len(chosen) + inside
        f = ratios * df2 / study.between_df
        j = int(np.where(inside, f, np.inf).argmin())
        if inside[j] and f[j] < remove:
            chosen.remove(j)
        elif f[j := int(np.where(inside, -np.inf, f).argmax())] >= enter and not inside[j] and df2[j] >= 1:
            chosen.append(j)
        else:
            break
        log_lambda += np.log1p(ratios[j]) * (1 if inside[j] else -1)
        action, test = "removed" if inside[j] else "entered", (study.between_df, df2[j], f[j])
        steps.append(
            (
                study.moments.columns[j],
                action,
                np.exp(log_lambda),
                f[j],
                *test[:2],
                scipy.special.fdtrc(*test),
            )
        )

    names = ("variable", "step", "Wilks", "F", "df1", "df2", "p")
    moments = study.moments
    perfect = np.flatnonzero(~moments.scatter.diagonals.any(axis=0) & (moments.low < moments.high))
    leak = f"Not tried, having no spread within any class: {name_columns(moments.names, perfect)}."
    return Selection(
        "Stepwise selection",
        {name: [step[i] for step in steps] for i, name in enumerate(names)},
        (*study.row_notes, *[leak] * bool(len(perfect)), _CAUTION),
        selected=[moments.columns[j] for j in chosen],
    )


def _partial_ratios(study: Study, chosen: list[int]) -> Floats:
    """1 / L - 1 for each variable, given the other chosen ones. Only their rows of W are ever formed."""
    scatter, between = study.moments.scatter, study.between_rows
    spreads = scatter.diagonals.sum(axis=0)
    links = scatter.values[:, chosen].T @ scatter.values if scatter.wide else scatter.pooled[chosen]
    whitener = inverse_cholesky(links[:, chosen])
    white_links, white_between = whitener @ links, between[:, chosen] @ whitener.T

    # What regression on the chosen variables leaves of each column, within and between the classes.
    within, left = spreads - squared_norms(white_links.T), between - white_between @ white_links
    mixing = inverse_cholesky(np.eye(len(between)) + white_between @ white_between.T)
    ratios = np.zeros(len(spreads))
    np.divide(squared_norms((mixing @ left).T), within, out=ratios, where=within > _TOLERANCE * spreads)

    # For a chosen variable, L is the ratio of the diagonals of (W + B)^-1 and W^-1.
    lost = squared_norms((mixing @ white_between @ whitener).T) / squared_norms(whitener.T)
    ratios[chosen] = lost / np.maximum(1 - lost, np.finfo(float).eps)
    return ratios
