"""ROC curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gausskit.data.labels import shown_order
from gausskit.io.targets import declared_order
from gausskit.plot import style
from gausskit.plot.scored import ScoredRows, scored_rows
from gausskit.stats.performance import Performance
from gausskit.stats.ranking import Ranking, odds

_STEPS = 2000
"""Along a curve. Finer ones could not be seen, and would swell an SVG file."""

_MOST_COLOURED = 5
"""Of more classes than there are colours, only so many are named: those with the least areas."""

_FAINT = "#bbbbbb"


def roc(
    y: Any, posteriors: Any, classes: Any = None, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """Sensitivity against 1 - specificity at every cut-off, with the area under each curve (AUC).

    Two classes give one curve, for the second. More give one for each against the rest. `posteriors` and
    `classes` are as for `calibration`.
    """
    ax, _ = _curves(scored_rows(y, posteriors, classes, sample_weight), declared_order(y), ax)
    return ax


def draw_roc(found: Performance, ax: Axes | None = None) -> Axes:
    """With a dot where the model's own decisions lie."""
    rows = found.rows
    scored = ScoredRows(found.card.classes, rows.codes, rows.posteriors, rows.weights)
    ax, named = _curves(scored, found.label_order, ax)
    for k, colour in named.items():
        point = 1 - found.specificities[k].value, found.sensitivities[k].value
        ax.scatter(*point, color=colour, edgecolors="white", s=50, zorder=3)
    return ax


def _curves(rows: ScoredRows, declared: Sequence[str], ax: Axes | None) -> tuple[Axes, dict[int, str]]:
    """Also the colour of each class that the legend names."""
    style.refuse_crowd(len(rows.classes))
    order = shown_order(rows.classes, declared).tolist()
    scores = odds(rows.posteriors)
    rankings = {
        k: ranking
        for k in (order[1:] if len(order) == 2 else order)
        if (ranking := Ranking.of(scores[:, k], rows.codes == k, rows.weights)) is not None
    }
    if not rankings:
        raise ValueError("A ROC curve needs rows of two classes.")
    ax = style.canvas(ax)
    n_earlier = sum(line.get_gid() == "roc" for line in ax.lines)
    colours = {k: style.colour(n_earlier if len(order) == 2 else k) for k in rankings}
    if not style.has_own_colour(len(order)):
        weakest = sorted(rankings, key=lambda k: rankings[k].area)[:_MOST_COLOURED]
        colours = {k: style.colour(place) for place, k in enumerate(weakest)}
        style.remark(ax, "The weakest classes are named")

    ax.plot([0, 1], [0, 1], color=style.INK, linewidth=0.8, linestyle=":")
    for k in [*(k for k in rankings if k not in colours), *colours]:
        across, up = rankings[k].curve
        # Both ends of any long stretch are kept, so its corners stay where they are.
        moves = np.flatnonzero(np.diff(np.floor((across + up) * _STEPS)))
        kept = np.unique(np.r_[0, moves, moves + 1, len(up) - 1])
        label = f"{style.shown(rows.classes[k])} (AUC {rankings[k].area:.3f})"
        ax.plot(
            across[kept],
            up[kept],
            color=colours.get(k, _FAINT),
            label=label,
            gid="roc" if k in colours else None,
        )
    named = [line for line in ax.lines if line.get_gid() == "roc"]
    style.legend(ax, [(line, str(line.get_label())) for line in named], "lower right")
    ax.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="sensitivity")
    return ax, colours
