"""A line for each row of the data: what a fit without it made of it, and where it lies."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.rows import ArrayRows
from gausskit.data.sample import Sample, merge_samples
from gausskit.data.source import Source, chained
from gausskit.data.spelling import as_text
from gausskit.messages import counted
from gausskit.model.canonical import by_variate
from gausskit.model.classifier import spans_to_score
from gausskit.stats.analysis import Analysis
from gausskit.stats.atypical import typicality_of
from gausskit.types import Floats, Indices

_MOST_CELLS = 2**24
"""Rows times features and classes. They are held in memory, where a blend takes 1 GB for five million."""


def require_room(drawn: Sample) -> None:
    most = _MOST_CELLS // (drawn.kept.rows.shape[1] + len(drawn.classes))
    if not drawn.whole and drawn.offered > most:
        raise ValueError(
            f"With these columns, at most {counted(most, 'row')} can each be held out, and there are "
            f"{drawn.offered:,}. For so many, a model's own predictions are nearly the same."
        )


class Casewise(NamedTuple):
    """For every row, in order. One that had no label or no weight was in no fit, and has the code -1."""

    codes: Indices
    posteriors: Floats
    variates: Floats
    typicality: Floats

    @classmethod
    def of(cls, analysis: Analysis, every_row: Source) -> Casewise:
        """`every_row` has the features of the analysis, and no labels."""
        positions, held_out = _held_out(analysis)
        parts = every_row.numbered().reduce(partial(_scored, analysis, positions), chained)
        codes, posteriors, variates, typicality = map(np.concatenate, zip(*parts, strict=True))
        codes[positions], posteriors[positions], typicality[positions] = held_out
        return cls(codes, posteriors, variates, typicality)

    def labels(self, analysis: Analysis) -> list[str | None]:
        return np.append(as_text(analysis.classes), np.array([None]))[self.codes].tolist()

    def results(self, analysis: Analysis) -> dict[str, Any]:
        """As columns, under the names that the predict command gives them."""
        labels = as_text(analysis.classes)
        predicted = labels[analysis.subject.rule.choose(self.posteriors)].tolist()
        by_class = {f"p_{label}": p for label, p in zip(labels, self.posteriors.T, strict=True)}
        return (
            {"predicted": predicted} | by_class | by_variate(self.variates) | {"typicality": self.typicality}
        )


def _held_out(analysis: Analysis) -> tuple[Indices, tuple[Indices, Floats, Floats]]:
    """Where the rows that have weight are; and their classes, posteriors and typicality."""
    rows = analysis.drawn
    model = analysis.subject
    typicality = analysis.typicality
    if not rows.whole:
        rows = analysis.source.reduce(partial(Sample.of, capacity=rows.offered), merge_samples)
        model = model.on(model.panel.extended_to(rows))
        typicality = typicality_of(model)
    places = model.panel.rows_for(rows)
    return rows.positions, (rows.codes, model.posteriors[places], typicality[places])


def _scored(analysis: Analysis, held_out: Indices, batch: Batch) -> list[Casewise]:
    fitted = analysis.subject.fitted
    parts = []
    for span in spans_to_score(batch, len(analysis.classes)):
        values = batch.rows.view(span)
        posteriors = np.full((len(values), len(analysis.classes)), np.nan)
        typicality = np.full(len(values), np.nan)
        first = batch.rows.first_row + span.start
        is_new = np.ones(len(values), bool)
        is_new[held_out[slice(*held_out.searchsorted([first, first + len(values)]))] - first] = False
        if is_new.any():
            posteriors[is_new] = fitted.classifier.posteriors(ArrayRows(values[is_new]))
            typicality[is_new] = fitted.typicality.p_values(ArrayRows(values[is_new]))
        variates = analysis.linear.fitted.canonical.transform(ArrayRows(values))
        parts.append(Casewise(np.full(len(values), -1), posteriors, variates, typicality))
    return parts
