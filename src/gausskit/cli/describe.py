"""The describe command."""

import json
from argparse import Namespace
from typing import Any

import numpy as np

from gausskit.cli import console
from gausskit.cli.reading import reading
from gausskit.gaussian import Gaussian
from gausskit.messages import printable
from gausskit.stats.bayes import NormalInverseWishart
from gausskit.stats.description import Description
from gausskit.stats.shares import LevelCounts
from gausskit.stats.table import Matrix

_MOST_PRINTED = 12
"""A wider covariance matrix would not fit across a terminal."""

_MOST_IN_A_MATRIX = 2000
"""The covariance of this many columns is already about 100 MB of JSON."""


def describe(options: Namespace) -> None:
    with reading(options) as data:
        names = list(data.source.schema.numbers or ())
        if len(names) > _MOST_IN_A_MATRIX and (options.json or options.prior_mean):
            raise ValueError(
                f"--json and a prior take at most {_MOST_IN_A_MATRIX:,} columns. Give --columns."
            )
        if not (names or data.source.settled_schema().numbers):
            _describe_levels(options, data.source.reduce(LevelCounts.of, LevelCounts.total))
            return
        found = (Description.without_outliers if options.robust else Description.of)(
            data.source, options.level
        )
    names = list(found.moments.columns)
    prior = _prior(options, names)
    gaussian = found.unbiased if options.unbiased else found.mle
    posterior = None if prior is None else prior.after(found.moments)
    if options.json:
        console.note(*found.notes)
        console.show(json.dumps(_as_json(found, gaussian, posterior)))
        return
    paragraphs: list[Any] = [found]
    if 1 < len(names) <= _MOST_PRINTED:
        title = "Covariance, unbiased" if options.unbiased else "Covariance, maximum likelihood"
        paragraphs.append(
            Matrix(title, {"": names} | dict(zip(map(printable, names), gaussian.cov, strict=True)))
        )
    elif len(names) > 1:
        console.note(f"--json gives the covariance matrix, for up to {_MOST_IN_A_MATRIX:,} columns.")
    if posterior is not None:
        paragraphs.append(posterior.summary(options.level))
    console.show(*paragraphs)


def _describe_levels(options: Namespace, counts: LevelCounts) -> None:
    if options.prior_mean or options.prior_sd or options.prior_rows:
        raise ValueError("A prior is for columns of numbers, and every column is a category.")
    figures = {"columns": [], "mean": [], "cov": [], "levels": counts.by_category()}
    console.show(json.dumps(figures) if options.json else counts.table())


def _prior(options: Namespace, names: list[str]) -> NormalInverseWishart | None:
    given = options.prior_mean, options.prior_sd
    if given == (None, None) and options.prior_rows is None:
        return None
    if not all(values and len(values) in (1, len(names)) for values in given) or min(options.prior_sd) <= 0:
        raise ValueError(
            f"A prior needs --prior-mean and a positive --prior-sd, each with 1 or {len(names)} values."
        )
    mean = np.resize(options.prior_mean, len(names))
    sd = np.resize(options.prior_sd, len(names))
    rows = 1 if options.prior_rows is None else options.prior_rows
    return NormalInverseWishart.around(Gaussian(mean, np.diag(sd**2)), rows)


def _as_json(
    found: Description, gaussian: Gaussian, posterior: NormalInverseWishart | None
) -> dict[str, Any]:
    means = found.means
    variances = found.variances
    figures = {
        name: getattr(found, name) for name in ("n", "bias_factor", "log_likelihood", "aic", "bic", "level")
    }
    figures |= {
        "observed": found.observed,
        "mean": gaussian.mean,
        "cov": gaussian.cov,
        "mean_std_error": means["std error"],
        "mean_interval": np.column_stack([means["lower"], means["upper"]]),
        "variance_ml": variances["ML"],
        "variance_unbiased": variances["unbiased"],
        "variance_std_error": variances["std error"],
        "variance_interval": np.column_stack([variances["lower"], variances["upper"]]),
        "confidence_radius": found.confidence_region.radius if found.has_regions else np.nan,
        "prediction_radius": found.prediction_region.radius if found.has_regions else np.nan,
    }
    if posterior is not None:
        figures |= {f"posterior_{name}": getattr(posterior, name) for name in ("mean", "rows", "scale", "df")}
        figures["map_cov"] = posterior.map.cov
    # JSON has no NaN.
    plain = {name: np.ma.masked_invalid(value).tolist() for name, value in figures.items()}
    return {"columns": gaussian.names} | plain | {"levels": found.level_counts.by_category()}
