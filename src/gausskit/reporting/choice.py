"""What a fit chose, what that gained and which columns it goes by, for the commands and the report alike."""

from collections.abc import Callable
from typing import Any

from gausskit.messages import counted, percent, word_list
from gausskit.model.estimate import IN_COMMANDS, runs_in_words
from gausskit.model.fitted import Fitted
from gausskit.model.parameters import selected

_MOST_NAMED = 5
_LEAST_INFLUENCE = 0.02
"""Columns in one sentence, and the share under which one is not worth a place there."""

_MOST_SELECTED = 50
"""A panel of columns is what its reader came for, so far more of those are named."""


def size_in_words(fitted: Fitted) -> str:
    moments = fitted.moments
    rows = counted(round(moments.sizes.sum(), 1), "row")
    return f"{rows}, {counted(fitted.schema.n_columns, 'column')}, {counted(len(moments.classes), 'class')}"


def outcome_in_words(fitted: Fitted) -> list[str]:
    """All that a command says of a fit."""
    outliers = [] if fitted.outliers is None else [fitted.outliers.in_words()]
    judged = [*_estimate_in_words(fitted), *_gain_in_words(fitted)]
    return [*outliers, *choice_in_words(fitted), *judged, *influence_in_words(fitted)]


def choice_in_words(fitted: Fitted) -> list[str]:
    said = [] if fitted.refinement is None else [f"Chose {fitted.refinement.in_words()}."]
    if fitted.chosen_settings:
        subject = "The single clouds have" if said else "Chose one cloud for each class, with"
        said.append(f"{subject} {fitted.recipe.in_words()}.")
    return said + selection_in_words(fitted)


def selection_in_words(fitted: Fitted, quote: Callable[[Any], str] = repr) -> list[str]:
    if not fitted.model.screening.weak:
        return []
    return [f"Those are {word_list(selected(fitted.model), quote, _MOST_SELECTED)}, the strongest first."]


def _estimate_in_words(fitted: Fitted) -> list[str]:
    if (estimate := fitted.estimate) is None:
        return []
    basis = estimate.basis
    low, high = map(percent, estimate.interval)
    corrected = ", corrected for the tuning" if fitted.chosen_settings else ""
    said = [
        f"Estimated error on new {basis.unit}s: {percent(estimate.error)} (95% interval {low} to {high}; "
        f"from holding out {basis.in_words()}{corrected})."
    ]
    if estimate.runs_error is not None:
        said.append(runs_in_words(estimate.runs_error, estimate.error, IN_COMMANDS))
    return said


def _gain_in_words(fitted: Fitted) -> list[str]:
    estimate = fitted.estimate
    if estimate is None or estimate.lda_error is None:
        return []
    tame = " and without the wild values" if fitted.features.notes else ""
    said = (
        f"On the same {estimate.basis.unit}s{tame}, the error of plain LDA is {percent(estimate.lda_error)}"
    )
    if estimate.unblended_error is not None:
        said += f", and that of the single clouds alone {percent(estimate.unblended_error)}"
    return [f"{said}."]


def influence_in_words(fitted: Fitted, quote: Callable[[Any], str] = repr) -> list[str]:
    """Only for a mixture or a blend, which has no coefficients to read."""
    if fitted.refinement is None:
        return []
    leading = list(fitted.influence.items())[:_MOST_NAMED]
    named = [f"{quote(name)} ({share:.0%})" for name, share in leading if share >= _LEAST_INFLUENCE]
    if not named:
        return ["Its predictions rest on many columns, none of which stands out."]
    return [f"Its predictions depend most on {word_list(named, str)}."]
