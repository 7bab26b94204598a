"""What an analysis means, in plain words."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gausskit.core.messages import counted, percent, printable
from gausskit.methods.tuning import in_words
from gausskit.present.reporting.analysis import LDA, NAIVE, QDA, TUNED, Analysis, Candidate, Unavailable

_GRADES = ((0.1, "very well"), (0.35, "well"), (0.75, "moderately well"), (np.inf, "only weakly"))
"""By the error as a share of what guessing gives."""

_OPTIONS = {LDA: "lda", NAIVE: "naive", QDA: "qda", TUNED: "auto"}
_FEW_ROWS = 20
_FEW_REPEATS = 0.05
_LEAKY = 0.002
_BOX_LEVEL = 0.001
"""Box's test is so sensitive that it is customary to read it at this level."""


def findings(analysis: Analysis) -> dict[str, list[str]]:
    return {
        "How well the classes separate": _separation(analysis),
        "Which variables separate them": _variables(analysis),
        "Which model to use": _advice(analysis),
        "What is doubtful": _doubts(analysis) or ["Nothing stands out in the checks below."],
    }


def some(items: Iterable[Any], most: int = 4) -> str:
    """A list for a sentence: a, b and 3 more."""
    names = [f"“{printable(item)}”" for item in items]
    names[most:] = [f"{len(names) - most} more"] if len(names) > most + 1 else names[most:]
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def title_of(candidate: Candidate) -> str:
    return {TUNED: "the tuned model", NAIVE: "naive Bayes"}.get(candidate.name, candidate.name)


def _separation(analysis: Analysis) -> list[str]:
    best, moments = analysis.recommended, analysis.model.moments
    guessing, (low, high) = 1 - moments.counts.max() / moments.counts.sum(), best.interval
    # Three standard errors, since the best of several models has had more than one chance to look good.
    beats_guessing = best.error + 1.5 * (high - best.error) < guessing
    grade = next(words for ceiling, words in _GRADES if best.error < ceiling * max(guessing, 1e-300))
    verdict = f"separate {grade}"
    if not beats_guessing:
        differ = not isinstance(analysis.wilks, Unavailable) and analysis.wilks.pvalue < 1e-4
        verdict = "differ, but overlap widely" if differ else "cannot be told apart better than by guessing"
    said = [
        f"The {len(moments.classes)} classes {verdict}. Expect {title_of(best)} to misclassify "
        f"{percent(best.error)} of new rows (95% interval {percent(low)} to {percent(high)}), against "
        f"{percent(guessing)} for always naming the commonest class."
    ]
    swaps = np.triu(best.card.confusion + best.card.confusion.T, 1)
    if len(swaps) > 2 and swaps.max() > 1:
        pair = moments.classes[list(np.unravel_index(swaps.argmax(), swaps.shape))]
        said.append(f"{some(pair)} are confused most often: {swaps.max() / swaps.sum():.0%} of the mistakes.")
    return said


def _variables(analysis: Analysis) -> list[str]:
    tests, steps = analysis.f_tests, analysis.stepwise
    if isinstance(tests, Unavailable):
        return [f"This could not be tested. {tests.reason}"]
    order = np.argsort(-tests["F"], kind="stable")
    clear = tests["variable"][order][tests["p"][order] < 0.05 / len(tests)]
    said = ["No variable clearly separates the classes on its own."]
    if len(clear):
        said = [f"Taken alone, the strongest {'is' if len(clear) == 1 else 'are'} {some(clear[:3])}."]
    if len(clear) > 3:
        share = "All" if len(clear) == len(tests) else f"{len(clear):,} of the"
        said.append(f"{share} {len(tests):,} variables differ clearly between the classes.")
    if not isinstance(steps, Unavailable) and len(steps.selected) > 1:
        said.append(f"Taken together, stepwise selection keeps {some(steps.selected, 5)}, in that order.")
    return said


def _advice(analysis: Analysis) -> list[str]:
    best = analysis.recommended
    said = [f"Use {title_of(best)}: gausskit fit --model {_OPTIONS[best.name]}."]
    if best is analysis.lda:
        return [*said, "No more flexible model does clearly better, and it is the simplest to explain."]
    lda = analysis.lda
    gain = "gives more trustworthy probabilities" if lda.errs_like(best) else "makes fewer mistakes"
    said.append(
        f"It {gain} than LDA: error {best.error:.1%} against {lda.error:.1%}, and log-loss "
        f"{best.card.log_loss:.3f} against {lda.card.log_loss:.3f}."
    )
    return said + [f"It has {in_words(best.fitted.recipe)}."] * (best.name == TUNED)


def covariance_verdict(analysis: Analysis) -> str:
    test, lda, qda = analysis.box_m, analysis.lda, analysis.candidates[QDA]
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
    if len(odd := _not_normal(analysis)):
        return (
            f"The rows of {some(odd)} are not normally distributed. Read p-values as rough; the error rates "
            "do not rest on normality."
        )
    if all(isinstance(test, Unavailable) for test in analysis.normality):
        return "No class has enough complete rows for a test of normality."
    return "Mardia's test finds no clear departure from normality in the classes that it could test."


def _not_normal(analysis: Analysis) -> Any:
    p = np.array([1 if isinstance(test, Unavailable) else test.pvalue for test in analysis.normality])
    return analysis.model.classes[p < 0.05 / len(p)]


def _doubts(analysis: Analysis) -> list[str]:
    moments, card = analysis.model.moments, analysis.recommended.card
    said = list(dict.fromkeys(analysis.lda.fitted.notes + analysis.recommended.fitted.notes))
    if len(small := moments.classes[moments.sizes < _FEW_ROWS]):
        said.append(f"There are under {_FEW_ROWS} rows of {some(small)}, so results there are uncertain.")
    if len(missed := moments.classes[2 * card.confusion.diagonal() < card.confusion.sum(axis=1)]):
        rare = moments.counts[np.isin(moments.classes, missed)].min() < moments.counts.max() / 3
        advice = " A rare class loses close calls; if it matters as much, fit with --priors equal."
        said.append(f"Most rows of {some(missed)} are misclassified.{advice if rare else ''}")
    tests = analysis.f_tests
    if isinstance(analysis.wilks, Unavailable):
        said.append(f"The separation could not be tested. {analysis.wilks.reason}")
    elif not isinstance(tests, Unavailable) and len(leaks := tests["variable"][tests["Wilks"] < _LEAKY]):
        said.append(f"The class all but fixes {some(leaks)}. Check that it does not leak the label.")
    if analysis.repeated > _FEW_REPEATS:
        said.append(
            f"{percent(analysis.repeated)} of the rows repeat an earlier one. If those are not separate "
            "cases, the p-values are too small."
        )
    if incomplete := 100 * np.isnan(analysis.sample.values[:, analysis.model.space.kept]).any(axis=1).mean():
        said.append(
            f"{incomplete:.3g}% of the rows have missing cells. The models use every row, which is sound "
            "if a cell's absence does not depend on its own value; the tests use only complete rows."
        )
    if not isinstance(analysis.box_m, Unavailable) and analysis.box_m.pvalue < _BOX_LEVEL:
        said.append(covariance_verdict(analysis))
    if len(_not_normal(analysis)):
        said.append(normality_verdict(analysis))
    if count := len(analysis.atypical):
        said.append(f"The last section lists {counted(count, 'row')} far from every class.")
    return said
