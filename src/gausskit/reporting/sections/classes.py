"""The data, and what each class is like."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gausskit.data.categories import is_indicator
from gausskit.messages import counted, printable
from gausskit.reporting.listing import MOST_ROWS, Listing
from gausskit.reporting.material import Material
from gausskit.reporting.parts import MOST_ACROSS, Part
from gausskit.reporting.wording import style_for
from gausskit.stats.analysis import Analysis
from gausskit.stats.marginals import OWN_VALUES
from gausskit.stats.table import Figures
from gausskit.types import Indices

_DIGITS = 4
"""Of a standard deviation. The mean beside it gets as many decimals."""

_MOST_LEVELS = 2 * MOST_ROWS
"""Each category takes several rows."""


def parts(material: Material) -> Iterator[Part]:
    analysis = material.analysis
    sample = analysis.sample
    n_rows = analysis.counts.sum()
    variables = counted(analysis.schema.n_columns, "variable")
    yield f"{counted(n_rows, 'row')}, {variables}, {len(analysis.classes):,} classes."
    yield from (note for note in material.reading_notes if note not in material.omissions)
    if not sample.whole:
        yield (
            "The models are fitted to all rows. Error rates, plots, lists of rows, the share of incomplete "
            f"rows and tests of normality come from {len(sample.codes):,} of them, drawn at random from each "
            "class."
        )
    order = analysis.class_order
    counts = analysis.counts[order]
    columns = {
        "class": analysis.classes[order],
        "rows": [f"{count:,.10g}" for count in counts],
        "share": _percents(counts / n_rows),
    }
    if analysis.models.request.priors is not None:
        columns["prior"] = _percents(analysis.subject.rule.priors[order])
    yield Figures("Classes", columns)

    numbers = analysis.numbers
    if len(numbers):
        yield _means(analysis, numbers)
    if len(levels := np.flatnonzero(is_indicator(analysis.schema.features, analysis.schema.n_features))):
        yield _shares(analysis, levels)
    if len(numbers):
        yield analysis.marginals.overall()


def _means(analysis: Analysis, numbers: Indices) -> Listing:
    found = analysis.marginals
    means = found.means
    deviations = found.deviations
    pooled = np.sqrt(found.observed.within_squares / np.maximum(found.n_values, 1))
    styles = {j: style_for(pooled[j], _DIGITS) for j in numbers.tolist()}

    def cell(mean: float, deviation: float, style: str) -> str:
        if np.isnan(mean):
            return ""
        return format(mean, style) if np.isnan(deviation) else f"{mean:{style}} ({deviation:{style}})"

    columns: dict[str, Any] = {"": [found.columns[j] for j in styles]}
    for k in analysis.class_order:
        columns[printable(found.classes[k])] = [
            cell(means[k, j], deviations[k, j], styles[j]) for j in styles
        ]
    table = Figures("Means (and standard deviations) by class", columns, [OWN_VALUES])
    with np.errstate(all="ignore"):
        strengths = np.nan_to_num(found.observed.between_squares / found.observed.within_squares)[numbers]
    return Listing.strongest_first(table, strengths, most_columns=MOST_ACROSS)


def _shares(analysis: Analysis, levels: Indices) -> Listing:
    found = analysis.marginals
    columns: dict[str, Any] = {"": [str(found.columns[j]) for j in levels.tolist()]}
    for k in analysis.class_order:
        columns[printable(found.classes[k])] = _percents(found.means[k, levels])
    table = Figures("Shares of the levels by class", columns, ["Of the class's rows that have some level."])
    return Listing(table, _MOST_LEVELS, 2 * MOST_ACROSS)


def _percents(shares: Any) -> list[str]:
    return ["" if np.isnan(share) else f"{share:z.1%}" for share in shares]
