"""Tables of a scorecard: which classes are found, and what they are taken for."""

import numpy as np

from gausskit.linalg.blocks import sums_by
from gausskit.messages import printable
from gausskit.stats.table import Table
from gausskit.validation.scorecard import Scorecard


def by_class(card: Scorecard) -> Table:
    size = len(card.classes)
    rows = sums_by(card.truth, card.weights, size)
    right = sums_by(card.truth, card.weights * (card.truth == card.decisions), size)
    predicted = sums_by(card.decisions, card.weights, size)
    with np.errstate(invalid="ignore"):
        rates = {"recall": right / rows, "precision": right / predicted}
    return Table("By class", {"class": card.classes, "rows": rows} | rates)


def confusion_matrix(card: Scorecard) -> Table:
    predicted = {
        f"as {printable(label)}": column for label, column in zip(card.classes, card.confusion.T, strict=True)
    }
    return Table("Confusion matrix", {"true class": card.classes} | predicted)
