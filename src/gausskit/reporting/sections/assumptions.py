"""Whether the classes are normal, and share one covariance."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gausskit import plot
from gausskit.plot.marks import Drawn
from gausskit.reporting.findings.doubts import covariance_verdict, normality_verdict
from gausskit.reporting.parts import Part, named, picture
from gausskit.reporting.wording import some
from gausskit.stats.analysis import Analysis
from gausskit.stats.table import Table
from gausskit.validation.unavailable import Unavailable


def parts(analysis: Analysis) -> Iterator[Part]:
    if analysis.schema.categories:
        yield (
            "Categories are never normal, so their p-values are rough. The error rates do not rest on "
            "normality."
        )
    if len(analysis.numbers) == 0:
        return
    if analysis.schema.categories:
        yield "The checks here, and that of atypical rows, are only for the columns of numbers."
    yield covariance_verdict(analysis)
    yield named("Box's test", analysis.box_m)
    yield normality_verdict(analysis)
    yield from _normality(analysis)
    if analysis.models.lda.fitted.model.screening.scarce:
        return  # the rows' distances would show only how few they are
    rows = analysis.tame_sample.batch()
    drawn = Drawn(rows, analysis.sample.offered)
    caption = "Each row's distance from its class. Normal rows with one covariance follow the line."
    yield picture("Q-Q plot", caption, partial(plot.qq, analysis.linear.fitted, drawn, rows.codes))


def _normality(analysis: Analysis) -> Iterator[Part]:
    labels = analysis.classes.tolist()
    results = {labels[k]: analysis.normality[k] for k in analysis.class_order}
    tests = {label: test for label, test in results.items() if not isinstance(test, Unavailable)}
    if not tests:
        return
    skewness, kurtosis, p = np.transpose([[*test["value"], test.pvalue] for test in tests.values()])
    columns = {"class": list(tests), "skewness chi-square": skewness, "kurtosis z": kurtosis, "p": p}
    untested = [label for label in results if label not in tests]
    notes = [f"Too few rows of {some(untested)} are complete to be tested."] if untested else []
    yield Table("Mardia's test of normality in each class", columns, notes)
