"""How well the classes separate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import TINY
from gausskit.messages import counted, percent
from gausskit.model.estimate import IN_COMMANDS, runs_in_words
from gausskit.reporting.material import Material
from gausskit.reporting.wording import p_is, quoted, some, with_interval
from gausskit.stats.analysis import LEVEL, Analysis
from gausskit.stats.performance import Estimate, Performance
from gausskit.validation.candidate import Candidate

_GRADES = ((0.1, "very well"), (0.35, "well"), (0.75, "moderately well"), (np.inf, "only weakly"))
"""By the error as a share of what guessing gives."""

_MARGINS_TO_BEAT_GUESSING = 1.5
"""About three standard errors, since the best of several models has had more than one chance to look good."""

_PLAINLY_DIFFERENT = 0.01
"""Noise reaches a larger p-value of Wilks' test too often for the classes to be said to differ."""

_AREA_OF_GUESSING = 0.5


class _Verdict(NamedTuple):
    words: str
    """What is said of the classes."""
    is_poor: bool = True


def separation(material: Material) -> Iterator[str]:
    analysis = material.analysis
    verdict = _verdict(analysis)
    yield f"The {len(analysis.classes)} classes {verdict.words}. {_expectation(analysis)}"
    yield from _by_class(analysis.performance)
    if verdict.is_poor and material.omissions:
        yield "Some of the data was left out (see below), and with it the classes might separate better."
    if analysis.basis.unit != "row":
        yield f"These figures come from holding out {analysis.basis.in_words()}."
    runs_error = analysis.models.runs_error
    if runs_error is not None and percent(runs_error) != percent(analysis.subject.error):
        yield runs_in_words(runs_error, analysis.subject.error, IN_COMMANDS)
    if material.test is not None:
        yield from _on_the_test_set(analysis, material.test.performance)


def _verdict(analysis: Analysis) -> _Verdict:
    """It is about the data, so costs have no part in it."""
    model = analysis.subject.without_costs()
    if _beats_guessing(model):
        grade = next(
            words for ceiling, words in _GRADES if model.error < ceiling * max(model.guessing_error, TINY)
        )
        caveat = " among these rows, but less well for new subjects" if analysis.has_alike_neighbours else ""
        return _Verdict(f"separate {grade}{caveat}", is_poor=False)
    if any(_beats_guessing(other.without_costs()) for other in analysis.models.usable):
        return _Verdict(f"can be told apart, but not clearly by {model.kind.phrase}", is_poor=False)
    overlap = "but overlap too widely to be classified clearly better than by guessing"
    difference = _difference(analysis)
    if difference and analysis.has_independent_rows:
        is_doubtful = not analysis.clear_variables and analysis.wilks_p > _PLAINLY_DIFFERENT
        return _Verdict(f"{'may differ' if is_doubtful else 'differ'} {difference}, {overlap}")
    if any(map(_is_clearly_above_guessing, analysis.performance.areas)):
        return _Verdict(f"differ, {overlap}")
    if difference:
        return _Verdict(
            f"cannot be classified clearly better than by guessing. They seem to differ {difference}, but "
            "that test takes every row for an independent case"
        )
    if model.interval[1] < model.guessing_error or analysis.performance.area.low > _AREA_OF_GUESSING:
        return _Verdict("separate only weakly, if at all")
    return _Verdict("cannot be told apart better than by guessing")


def _beats_guessing(model: Candidate) -> bool:
    _, high = model.interval
    return model.error + _MARGINS_TO_BEAT_GUESSING * (high - model.error) < model.guessing_error


def _is_clearly_above_guessing(area: Estimate) -> bool:
    """A rare class may never be the likeliest, and yet stand out."""
    return area.value - _MARGINS_TO_BEAT_GUESSING * (area.value - area.low) > _AREA_OF_GUESSING


def _difference(analysis: Analysis) -> str | None:
    """The one that some test on the page finds."""
    if analysis.wilks_p < LEVEL:
        return f"in their means (Wilks' test, {p_is(analysis.wilks_p)})"
    if clear := analysis.clear_variables:
        return f"in {quoted(analysis.variables.names[clear[0]])} (by its F test)"
    return None


def _expectation(analysis: Analysis) -> str:
    model = analysis.subject
    recipe = model.fitted.recipe
    unit = analysis.basis.unit
    new = " of the rows of new groups" if unit == "group" else f" of new {unit}s"
    said = (
        f"Expect {model.kind.phrase} to misclassify {with_interval(model.error, *model.interval, new)}, "
        f"against {percent(model.guessing_error)} for always naming the commonest class"
    )
    if recipe.priors is not None:
        said += ", if the classes are as common as the priors say"
    if recipe.costs is not None:
        said += f". It makes cheap mistakes to avoid costly ones, for a mean cost of {model.risk:.3g} a row"
    return f"{said}."


def _by_class(found: Performance) -> Iterator[str]:
    classes = found.card.classes
    if (positive := found.positive) is not None:
        sensitivity = f"{percent(found.sensitivities[positive].value)} of {quoted(classes[positive])}"
        specificity = f"{percent(found.specificities[positive].value)} of {quoted(classes[1 - positive])}"
        yield (
            f"It finds {sensitivity} (sensitivity) and {specificity} (specificity). The area under its ROC "
            f"curve is {found.area.value:.3f}, where guessing gives {_AREA_OF_GUESSING}."
        )
        return
    swaps = np.triu(found.card.confusion + found.card.confusion.T, 1)
    if swaps.max() > 1:
        pair = classes[list(np.unravel_index(swaps.argmax(), swaps.shape))]
        yield f"{some(pair)} are confused most often: {swaps.max() / swaps.sum():.0%} of the mistakes."


def _on_the_test_set(analysis: Analysis, found: Performance) -> Iterator[str]:
    rows = counted(found.card.n, "row")
    yield f"In the test set of {rows}, the model misclassifies {with_interval(*found.error)}."
    model = analysis.subject
    if model.fitted.recipe.priors is None and found.error.low > model.interval[1]:
        yield (
            "That is clearly more than expected: either the test rows come from other conditions, or the "
            "training rows are not independent. For rows like the test set's, go by its figure."
        )
