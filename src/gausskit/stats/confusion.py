"""Tables of a model's performance: its measures, which classes are found, and what they are taken for."""

import math
from typing import Any

from gausskit.messages import printable
from gausskit.stats.performance import Estimate, Performance
from gausskit.stats.table import Figures, Table

_AS_PERCENT = ".1%"
_AS_DECIMAL = ".3f"


def measures(found: Performance) -> Table:
    rows = {
        "accuracy": (found.error.complement(), _AS_PERCENT),
        "balanced accuracy": (found.balanced_accuracy, _AS_PERCENT),
    }
    note = "The AUC is the mean over the classes, each against the rest."
    if (positive := found.positive) is not None:
        rows["sensitivity"] = found.sensitivities[positive], _AS_PERCENT
        rows["specificity"] = found.specificities[positive], _AS_PERCENT
        note = f"Sensitivity and specificity take “{printable(found.card.classes[positive])}” for positive."
    rows["AUC"] = found.area, _AS_DECIMAL
    rows["Cohen's kappa"] = Estimate(found.kappa), _AS_DECIMAL
    columns = {
        "measure": list(rows),
        "value": [_figure(estimate.value, style) for estimate, style in rows.values()],
        "95% interval": [_interval(*row) for row in rows.values()],
    }
    return Figures("Measures", columns, [note])


def by_class(found: Performance) -> Table:
    columns: dict[str, Any] = {
        "class": found.card.classes,
        "rows": [f"{size:,.10g}" for size in found.sizes.round(1)],
        "sensitivity": [_with_interval(each, _AS_PERCENT) for each in found.sensitivities],
        "specificity": [_with_interval(each, _AS_PERCENT) for each in found.specificities],
        "precision": [_figure(each, _AS_PERCENT) for each in found.precisions],
        "AUC": [_with_interval(each, _AS_DECIMAL) for each in found.areas],
    }
    note = (
        "Sensitivity (recall) is the share of a class that is found; specificity, of the other rows that are "
        "not taken for it; and precision, of its predictions that are right. In brackets are 95% intervals."
    )
    in_order = {name: [values[k] for k in found.class_order] for name, values in columns.items()}
    return Figures("By class", in_order, [note])


def confusion_matrix(found: Performance) -> Table:
    classes = found.card.classes
    confusion = found.card.confusion[found.class_order]
    predicted = {f"as {printable(classes[k])}": confusion[:, k] for k in found.class_order}
    return Table("Confusion matrix", {"true class": classes[found.class_order]} | predicted)


def _figure(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)


def _interval(estimate: Estimate, style: str) -> str:
    return "" if math.isnan(estimate.low) else f"{estimate.low:{style}} to {estimate.high:{style}}"


def _with_interval(estimate: Estimate, style: str) -> str:
    if math.isnan(estimate.value):
        return ""
    return f"{estimate.value:{style}} ({_interval(estimate, style).replace('%', '')})"
