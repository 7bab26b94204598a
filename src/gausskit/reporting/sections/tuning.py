"""What tuning chose, if the page is about the tuned model; and what a blend or a mixture goes by."""

from collections.abc import Iterator
from functools import partial

from gausskit import plot
from gausskit.reporting.choice import choice_in_words
from gausskit.reporting.parts import Part, picture
from gausskit.stats.analysis import Analysis
from gausskit.stats.table import Figures


def parts(analysis: Analysis) -> Iterator[Part]:
    fitted = analysis.subject.fitted
    if said := choice_in_words(fitted):
        yield " ".join(said)
    if fitted.search is not None:
        yield picture("Tuning", "Lighter is better; the star is the choice.", partial(plot.tuning, fitted))
    if fitted.refinement is None:
        return
    yield (
        "Mixtures and curved boundaries are learnt again without a fifth of the cases at a time, or a tenth "
        "if the rows are few."
    )
    columns = {
        "variable": list(fitted.influence),
        "share": [f"{share:.1%}" for share in fitted.influence.values()],
    }
    note = "Each variable's share in how far the probabilities move when one variable is shuffled."
    yield Figures(f"What the {'blend' if fitted.chosen_settings else 'mixture'} depends on", columns, [note])
