"""Which variables separate the classes, and in which direction."""

from collections.abc import Iterator

import numpy as np

from gausskit.data.categories import Indicator
from gausskit.reporting.wording import quoted, some, style_for
from gausskit.stats.analysis import LEVEL, Analysis, is_clear
from gausskit.stats.marginals import Marginals
from gausskit.types import Indices
from gausskit.validation.unavailable import Unavailable

_MOST_STRONGEST = 3
_MOST_SELECTED = 5
"""Names in one sentence. The tables have the rest."""

_DIGITS = 3
"""Of the gap between two means."""

_TIE_DECIMALS = 9
"""Two levels always tie, and then the later is named, as it is more often the yes."""


def variables(analysis: Analysis) -> Iterator[str]:
    tests = analysis.f_tests
    if isinstance(tests, Unavailable):
        yield f"This could not be tested. {tests.reason}"
        return
    names, firsts, categories = analysis.variables
    clear = analysis.clear_variables
    strongest = clear[:_MOST_STRONGEST]
    if not clear:
        yield f"No variable's mean differs clearly between the classes on its own{_given_many(len(tests))}."
    else:
        verb = "is" if len(clear) == 1 else "are"
        yield f"Taken alone, the strongest {verb} {some(names[j] for j in strongest)}."
    for j in strongest:
        marginals = analysis.marginals
        yield (
            _of_a_category(marginals, categories[j])
            if j in categories
            else _of_a_number(marginals, firsts[j])
        )
    if len(clear) > _MOST_STRONGEST:
        share = "All" if len(clear) == len(tests) else f"{len(clear):,} of the"
        yield f"{share} {len(tests):,} variables differ clearly between the classes{_given_many(len(tests))}."
    yield from _together(analysis)
    if analysis.has_untamed_cells:
        yield "Wild values, which are named under what is doubtful, may hide a variable's differences."


def _given_many(n_tests: int) -> str:
    return ", allowing for the number of tests" if n_tests > 1 else ""


def _of_a_number(found: Marginals, feature: int) -> str:
    means = found.means[:, feature]
    high = np.nanargmax(means)
    low = np.nanargmin(means)
    style = style_for(means[high] - means[low], _DIGITS)
    name = quoted(found.columns[feature])
    highest = f"{quoted(found.classes[high])} (mean {means[high]:{style}})"
    lowest = f"{quoted(found.classes[low])} ({means[low]:{style}})"
    if len(means) == 2:
        return f"{name} is higher in {highest} than in {lowest}."
    return f"{name} is highest in {highest} and lowest in {lowest}."


def _of_a_category(found: Marginals, features: Indices) -> str:
    """By the level whose share differs most between the classes."""
    # Weighing by the size of a class keeps a tiny one from deciding.
    last_first = features[::-1]
    feature = int(last_first[found.observed.between_squares[last_first].round(_TIE_DECIMALS).argmax()])
    level = found.columns[feature]
    assert isinstance(level, Indicator)
    shares = found.means[:, feature]
    high = np.nanargmax(shares)
    low = np.nanargmin(shares)
    return (
        f"{quoted(level.category.name)} is {quoted(level.level)} in {shares[high]:.0%} of "
        f"{quoted(found.classes[high])}, but in {shares[low]:z.0%} of {quoted(found.classes[low])}."
    )


def _together(analysis: Analysis) -> Iterator[str]:
    """Nothing unless some test finds a difference, since a search always finds something in noise."""
    steps = analysis.stepwise
    differ = analysis.clear_variables or analysis.wilks_p < LEVEL
    if not differ or isinstance(steps, Unavailable) or len(steps.selected) <= 1:
        return
    yield f"Taken together, stepwise selection keeps {some(steps.selected, _MOST_SELECTED)}, in that order."
    is_sure = is_clear(steps["p"], len(analysis.variables.names))
    sure = {name for name, own in zip(steps.columns["variable"], is_sure, strict=True) if own}
    if unsure := [name for name in steps.selected if name not in sure]:
        which = some(unsure) if len(steps.selected) <= _MOST_SELECTED + 1 else f"{len(unsure):,} of those"
        yield f"{which} may have got in by chance."
