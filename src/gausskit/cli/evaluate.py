"""The evaluate command."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gausskit.cli import console
from gausskit.cli.predict import spans_to_score
from gausskit.cli.reading import reading, target_of
from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.data.sample import Sample, merge_samples
from gausskit.data.source import reduce_both
from gausskit.data.spelling import match_labels
from gausskit.features.fences import wild_cells_of
from gausskit.features.wild_cells import WildCells
from gausskit.io.columns.rule import may_identify
from gausskit.io.files import FileSource
from gausskit.messages import counted, listing
from gausskit.model.classifier import BayesClassifier
from gausskit.model.fitted import Fitted
from gausskit.persist import model_file
from gausskit.stats.confusion import by_class, confusion_matrix
from gausskit.validation.grouping import Grouping
from gausskit.validation.intervals import Precision, wilson_interval
from gausskit.validation.scorecard import Scorecard

_MOST_CLASSES_SHOWN = 26
"""In a confusion matrix. It allows for an alphabet, and more could not be read in a terminal."""

_MOST_GROUPED_ROWS = 50_000
"""Kept to see how the groups' errors spread. From all the rows, each limit would be nearer by under 0.005."""


class _Marks(NamedTuple):
    card: Scorecard
    mistakes: Sample | None
    """If rows may have groups: a column that is 1 for each mistake."""


def evaluate(options: Namespace) -> None:
    fitted = model_file.load(options.model).fitted
    with reading(options, target_of(options, fitted.schema), fitted.schema) as data:
        _seek_groups(data.files, fitted)
        marks, wild = reduce_both(
            data.source,
            (partial(_mark, fitted.classifier), _merged),
            (partial(wild_cells_of, fitted.features), WildCells.total),
        )
    card, mistakes = marks
    console.note(*wild.notes(fitted.moments.columns))
    if card.n == 0:
        raise ValueError("There are no rows to score: every weight is zero.")
    low, high = _interval(card, mistakes)
    if options.json:
        figures = {
            "rows": card.n,
            "accuracy": 1 - card.error,
            "error": card.error,
            "error_interval": [low, high],
            "log_loss": card.log_loss,
            "brier": card.brier,
            "classes": card.classes.tolist(),
            "confusion": card.confusion.tolist(),
        }
        console.show(json.dumps(figures))
        return
    tables = [by_class(card, fitted.schema.label_order)]
    if len(card.classes) <= _MOST_CLASSES_SHOWN:
        tables.append(confusion_matrix(card, fitted.schema.label_order))
    console.show(
        f"Accuracy {1 - card.error:.2%} on {counted(card.n, 'row')}: "
        f"error {card.error:.2%} (95% interval {low:.2%} to {high:.2%}).\n"
        f"Log-loss {card.log_loss:.4g}, Brier score {card.brier:.4g}.",
        *tables,
    )


def _seek_groups(files: FileSource, fitted: Fitted) -> None:
    """Unless told otherwise, in the column that the model had them in, or else in any sure identifier."""
    if files.identifiers is None:
        return
    column = fitted.estimate and fitted.estimate.basis.column
    as_in_the_model = files.table.shared([column] if isinstance(column, str) else [])
    sure = [name for name in files.identifiers if may_identify(name, by_name_alone=True)]
    files.identifiers = as_in_the_model or sure


def _interval(card: Scorecard, mistakes: Sample | None) -> tuple[float, float]:
    if mistakes is None or (grouping := Grouping.among(mistakes.kept)) is None:
        low, high = wilson_interval(card.error, card.n)
        return float(low), float(high)
    console.note(f"The interval allows for {grouping.basis(mistakes.kept).in_words()}.")
    return Precision.of(mistakes.values[:, 0], mistakes.weights, grouping.cases).interval(card.error)


def _mark(classifier: BayesClassifier, batch: Batch) -> _Marks:
    classes = classifier.classes
    positions = match_labels(batch.classes, classes)
    weights = batch.frequencies
    if (unknown := positions < 0).any():
        raise ValueError(
            f"The data has {listing('label', batch.classes[unknown])}, but the model knows only "
            f"{listing('class', classes)}. Correct the labels, or add the class with gausskit update."
        )

    truth = positions[batch.codes]
    mistakes = np.empty((len(truth), 1))
    cards: list[Scorecard] = []
    for span in spans_to_score(batch, len(classes)):
        posteriors = classifier.posteriors(ArrayRows(batch.rows.view(span)))
        decisions = classifier.rule.choose(posteriors)
        mistakes[span, 0] = decisions != truth[span]
        cards = [
            Scorecard.total(
                [*cards, Scorecard.of(classes, truth[span], posteriors, decisions, weights[span])]
            )
        ]
    if batch.groups is None:
        return _Marks(cards[0], None)
    marked = Batch.unlabelled(ArrayRows(mistakes, first_row=batch.rows.first_row), batch.weights)
    return _Marks(cards[0], Sample.of(replace(marked, groups=batch.groups), _MOST_GROUPED_ROWS))


def _merged(parts: Sequence[_Marks]) -> _Marks:
    samples = [part.mistakes for part in parts if part.mistakes is not None]
    return _Marks(Scorecard.total([part.card for part in parts]), merge_samples(samples) if samples else None)
