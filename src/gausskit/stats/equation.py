"""A linear model as tables from which a reader can classify a new specimen by hand."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gausskit.data.categories import is_indicator
from gausskit.linalg.blocks import squared_norms
from gausskit.messages import printable
from gausskit.model.canonical import by_variate
from gausskit.model.fitted import Fitted
from gausskit.model.parameters import kept_names
from gausskit.stats.table import Styled, Table
from gausskit.types import Floats

_CONSTANT = "(constant)"

_DIGITS = 5
"""Significant ones, where the variables lie near zero. They give a score to about three decimals."""

_MOST_DIGITS = 16
"""All that a float has."""

_NEAR_COPY_INFLATION = 50
"""Of a coefficient's variance. Two columns reach it at a correlation of 0.99."""


@dataclass(frozen=True)
class Equation:
    """Of a model whose classes share one covariance."""

    fitted: Fitted

    @property
    def raw_coefficients(self) -> Table:
        canonical = self.fitted.canonical
        terms = np.vstack([-canonical.centre @ canonical.axes, canonical.axes])
        columns = {"variable": self._terms} | by_variate(terms)
        return Styled("Raw canonical coefficients", columns, style=self._style(canonical.axes.T))

    @property
    def centroids(self) -> Table:
        order = self.fitted.class_order
        columns = {"class": self.fitted.model.classes[order]} | by_variate(
            self.fitted.canonical.centroids[order]
        )
        return Styled("Centroids", columns)

    @property
    def classification_functions(self) -> Table:
        """Fisher's: log p(k) - m_k' S^-1 m_k / 2 + x' S^-1 m_k, which is log p(k | x) up to a constant."""
        model = self.fitted.model
        rule = model.rule
        means = model.densities.ellipsoids.means
        slopes = model.covariances.factor.solve(means) / rule.temperature
        constants = rule.log_priors[:, 0] + rule.offsets - (slopes * means).sum(axis=1) / 2
        by_class = {
            printable(model.classes[k]): np.r_[constants[k], slopes[k]] for k in self.fitted.class_order
        }
        return Styled("Classification functions", {"": self._terms} | by_class, style=self._style(slopes))

    @property
    def near_copies(self) -> list[Any]:
        """The measurements that the other columns all but determine, the most nearly first."""
        model = self.fitted.model
        kept = model.screening.kept
        if model.screening.scarce:
            return []
        inflations = squared_norms(model.covariances.factor.whiten(np.diag(self.fitted.canonical.deviations)))
        inflations[is_indicator(model.moments.names, model.moments.n_features)[kept]] = 0
        names = kept_names(model)
        return [names[j] for j in np.argsort(-inflations) if inflations[j] > _NEAR_COPY_INFLATION]

    @property
    def _terms(self) -> list[Any]:
        """The constant is first, so that no excerpt lacks it."""
        return [_CONSTANT, *kept_names(self.fitted.model)]

    def _style(self, slopes: Floats) -> str:
        """More digits where large terms cancel, as for variables that are far from zero or nearly copies."""
        canonical = self.fitted.canonical
        largest_term = np.abs(slopes * (np.abs(canonical.centre) + canonical.deviations)).max()
        digits = _DIGITS + int(math.log10(max(largest_term, 1)))
        return f"#.{min(digits, _MOST_DIGITS)}g"
