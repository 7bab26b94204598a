"""The evaluate command."""

import json
import math
from argparse import Namespace
from functools import partial
from typing import Any

from gausskit.cli import console
from gausskit.cli.outputs import check_output
from gausskit.cli.reading import reading, target_of
from gausskit.cli.remedies import with_options
from gausskit.io.columns.rule import may_identify
from gausskit.io.files import FileSource
from gausskit.messages import counted
from gausskit.model.fitted import Fitted
from gausskit.persist import model_file
from gausskit.stats.confusion import by_class, confusion_matrix, measures
from gausskit.stats.evaluation import Evaluation
from gausskit.stats.performance import Estimate, Performance

_MOST_CLASSES_SHOWN = 26
"""In a confusion matrix. It allows for an alphabet, and more could not be read in a terminal."""


def evaluate(options: Namespace) -> None:
    if options.roc is not None:
        from gausskit.cli.figures import figure_format, save_figure
        from gausskit.plot.roc_curves import draw_roc

        figure_format(options.roc)
        check_output(options.roc, [options.model, *options.data], "--roc")
    fitted = model_file.load(options.model).fitted
    evaluated, _ = evaluation(options, fitted, fitted.estimate and fitted.estimate.basis.column)
    console.note(*evaluated.notes)
    found = evaluated.performance
    console.show(*([json.dumps(_as_json(found))] if options.json else _as_text(found)))
    if options.roc is not None:
        save_figure(options.roc, partial(draw_roc, found))
        console.note(f"Drew {options.roc}.")


def evaluation(options: Namespace, fitted: Fitted, group_column: Any) -> tuple[Evaluation, list[str]]:
    """Also the notes on how the rows were read, which have been shown."""
    with reading(options, target_of(options, fitted.schema), fitted.schema) as data:
        _seek_groups(data.files, group_column)
        found = Evaluation.of(fitted, data.source)
    return found, with_options(options, data.messages)


def _seek_groups(files: FileSource, column: Any) -> None:
    """Unless told otherwise, in the column that the model had them in, or else in any sure identifier."""
    if files.identifiers is None:
        return
    as_in_the_model = files.table.shared([column] if isinstance(column, str) else [])
    sure = [name for name in files.identifiers if may_identify(name, by_name_alone=True)]
    files.identifiers = as_in_the_model or sure


def _as_text(found: Performance) -> list[Any]:
    card = found.card
    error, low, high = found.error
    headline = (
        f"Accuracy {1 - error:.2%} on {counted(card.n, 'row')}: "
        f"error {error:.2%} (95% interval {low:.2%} to {high:.2%}).\n"
        f"Log-loss {card.log_loss:.4g}, Brier score {card.brier:.4g}."
    )
    matrix = [confusion_matrix(found)] if len(card.classes) <= _MOST_CLASSES_SHOWN else []
    return [headline, measures(found), by_class(found), *matrix]


def _as_json(found: Performance) -> dict[str, Any]:
    card = found.card
    overall = {"error": found.error, "balanced_accuracy": found.balanced_accuracy, "auc": found.area}
    each = {"sensitivity": found.sensitivities, "specificity": found.specificities, "class_auc": found.areas}
    figures: dict[str, Any] = {"rows": card.n, "accuracy": 1 - card.error}
    for name, estimate in overall.items():
        figures |= {name: _number(estimate.value), f"{name}_interval": _interval(estimate)}
    figures |= {"kappa": _number(found.kappa), "log_loss": card.log_loss, "brier": card.brier}
    figures |= {"classes": card.classes.tolist(), "confusion": card.confusion.tolist()}
    for name, estimates in each.items():
        figures[name] = [_number(estimate.value) for estimate in estimates]
        figures[f"{name}_interval"] = list(map(_interval, estimates))
    return figures | {"precision": list(map(_number, found.precisions.tolist()))}


def _number(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value


def _interval(estimate: Estimate) -> list[float] | None:
    return None if math.isnan(estimate.low) else [estimate.low, estimate.high]
