"""Stepwise selection of variables by Wilks' lambda."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy

from gausskit.data.categories import Variables
from gausskit.linalg.blocks import squared_norms
from gausskit.linalg.factor import inverse_cholesky
from gausskit.linalg.rank import independent_columns
from gausskit.messages import name_columns
from gausskit.stats.rao import rao_test
from gausskit.stats.study import Study
from gausskit.stats.table import Table
from gausskit.types import Floats, Indices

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
    variable lowers Wilks' lambda. The default thresholds are those of SPSS. A category enters or leaves
    whole, by Rao's F, and is judged by its p-value against those that the thresholds give a number.
    """
    if not 0 <= remove < enter:
        raise ValueError(
            f"remove must be less than enter and not negative, but they are {remove} and {enter}."
        )
    study = Study.of(X, y, sample_weight)
    moments = study.moments
    variables = Variables.of(moments.columns)
    names = variables.names
    chosen: dict[int, Indices] = {}
    level_of = partial(scipy.special.fdtrc, study.between_df)
    steps = []
    log_lambda = 0.0
    for _ in range(_STEPS_PER_VARIABLE * len(names)):
        log_factors, columns = _Given(study, chosen).partial_lambdas(variables)
        inside = np.zeros(len(names), bool)
        inside[list(chosen)] = True
        sizes = np.ones(len(names))
        sizes[list(columns)] = [max(len(own), 1) for own in columns.values()]
        df = study.within_df - sum(map(len, chosen.values())) + inside * sizes
        test = rao_test(log_factors, sizes, study.between_df, df)
        # Of the numbers outside, only the one with the least L can have the least p-value.
        rivals = [*columns, int(np.where(inside | (sizes > 1), np.inf, log_factors).argmin())]
        p = np.ones(len(names))
        p[rivals] = scipy.special.fdtrc(test.df1[rivals], test.df2[rivals], test.f[rivals])
        p[df < sizes] = 1
        strongest_first = sorted(rivals, key=lambda j: (p[j], log_factors[j]))
        weakest = next((j for j in reversed(strongest_first) if inside[j]), None)
        strongest = next((j for j in strongest_first if not inside[j]), None)
        if weakest is not None and p[weakest] > level_of(df[weakest], remove):
            j = weakest
            del chosen[j]
        elif strongest is not None and p[strongest] <= level_of(df[strongest], enter):
            j = strongest
            chosen[j] = columns.get(j, variables.firsts[j, None])
        else:
            break
        log_lambda += log_factors[j] * (-1 if inside[j] else 1)
        action = "removed" if inside[j] else "entered"
        steps.append((names[j], action, np.exp(log_lambda), test.f[j], test.df1[j], test.df2[j], p[j]))

    notes = list(study.row_notes)
    if len(perfect := np.flatnonzero(~moments.scatter.diagonals.any(axis=0) & (moments.low < moments.high))):
        notes.append(f"Not tried, having no spread within any class: {name_columns(moments.names, perfect)}.")
    return Selection(
        "Stepwise selection",
        {name: [step[i] for step in steps] for i, name in enumerate(_COLUMNS)},
        (*notes, _CAUTION),
        selected=[names[j] for j in chosen],
    )


class _Given:
    """What regression on the `chosen` variables leaves. Only their rows of W are ever formed."""

    def __init__(self, study: Study, chosen: Mapping[int, Indices]) -> None:
        self.scatter = study.moments.scatter
        self.chosen = chosen
        self.columns = [j for own in chosen.values() for j in own.tolist()]
        between = study.moments.between_rows
        links = self.scatter.pooled_rows(self.columns)
        self.whitener = inverse_cholesky(links[:, self.columns])
        self.white_links = self.whitener @ links
        white_between = between[:, self.columns] @ self.whitener.T
        # A whitener of I + B B', without forming it: near a perfect separation, the I would be lost.
        mixing = np.linalg.inv(np.linalg.qr(np.vstack([np.eye(len(between)), white_between.T]), "r")).T
        self.squares = self.scatter.diagonals.sum(axis=0)
        self.gains = mixing @ (between - white_between @ self.white_links)
        self.losses = mixing @ white_between @ self.whitener

    def partial_lambdas(self, variables: Variables) -> tuple[Floats, dict[int, Indices]]:
        """log L for each variable, given the other chosen ones; and the features that each would use."""
        within = self.squares - squared_norms(self.white_links.T)
        ratios = np.zeros(len(within))
        np.divide(squared_norms(self.gains.T), within, out=ratios, where=within > _TOLERANCE * self.squares)
        # For a chosen one, L is the ratio of its entries in (W + B)^-1 and W^-1.
        lost = squared_norms(self.losses.T) / squared_norms(self.whitener.T)
        ratios[self.columns] = lost / np.maximum(1 - lost, np.finfo(float).eps)
        log_factors = -np.log1p(ratios[variables.firsts])
        columns = dict(self.chosen)
        for j, positions in variables.categories.items():
            if j in self.chosen:
                log_factors[j] = self._of_chosen(columns[j])
            else:
                log_factors[j], columns[j] = self._of_category(positions)
        return log_factors, columns

    def _of_chosen(self, columns: Indices) -> float:
        """For a category, L is the ratio of the determinants of its blocks."""
        own = np.isin(self.columns, columns)
        inverse = self.whitener[:, own]
        lost = np.linalg.svd(inverse_cholesky(inverse.T @ inverse) @ self.losses[:, own].T, compute_uv=False)
        return float(np.log(np.maximum(1 - lost**2, np.finfo(float).eps)).sum())

    def _of_category(self, positions: Indices) -> tuple[float, Indices]:
        white = self.white_links[:, positions]
        within = self.scatter.pooled_rows(positions)[:, positions] - white.T @ white
        free, directions = independent_columns(within, _TOLERANCE * self.squares[positions])
        gains = self.gains[:, positions] @ directions[free].T
        return -float(np.linalg.slogdet(np.eye(len(gains)) + gains @ gains.T)[1]), positions[free]
