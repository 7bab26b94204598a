"""A model's marks on new labelled rows, however many."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.data.sample import Sample, merge_samples, sample_capacity
from gausskit.data.source import Source, reduce_both
from gausskit.data.spelling import match_labels
from gausskit.features.fences import wild_cells_of
from gausskit.features.wild_cells import WildCells
from gausskit.messages import listing
from gausskit.model.classifier import BayesClassifier, spans_to_score
from gausskit.model.fitted import Fitted
from gausskit.stats.performance import Marked, Performance
from gausskit.validation.cases import Cases
from gausskit.validation.grouping import Grouping
from gausskit.validation.scorecard import Scorecard

_LEAST_ROWS = 1000
_MOST_ROWS = 50_000
"""Kept for the ROC curves, and to see how groups spread. So many give an area to within about 0.005."""


@dataclass(frozen=True)
class Evaluation:
    performance: Performance
    notes: tuple[str, ...]

    @classmethod
    def of(cls, fitted: Fitted, source: Source) -> Evaluation:
        classifier = fitted.classifier
        marks, wild = reduce_both(
            source.numbered(),
            (partial(_mark, classifier), _merged),
            (partial(wild_cells_of, fitted.features), WildCells.total),
        )
        card, sample = marks
        if card.n == 0:
            raise ValueError("There are no rows to score: every weight is zero.")
        notes = list(wild.notes(fitted.moments.columns))
        if not sample.whole:
            notes.append(
                f"The ROC curves and AUC come from {len(sample.codes):,} of the rows, drawn at random."
            )
        cases = Cases(np.arange(len(sample.codes)), sample.weights)
        if (grouping := Grouping.among(sample.kept)) is not None:
            notes.append(f"The intervals allow for {grouping.basis(sample.kept).in_words()}.")
            cases = grouping.cases
        posteriors = sample.values
        codes = sample.kept.codes_among(card.classes)
        rows = Marked(
            codes, posteriors, classifier.rule.choose(posteriors), sample.batch().frequencies, cases
        )
        performance = Performance(card, rows, fitted.schema.label_order, are_independent=grouping is None)
        return cls(performance, tuple(notes))


class _Marks(NamedTuple):
    card: Scorecard
    sample: Sample
    """Of the rows' posteriors."""


def _mark(classifier: BayesClassifier, batch: Batch) -> _Marks:
    classes = classifier.classes
    positions = match_labels(batch.classes, classes)
    if (unknown := positions < 0).any():
        raise ValueError(
            f"The data has {listing('label', batch.classes[unknown])}, but the model knows only "
            f"{listing('class', classes)}. Correct the labels, or let the model learn from rows that have "
            "them."
        )
    truth = positions[batch.codes]
    weights = batch.frequencies
    capacity = sample_capacity(len(classes), _LEAST_ROWS, _MOST_ROWS)
    marks: list[_Marks] = []
    for span in spans_to_score(batch, len(classes)):
        posteriors = classifier.posteriors(ArrayRows(batch.rows.view(span)))
        card = Scorecard.of(
            classes, truth[span], posteriors, classifier.rule.choose(posteriors), weights[span]
        )
        rows = ArrayRows(posteriors, first_row=batch.rows.first_row + span.start)
        groups = batch.groups and batch.groups.take(np.arange(span.start, span.stop))
        sample = Sample.of(Batch(rows, classes, truth[span], weights[span], groups), capacity)
        marks = [_merged([*marks, _Marks(card, sample)])]
    return marks[0]


def _merged(parts: Sequence[_Marks]) -> _Marks:
    cards, samples = zip(*parts, strict=True)
    return _Marks(Scorecard.total(cards), merge_samples(samples))
