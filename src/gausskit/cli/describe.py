"""The describe command."""

import json
from argparse import Namespace
from typing import Any

import numpy as np

from gausskit.cli import console
from gausskit.cli.reading import Data, reading
from gausskit.data.source import Source
from gausskit.gaussian import Gaussian
from gausskit.io.splitting import split_by_class
from gausskit.io.streams import NO_ROWS
from gausskit.messages import printable
from gausskit.stats.bayes import NormalInverseWishart
from gausskit.stats.description import Contents, Description
from gausskit.stats.shares import LevelCounts
from gausskit.stats.table import Matrix

_MOST_PRINTED = 12
"""A wider covariance matrix would not fit across a terminal."""

_MOST_IN_A_MATRIX = 2000
"""The covariance of this many columns is already about 100 MB of JSON."""


def describe(options: Namespace) -> None:
    with reading(options, options.by) as data:
        names = list(data.source.schema.numbers or ())
        if len(names) > _MOST_IN_A_MATRIX and (options.json or options.prior_mean):
            raise ValueError(
                f"--json and a prior take at most {_MOST_IN_A_MATRIX:,} columns. Give --columns."
            )
        if options.by is None:
            is_sifted = options.robust and names  # a robust fit makes passes of its own
            found = _results(
                options, data.source, None if is_sifted else data.source.reduce(Contents.of, Contents.total)
            )
        else:
            found = _of_each_group(options, data)
    if len(names) > _MOST_PRINTED and not options.json:
        console.note(f"--json gives the covariance matrix, for up to {_MOST_IN_A_MATRIX:,} columns.")
    console.show(*([json.dumps(found)] if options.json else found))


def _of_each_group(options: Namespace, data: Data) -> Any:
    """A group that cannot be fitted is named, and does not stop the others."""
    found = {}
    reasons = {}
    for label, group in split_by_class(data.source, Contents.of, Contents.total).items():
        try:
            found[label] = _results(options, *group)
        except ValueError as error:
            reasons[label] = str(error)
    if not found:
        raise ValueError(next(iter(reasons.values()), NO_ROWS))
    console.note(*(f"Left out the group {label!r}. {reason}" for label, reason in reasons.items()))
    column = data.files.target
    if options.json:
        return {"by": column, "groups": found}
    paragraphs = []
    for label, own in found.items():
        paragraphs += [f"== {printable(column)}: {printable(label)} ==", *own]
    return paragraphs


def _results(options: Namespace, source: Source, contents: Contents | None) -> Any:
    """Figures for JSON, or else paragraphs."""
    if contents is not None and contents.tally is None:
        return _of_levels(options, contents.level_counts)
    if options.robust:
        found = Description.without_outliers(source, options.level)
    else:
        found = Description.of(source, options.level, contents)
    names = list(found.moments.columns)
    prior = _prior(options, names)
    gaussian = found.unbiased if options.unbiased else found.mle
    posterior = None if prior is None else prior.after(found.moments)
    if options.json:
        console.note(*found.notes)
        return _as_json(found, gaussian, posterior)
    paragraphs: list[Any] = [found]
    if 1 < len(names) <= _MOST_PRINTED:
        title = "Covariance, unbiased" if options.unbiased else "Covariance, maximum likelihood"
        paragraphs.append(
            Matrix(title, {"": names} | dict(zip(map(printable, names), gaussian.cov, strict=True)))
        )
    if posterior is not None:
        paragraphs.append(posterior.summary(options.level))
    return paragraphs


def _of_levels(options: Namespace, counts: LevelCounts) -> Any:
    if options.prior_mean or options.prior_sd or options.prior_rows:
        raise ValueError("A prior is for columns of numbers, and every column is a category.")
    figures = {"columns": [], "mean": [], "cov": [], "levels": counts.by_category()}
    return figures if options.json else [counts.table()]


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
