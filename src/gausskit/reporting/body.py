"""The body of the report: for each section, its paragraphs, tables and pictures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gausskit import plot, stats
from gausskit.messages import counted, percent
from gausskit.model.fitted import Fitted
from gausskit.model.parameters import set_aside
from gausskit.plot.marks import MOST_POINTS, Drawn
from gausskit.plot.mistakes import draw_confusion
from gausskit.plot.reliability import draw_calibration
from gausskit.reporting import findings
from gausskit.reporting.parts import Part, named, picture
from gausskit.stats import Table
from gausskit.stats.analysis import Analysis
from gausskit.stats.confusion import by_class
from gausskit.stats.separation import strongest_first
from gausskit.types import Indices
from gausskit.validation.catalogue import TUNED
from gausskit.validation.unavailable import Unavailable

_MOST_ROWS = 20
_MOST_VARIATES = 4
"""A table of this size fits on one screen."""

_MOST_LEVELS = 2 * _MOST_ROWS
"""Each category takes several rows."""


type RowNaming = Callable[[Indices], list[str]]
"""The user's name for the rows at some positions."""


def sections(
    analysis: Analysis, reading_notes: Sequence[str], names_of: RowNaming | None
) -> dict[str, list[Part]]:
    return {
        "Data": [*_data(analysis), *reading_notes],
        "Models compared": list(_models(analysis)),
        "Confusion matrix": list(_confusion(analysis)),
        "Canonical variates": list(_variates(analysis)),
        "Assumptions": list(_assumptions(analysis)),
        "Rows to check": list(_rows(analysis, names_of)),
    }


def _data(analysis: Analysis) -> Iterator[Part]:
    moments = analysis.model.moments
    sample = analysis.sample
    n = moments.counts.sum()
    variables = counted(analysis.schema.n_columns, "variable")
    yield f"{counted(n, 'row')}, {variables}, {len(moments.classes):,} classes."
    if not sample.whole:
        yield (
            "The models are fitted to all rows. Error rates, plots, lists of rows, missing cells and tests "
            f"of normality come from {len(sample.codes):,} of them, drawn at random from each class."
        )
    counts = moments.counts[analysis.class_order]
    yield Table(
        "Classes", {"class": moments.classes[analysis.class_order], "rows": counts, "%": 100 * counts / n}
    )
    if len(analysis.numbers):
        yield analysis.variables.head(_MOST_ROWS)
    if (levels := analysis.levels) is not None:
        yield levels.head(_MOST_LEVELS)
    if not set_aside(analysis.model):
        yield "No variable had to be set aside as constant or redundant."
    yield from analysis.models.lda.fitted.notes


def _models(analysis: Analysis) -> Iterator[Part]:
    usable = analysis.models.usable
    yield (
        f"{_how_held_out(analysis)} Log-loss judges the probabilities: lower is better. The tuned model "
        "chose its settings on these rows, so its error has been corrected upwards, and its log-loss is a "
        "little too low."
    )
    best = analysis.models.recommended
    rows = best.rows
    columns = {
        "model": [f"{found.kind.heading} ✓" if found is best else found.kind.heading for found in usable],
        "error": [percent(found.error) for found in usable],
        "95% interval": [" to ".join(map(percent, found.interval)) for found in usable],
        "log-loss ± std error": [f"{f.card.log_loss:.3f} ± {f.standard_error(f.losses):.3f}" for f in usable],
    }
    notes = [
        f"{found.kind.heading}: {note}"
        for found in usable[1:]
        for note in found.fitted.model.notes
        if note not in analysis.model.notes
    ]
    yield Table("Held-out results", columns, notes)
    for kind, found in analysis.models.candidates.items():
        if isinstance(found, Unavailable):
            yield named(kind.heading, found)
    draw = partial(draw_calibration, best.posteriors, rows.codes, rows.frequencies, best.jury.cases)
    yield picture("Calibration", f"For {best.kind.phrase}. Below the line is overconfident.", draw)
    if not isinstance(tuned := analysis.models.candidates[TUNED], Unavailable):
        draw = partial(plot.tuning, tuned.fitted)
        yield picture("Tuning", "Lighter is better; the star is the choice.", draw)
        yield from _blend(tuned.fitted)


def _blend(fitted: Fitted) -> Iterator[Part]:
    if fitted.refinement is None:
        return
    yield (
        f"The tuned model is {fitted.refinement.in_words()}. The single clouds have "
        f"{fitted.recipe.in_words()}. The other parts are learnt again without a fifth of the cases at a "
        "time, or a tenth if the rows are few."
    )
    shares = [f"{share:.1%}" for share in fitted.influence.values()]
    columns = {"variable": list(fitted.influence), "share": shares}
    note = "Each variable's share in how far the probabilities move when one variable is shuffled."
    yield Table("What the blend depends on", columns, [note]).head(_MOST_ROWS)


def _how_held_out(analysis: Analysis) -> str:
    panel = analysis.models.panel
    if panel.basis.unit == "row":
        return "Each row is classified by a fit to all the others (leave-one-out)."
    unit = panel.basis.unit
    said = f"There are {panel.basis.in_words()}. Each row is classified by a fit without its whole {unit}."
    return said if panel.is_closed_form else f"{said} Several may go at a time, evenly from the classes."


def _confusion(analysis: Analysis) -> Iterator[Part]:
    best = analysis.models.recommended
    draw = partial(draw_confusion, best.card.classes, best.card.confusion, analysis.schema.label_order)
    yield picture("Confusion matrix", f"Held-out predictions of {best.kind.phrase}.", draw)
    note = "Recall is the share of a class that is found; precision, of its predictions that are right."
    yield replace(by_class(best.card, analysis.schema.label_order), notes=[note])


def _variates(analysis: Analysis) -> Iterator[Part]:
    yield "Canonical variates are the mixes of variables that best separate the classes, the strongest first."
    sample = analysis.sample
    drawn = Drawn(sample.select(sample.thinning(MOST_POINTS)).batch(), sample.offered)
    shape = "" if len(analysis.model.classes) == 2 else "Each ellipse holds about 90% of its class. "
    caption = f"{shape}One unit is one standard deviation within a class."
    yield picture("Canonical plot", caption, partial(plot.canonical, analysis.models.lda.fitted, drawn, None))
    if analysis.basis.unit == "group":
        yield findings.INDEPENDENCE
    yield named("Wilks' lambda and the canonical tables", _bare(analysis.wilks, keep_notes=True))
    if not isinstance(analysis.wilks, Unavailable):
        yield _bare(analysis.tested(stats.canonical))
        yield "Coefficients show how a variate is built; the structure matrix holds its correlations."
        for table in (analysis.tested(stats.coefficients), analysis.tested(stats.structure)):
            if isinstance(table, Table):
                columns = dict(list(table.columns.items())[: 1 + _MOST_VARIATES])
                yield _bare(replace(table, columns=columns), by=np.abs(table["CV1"]))
        if isinstance(pairs := analysis.tested(stats.distances), Table):
            nearest = replace(pairs, title=f"{pairs.title}, the nearest first", notes=())
            yield nearest.head(_MOST_ROWS, -pairs["distance"])
    tests = analysis.f_tests
    if isinstance(tests, Table):
        yield _bare(tests, by=-strongest_first(tests).argsort())
    else:
        yield named("The F tests", tests)
    yield named("Stepwise selection", _bare(analysis.stepwise, keep_notes=True))


def _bare(table: Table | Unavailable, by: Any = None, keep_notes: bool = False) -> Part:
    """A table cut to length, without the notes that an earlier one has shown."""
    if isinstance(table, Unavailable):
        return table
    table = table if keep_notes else replace(table, notes=())
    return table.head(_MOST_ROWS, by if len(table) > _MOST_ROWS else None)


def _assumptions(analysis: Analysis) -> Iterator[Part]:
    if analysis.schema.categories:
        yield (
            "Categories are never normal, so their p-values are rough, and the checks here and of atypical "
            "rows are only for the numbers. The error rates do not rest on normality."
        )
    if len(analysis.numbers) == 0:
        return
    yield findings.covariance_verdict(analysis)
    yield named("Box's test", _bare(analysis.box_m))
    yield findings.normality_verdict(analysis)
    labels = analysis.model.classes.tolist()
    results = {labels[k]: analysis.normality[k] for k in analysis.class_order}
    tests = {label: test for label, test in results.items() if not isinstance(test, Unavailable)}
    if tests:
        skewness, kurtosis, p = np.transpose([[*test["value"], test.pvalue] for test in tests.values()])
        columns = {"class": list(tests), "skewness chi-square": skewness, "kurtosis z": kurtosis, "p": p}
        yield Table("Mardia's test of normality in each class", columns)
    if untested := [label for label in results if label not in tests]:
        yield Unavailable(f"Too few complete rows to test the normality of {findings.some(untested)}.")
    drawn = Drawn(analysis.models.lda.rows, analysis.sample.offered)
    caption = "Each row's distance from its class under LDA. Normal rows with one covariance follow the line."
    yield picture("Q-Q plot", caption, partial(plot.qq, analysis.models.lda.fitted, drawn, drawn.batch.codes))


def _rows(analysis: Analysis, names_of: RowNaming | None) -> Iterator[Part]:
    best = analysis.models.recommended
    sample = analysis.sample
    yield f"Rows of data count from 1. Each is judged by {best.kind.phrase}, fitted without it."

    row_names = None if names_of is None else np.array(names_of(sample.positions), object)

    def identify(rows: Indices) -> dict[str, Any]:
        columns: dict[str, Any] = {"row": sample.positions[rows] + 1}
        if row_names is not None:
            columns["name"] = row_names[rows]
        return columns | {"class": sample.classes[sample.codes[rows]].astype(object)}

    if len(wrong := np.flatnonzero(best.decisions != sample.codes)):
        sure = best.posteriors[wrong, best.decisions[wrong]]
        columns = {"predicted": sample.classes[best.decisions[wrong]].astype(object), "probability": sure}
        table = Table("Misclassified rows, the most confident first", identify(wrong) | columns)
        yield table.head(_MOST_ROWS, sure)
    else:
        yield "No row is misclassified."
    if len(far := analysis.atypical):
        worst = analysis.oddest_columns(far)
        names = np.array([analysis.model.moments.columns[j] for j in worst], object)
        columns = {
            "oddest variable": names,
            "value": sample.values[far, worst],
            "p": analysis.typicality[far],
        }
        yield Table("Atypical rows, far from every class", identify(far) | columns).head(_MOST_ROWS)
    elif len(analysis.numbers):
        yield "No row lies farther from every class than chance explains."
