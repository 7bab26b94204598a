"""How well the model classifies: held-out rows, and any test set."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from gausskit.messages import counted, percent, word_list
from gausskit.plot.mistakes import draw_confusion
from gausskit.plot.reliability import draw_calibration
from gausskit.plot.roc_curves import draw_roc
from gausskit.reporting.listing import Listing
from gausskit.reporting.material import Material
from gausskit.reporting.parts import MOST_ACROSS, Part, named, picture
from gausskit.stats.analysis import Analysis
from gausskit.stats.confusion import by_class, confusion_matrix, measures
from gausskit.stats.performance import Performance
from gausskit.stats.table import Figures
from gausskit.validation.candidate import Candidate
from gausskit.validation.unavailable import Unavailable


def parts(analysis: Analysis) -> Iterator[Part]:
    model = analysis.subject
    yield f"These are the results of {model.kind.phrase}. Each row is classified by {how_held_out(analysis)}."
    notes = []
    if model.fitted.recipe.priors is not None:
        notes.append("Here every row counts alike. The findings weigh the classes by their priors instead.")
    if points := round(100 * model.optimism, 1):
        notes.append(f"The model was tuned on these rows, so the findings add {points} points to its error.")
    yield from _results(analysis.performance, notes)
    rows = model.rows
    draw = partial(draw_calibration, model.posteriors, rows.codes, model.weights, model.panel.cases)
    yield picture("Calibration", "Below the line, the model is overconfident.", draw)
    yield from _comparison(analysis)


def of_the_test_set(material: Material) -> Iterator[Part]:
    if (test := material.test) is None:
        return
    phrase = material.analysis.subject.kind.phrase
    rows = counted(test.performance.card.n, "row")
    yield f"{rows}, classified by {phrase}, which was chosen and fitted without this set."
    yield from test.notes
    yield from _results(test.performance, [], " in the test set")


def _results(found: Performance, notes: list[str], where: str = "") -> Iterator[Part]:
    overall = measures(found)
    yield replace(overall, title=overall.title + where, notes=[*overall.notes, *notes])
    each = by_class(found)
    yield replace(each, title=each.title + where)
    draw = partial(draw_confusion, found.card.classes, found.card.confusion, found.label_order)
    yield picture(
        f"Confusion matrix{where}", "The rows of each true class, by what they were taken for.", draw
    )
    matrix = confusion_matrix(found)
    yield Listing(replace(matrix, title=matrix.title + where), most_rows=0, most_columns=2 * MOST_ACROSS)
    whose = "" if found.positive is not None else "Each class is set against the rest. "
    yield picture(f"ROC{where}", f"{whose}A dot marks the model's own decisions.", partial(draw_roc, found))


def how_held_out(analysis: Analysis) -> str:
    """What classifies a row."""
    basis = analysis.basis
    fitted = analysis.subject.fitted
    is_refitted = fitted.refinement is not None or fitted.outliers is not None or fitted.model.screening.weak
    one_at_a_time = analysis.models.panel.is_closed_form and not is_refitted
    if basis.unit == "row":
        return f"a fit without it ({'leave-one-out' if one_at_a_time else 'cross-validation'})"
    return f"a fit without its whole {basis.unit} (cross-validation over {basis.in_words()})"


def _comparison(analysis: Analysis) -> Iterator[Part]:
    models = analysis.models
    usable = models.usable

    def heading(found: Candidate) -> str:
        robust = "" if found.fitted.outliers is None else ", robust"
        return f"{found.kind.heading}{robust}{' ✓' if found is models.recommended else ''}"

    columns = {
        "model": list(map(heading, usable)),
        "error": [percent(found.error) for found in usable],
        "95% interval": [" to ".join(map(percent, found.interval)) for found in usable],
        "log-loss ± std error": [f"{f.log_loss:.3f} ± {f.standard_error(f.losses):.3f}" for f in usable],
    }
    if models.request.costs is not None:
        columns["mean cost"] = [f"{found.risk:.3f}" for found in usable]
    how_to_read = (
        "The tick marks the simplest model that is about as good as the best. Log-loss judges the "
        "probabilities: lower is better. The tuned model chose its settings on these rows, so its error has "
        "been corrected upwards, and its log-loss is a little too low."
    )
    whose: dict[str, list[str]] = {}
    for found in usable:
        for note in found.fitted.model.notes:
            whose.setdefault(note, []).append(found.kind.heading)
    in_findings = {*analysis.linear.fitted.notes, *analysis.subject.fitted.notes}
    notes = [f"{word_list(names, str)}: {note}" for note, names in whose.items() if note not in in_findings]
    yield Figures("Models compared", columns, [how_to_read, *notes])
    for kind, outcome in models.candidates.items():
        if isinstance(outcome, Unavailable):
            yield named(kind.heading, outcome)
