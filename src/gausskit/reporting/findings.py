"""What an analysis means, in plain words."""

import shlex
from collections.abc import Iterable
from typing import Any

import numpy as np

from gausskit.linalg.blocks import TINY
from gausskit.messages import counted, distinct, percent, printable, word_list
from gausskit.model.estimate import IN_COMMANDS, runs_in_words
from gausskit.reporting.choice import influence_in_words, selection_in_words
from gausskit.stats.analysis import Analysis, is_clear
from gausskit.stats.separation import strongest_first
from gausskit.validation.catalogue import QDA
from gausskit.validation.unavailable import Unavailable

_GRADES = ((0.1, "very well"), (0.35, "well"), (0.75, "moderately well"), (np.inf, "only weakly"))
"""By the error as a share of what guessing gives."""

_MARGINS_TO_BEAT_GUESSING = 1.5
"""About three standard errors, since the best of several models has had more than one chance to look good."""

_PLAINLY_DIFFERENT = 1e-4
"""A p-value of Wilks' test so small that the classes are said to differ, whatever the error rate."""

_MOST_NAMED = 4
_MOST_STRONGEST = 3
_MOST_SELECTED = 5
"""Names in one sentence. The tables have the rest."""

_FEW_ROWS = 20
"""In a smaller class, one row moves the recall by more than five points."""

_RARE_CLASS_RATIO = 3
"""A class is rare if another is this many times its size, so that the priors decide its close calls."""

_FEW_REPEATS = 0.05
"""A smaller share of repeated rows hardly changes a p-value."""

_LEAKY = 0.002
"""A variable whose Wilks' lambda is smaller has next to no spread within the classes."""

_BOX_LEVEL = 0.001
"""Box's test is so sensitive that it is customary to read it at this level."""

_TOO_SMALL = (
    "The tests of significance assume independent rows, so their p-values may be far too small, and "
    "variables may seem to differ that do not."
)
INDEPENDENCE = f"The rows come in groups. {_TOO_SMALL} The error rates allow for the groups."

_WILD_VARIABLES = "Wild values, which are named under what is doubtful, may hide a variable's differences."
_WILD_ADVICE = (
    "Only the tuned model does that: the tests, tables and other models take those values as they are. "
    "Correct them, or declare a code with --missing, and make the report again."
)


def findings(analysis: Analysis) -> dict[str, list[str]]:
    return {
        "How well the classes separate": _separation(analysis),
        "Which variables separate them": _variables(analysis) + _if_wild(analysis, _WILD_VARIABLES),
        "Which model to use": _advice(analysis),
        "What is doubtful": _doubts(analysis) or ["Nothing stands out in the checks below."],
    }


def _if_wild(analysis: Analysis, sentence: str) -> list[str]:
    return [sentence] if analysis.wild_notes else []


def some(items: Iterable[Any], most: int = _MOST_NAMED) -> str:
    """Users' labels or names, quoted for a reader."""
    return word_list(items, lambda item: f"“{printable(item)}”", most)


def _separation(analysis: Analysis) -> list[str]:
    best = analysis.models.recommended
    moments = analysis.model.moments
    guessing = 1 - moments.counts.max() / moments.counts.sum()
    low, high = best.interval
    beats_guessing = best.error + _MARGINS_TO_BEAT_GUESSING * (high - best.error) < guessing
    grade = next(words for ceiling, words in _GRADES if best.error < ceiling * max(guessing, TINY))
    verdict = f"separate {grade}"
    if not beats_guessing:
        wilks = analysis.wilks
        differ = not isinstance(wilks, Unavailable) and wilks.pvalue < _PLAINLY_DIFFERENT
        is_sure = differ and analysis.has_independent_rows
        verdict = "differ, but overlap widely" if is_sure else "cannot be told apart better than by guessing"
    basis = analysis.basis
    new = "the rows of new groups" if basis.unit == "group" else f"new {basis.unit}s"
    said = [
        f"The {len(moments.classes)} classes {verdict}. Expect {best.kind.phrase} to misclassify "
        f"{percent(best.error)} of {new} (95% interval {percent(low)} to {percent(high)}), against "
        f"{percent(guessing)} for always naming the commonest class."
    ]
    if basis.unit != "row":
        said.append(f"That comes from holding out {basis.in_words()}.")
    if (runs_error := analysis.models.runs_error) is not None:
        said.append(runs_in_words(runs_error, best.error, IN_COMMANDS))
    swaps = np.triu(best.card.confusion + best.card.confusion.T, 1)
    if len(swaps) > 2 and swaps.max() > 1:
        pair = moments.classes[list(np.unravel_index(swaps.argmax(), swaps.shape))]
        said.append(f"{some(pair)} are confused most often: {swaps.max() / swaps.sum():.0%} of the mistakes.")
    return said


def _variables(analysis: Analysis) -> list[str]:
    tests = analysis.f_tests
    steps = analysis.stepwise
    if isinstance(tests, Unavailable):
        return [f"This could not be tested. {tests.reason}"]
    order = strongest_first(tests)
    clear = tests["variable"][order][is_clear(tests["p"][order])]
    said = ["No variable clearly separates the classes on its own."]
    if len(clear):
        verb = "is" if len(clear) == 1 else "are"
        said = [f"Taken alone, the strongest {verb} {some(clear[:_MOST_STRONGEST])}."]
    if len(clear) > _MOST_STRONGEST:
        share = "All" if len(clear) == len(tests) else f"{len(clear):,} of the"
        said.append(f"{share} {len(tests):,} variables differ clearly between the classes.")
    if not isinstance(steps, Unavailable) and len(steps.selected) > 1:
        kept = some(steps.selected, _MOST_SELECTED)
        said.append(f"Taken together, stepwise selection keeps {kept}, in that order.")
    return said


def _advice(analysis: Analysis) -> list[str]:
    best = analysis.models.recommended
    command = ["gausskit", "fit", "--model", best.kind.short_name]
    if isinstance(analysis.basis.column, str):
        command += ["--group", analysis.basis.column]
    said = [f"Use {best.kind.phrase}: {shlex.join(command)}."]
    if best is analysis.models.lda:
        return [*said, "No more flexible model does clearly better, and it is the simplest to explain."]
    lda = analysis.models.lda
    gain = "gives more trustworthy probabilities" if lda.errs_like(best) else "makes fewer mistakes"
    said.append(
        f"It {gain} than LDA: error {best.error:.1%} against {lda.error:.1%}, and log-loss "
        f"{best.card.log_loss:.3f} against {lda.card.log_loss:.3f}."
    )
    if (blend := best.fitted.refinement) is not None:
        said += [f"It is {blend.in_words()}.", *influence_in_words(best.fitted, lambda name: some([name]))]
    elif best.fitted.chosen_settings:
        said.append(f"It has {best.fitted.recipe.in_words()}.")
        said += selection_in_words(best.fitted, lambda name: some([name]))
    return said


def covariance_verdict(analysis: Analysis) -> str:
    test = analysis.box_m
    lda = analysis.models.lda
    qda = analysis.models.candidates[QDA]
    if isinstance(test, Unavailable):
        return "To judge whether the classes share one covariance, as LDA assumes, compare the models."
    if test.pvalue >= _BOX_LEVEL:
        return "Box's test finds no clear difference between the class covariances, which suits LDA."
    said = "Box's test finds that the class covariances differ, which LDA assumes they do not."
    if isinstance(qda, Unavailable):
        return said
    errors = f"(error {lda.error:.1%} for LDA, {qda.error:.1%} for QDA)"
    if lda.errs_like(qda):
        return f"{said} Yet LDA classifies as well as QDA, which allows for that {errors}."
    return f"{said} That matters here: QDA, which allows for it, does better {errors}."


def normality_verdict(analysis: Analysis) -> str:
    if len(odd := analysis.model.classes[analysis.not_normal]):
        return (
            f"The rows of {some(odd)} are not normally distributed. Read p-values as rough; the error rates "
            "do not rest on normality."
        )
    if all(isinstance(test, Unavailable) for test in analysis.normality):
        return "No class has enough complete rows for a test of normality."
    return "Mardia's test finds no clear departure from normality in the classes that it could test."


def _doubts(analysis: Analysis) -> list[str]:
    moments = analysis.model.moments
    best = analysis.models.recommended
    confusion = best.card.confusion
    wild = [*analysis.wild_notes, *_if_wild(analysis, _WILD_ADVICE)]
    said = list(distinct(wild, analysis.models.lda.fitted.notes, best.fitted.notes))
    if len(small := moments.classes[moments.sizes < _FEW_ROWS]):
        said.append(f"There are under {_FEW_ROWS} rows of {some(small)}, so results there are uncertain.")
    if len(missed := moments.classes[confusion.diagonal() < confusion.sum(axis=1) / 2]):
        smallest = moments.counts[np.isin(moments.classes, missed)].min()
        rare = smallest < moments.counts.max() / _RARE_CLASS_RATIO
        advice = " A rare class loses close calls; if it matters as much, fit with --priors equal."
        said.append(f"Most rows of {some(missed)} are misclassified.{advice if rare else ''}")
    tests = analysis.f_tests
    if isinstance(analysis.wilks, Unavailable):
        said.append(f"The separation could not be tested. {analysis.wilks.reason}")
    elif not isinstance(tests, Unavailable) and len(leaks := tests["variable"][tests["Wilks"] < _LEAKY]):
        said.append(f"The class all but fixes {some(leaks)}. Check that it does not leak the label.")
    said += analysis.basis.notes(IN_COMMANDS)
    if analysis.basis.unit == "group":
        said.append(INDEPENDENCE)
    elif not analysis.models.panel.cases.are_rows:
        said.append(f"Many rows are near copies of others. {_TOO_SMALL}")
    elif (analysis.models.runs_error or 0) > best.interval[1]:
        said.append(f"Neighbouring rows are alike, and may not be separate cases. {_TOO_SMALL}")
    elif analysis.repeated > _FEW_REPEATS:
        said.append(
            f"{percent(analysis.repeated)} of the rows repeat an earlier one. If those are not separate "
            "cases, the p-values are too small."
        )
    if incomplete := 100 * analysis.incomplete:
        said.append(
            f"{incomplete:.3g}% of the rows have missing cells. The models use every row, which is sound "
            "if a cell's absence does not depend on its own value; the tests use only complete rows."
        )
    if not isinstance(analysis.box_m, Unavailable) and analysis.box_m.pvalue < _BOX_LEVEL:
        said.append(covariance_verdict(analysis))
    if analysis.not_normal.any():
        said.append(normality_verdict(analysis))
    if count := len(analysis.atypical):
        said.append(f"The last section lists {counted(count, 'row')} far from every class.")
    return said
