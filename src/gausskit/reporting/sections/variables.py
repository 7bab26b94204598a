"""The canonical variates as a picture, and the variables behind them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gausskit import plot, stats
from gausskit.plot.marks import MOST_POINTS, Drawn
from gausskit.reporting.findings.doubts import INDEPENDENCE, near_copies_verdict
from gausskit.reporting.listing import Listing
from gausskit.reporting.parts import MOST_ACROSS, Part, named, picture
from gausskit.stats.analysis import Analysis
from gausskit.stats.separation import strongest_first
from gausskit.stats.table import Table
from gausskit.stats.variates import standardised_table, structure_table
from gausskit.validation.unavailable import Unavailable

_CASES_PER_COLUMN = 5
"""With fewer, even noise shows as a gap of about one standard deviation."""


def pictures(analysis: Analysis) -> Iterator[Part]:
    fitted = analysis.linear.fitted
    yield "Canonical variates are the mixes of variables that best separate the classes, the strongest first."
    sample = analysis.sample
    caption = ["One unit is one standard deviation within a class."]
    if len(fitted.canonical.shares) > 1:
        drawn = Drawn(sample.select(sample.thinning(MOST_POINTS)).batch(), sample.offered)
        caption.append(
            "Crosses are centroids, and each ellipse holds about 90% of its class. A variable rises along "
            "its arrow, whose length is in proportion to its correlation with the variates."
        )
    else:
        drawn = Drawn(sample.batch(), sample.offered)
    if fitted.cut_off is not None:
        caption.append(f"The dashed line is where {analysis.linear.kind.phrase} changes its decision.")
    if analysis.basis.n_cases < _CASES_PER_COLUMN * fitted.model.screening.n_tried:
        caption.append("With so many variables, these rows lie farther apart than new ones will.")
    yield picture("Canonical plot", " ".join(caption), partial(plot.canonical, fitted, drawn, None))


def parts(analysis: Analysis) -> Iterator[Part]:
    if analysis.basis.unit == "group":
        yield INDEPENDENCE
    tests = analysis.f_tests
    if isinstance(tests, Table):
        yield Listing.strongest_first(tests, -strongest_first(tests).argsort())
    else:
        yield named("The F tests", tests)
    yield named("Wilks' lambda and the tests of the variates", analysis.wilks)
    if not isinstance(analysis.wilks, Unavailable):
        yield _without_notes(analysis.tested(stats.canonical))
        if len(analysis.classes) > 2 and isinstance(pairs := analysis.tested(stats.distances), Table):
            pairs = replace(pairs, notes=["P-values are not adjusted."])
            yield Listing(pairs.head(len(pairs), -pairs["distance"]), order=", the nearest first")
    yield from _make_up(analysis)
    if len(analysis.variables.names) > 1:
        yield named("Stepwise selection", analysis.stepwise)


def _make_up(analysis: Analysis) -> Iterator[Part]:
    fitted = analysis.linear.fitted
    yield (
        "The standardised coefficients show how each variate is built. The structure matrix shows how each "
        "variable goes with it, as a correlation within the classes."
    )
    if fitted.model.covariances.shrinkage:
        yield (
            "The covariance was shrunk, so the coefficients and correlations are too, and differ from the "
            "textbook's."
        )
    if analysis.near_copies:
        yield near_copies_verdict(analysis)
    if analysis.is_spectrum:
        caption = "Neighbouring columns are nearly copies, so their coefficients may offset each other."
        yield picture("Coefficients along the columns", caption, partial(plot.coefficients, fitted))
        caption = "The classes differ most where a curve is far from 0."
        yield picture("Structure along the columns", caption, partial(plot.structure, fitted))
    for table in standardised_table(fitted.canonical), structure_table(fitted.canonical):
        yield Listing.strongest_first(table, np.abs(table["CV1"]), most_columns=MOST_ACROSS)


def _without_notes(table: Table | Unavailable) -> Part:
    """The table before it has shown them."""
    return table if isinstance(table, Unavailable) else replace(table, notes=())
