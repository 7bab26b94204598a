"""Tables of a scorecard: which classes are found, and what they are taken for."""

from collections.abc import Sequence

import numpy as np

from gausskit.data.labels import shown_order
from gausskit.linalg.blocks import sums_by
from gausskit.messages import printable
from gausskit.stats.table import Table
from gausskit.validation.scorecard import Scorecard


def by_class(card: Scorecard, declared: Sequence[str]) -> Table:
    order = shown_order(card.classes, declared)
    size = len(card.classes)
    rows = sums_by(card.truth, card.weights, size)
    right = sums_by(card.truth, card.weights * (card.truth == card.decisions), size)
    predicted = sums_by(card.decisions, card.weights, size)
    with np.errstate(invalid="ignore"):
        rates = {"recall": right / rows, "precision": right / predicted}
    columns = {"class": card.classes, "rows": rows} | rates
    return Table("By class", {name: values[order] for name, values in columns.items()})


def confusion_matrix(card: Scorecard, declared: Sequence[str]) -> Table:
    order = shown_order(card.classes, declared)
    confusion = card.confusion[order]
    predicted = {f"as {printable(card.classes[k])}": confusion[:, k] for k in order}
    return Table("Confusion matrix", {"true class": card.classes[order]} | predicted)
