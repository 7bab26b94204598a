"""The commands that apply a model: predict and evaluate."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial, reduce

import polars as pl

from gausskit.cli import console
from gausskit.cli.inputs import check_output, reading, target_of
from gausskit.core.blocks import slices
from gausskit.core.messages import counted, listing
from gausskit.core.model import Model
from gausskit.core.rows import ArrayRows, Batch
from gausskit.core.types import Floats
from gausskit.io import model_file
from gausskit.io.files import FileSource
from gausskit.io.output import as_csv, replace_file, write_all
from gausskit.io.spelling import as_text, match_labels
from gausskit.methods.fitting import Fitted
from gausskit.stats.scorecard import Scorecard, wilson_interval

_SCORES_AT_A_TIME = 2**20
_MOST_CLASSES_SHOWN = 26


def predict(options: Namespace) -> None:
    check_output(options.output, [options.model])
    if (options.output or "").lower().endswith((".parquet", ".xlsx", ".xls", ".gz", ".tsv")):
        raise ValueError(f"predict writes CSV, so {options.output} would be misnamed. End the name in .csv.")
    saved = model_file.load(options.model)
    render = partial(_render, saved.fitted, options.reject)
    with (
        reading(options, None, saved, bar=bool(options.output) or not sys.stdout.isatty()) as data,
        replace_file(options.output) if options.output else nullcontext(sys.stdout.buffer) as stream,
    ):
        pieces = _pieces(data.files, list(dict.fromkeys(options.keep)), len(saved.fitted.model.classes))
        if data.client is None:
            texts: Iterator[bytes] = map(render, pieces)
        else:
            from gausskit.io.cluster_files import map_in_order

            texts = map_in_order(data.client, render, pieces)
        for text in texts:
            write_all(text, stream)


def _pieces(
    files: FileSource, keep: list[str], n_classes: int
) -> Iterator[tuple[Floats, pl.DataFrame, bool]]:
    """Rows few enough for their scores to stay small, their kept columns, and whether they are the first."""
    for batch, chunk in files.chunks(keep):
        for span in _spans(batch, n_classes):
            yield batch.rows.view(span), chunk.texts[span], batch.rows.first_row + span.start == 0


def _spans(batch: Batch, n_classes: int) -> list[slice]:
    return slices(len(batch.codes), max(1, _SCORES_AT_A_TIME // n_classes))


def _render(fitted: Fitted, alpha: float | None, piece: tuple[Floats, pl.DataFrame, bool]) -> bytes:
    (values, kept, first), model = piece, fitted.model
    labels, posteriors = as_text(model.classes).tolist(), model.posteriors(ArrayRows(values))
    predicted = pl.Series(labels).gather(model.choose(posteriors))
    columns = {"predicted": predicted} | {f"p_{label}": p for label, p in zip(labels, posteriors.T)}
    if alpha is not None:
        typicality = fitted.typicality.p_values(ArrayRows(values))
        rejected = pl.Series(typicality < alpha)
        columns |= {
            "predicted": predicted.set(rejected, None),
            "typicality": typicality,
            "rejected": rejected,
        }
    copied = {f"{name} (input)" if name in columns else name: kept[name] for name in kept.columns}
    return as_csv(pl.DataFrame(copied | columns), header=first)


def evaluate(options: Namespace) -> None:
    saved = model_file.load(options.model)
    with reading(options, target_of(options, saved), saved) as data:
        card = data.source.reduce(partial(_scorecard, saved.fitted.model), Scorecard.total)
    if card.n == 0:
        raise ValueError("There are no rows to score: every weight is zero.")
    low, high = map(float, wilson_interval(card.error, card.n))
    if options.json:
        figures = {
            "rows": card.n,
            "accuracy": 1 - card.error,
            "error": card.error,
            "error_interval": [low, high],
        }
        figures |= {"log_loss": card.log_loss, "brier": card.brier}
        console.show(
            json.dumps(figures | {"classes": card.classes.tolist(), "confusion": card.confusion.tolist()})
        )
        return
    console.show(
        f"Accuracy {1 - card.error:.2%} on {counted(card.n, 'row')}: "
        f"error {card.error:.2%} (95% interval {low:.2%} to {high:.2%}).\n"
        f"Log-loss {card.log_loss:.4g}, Brier score {card.brier:.4g}.",
        card.by_class(),
        *[card.matrix()] * (len(card.classes) <= _MOST_CLASSES_SHOWN),
    )


def _scorecard(model: Model, batch: Batch) -> Scorecard:
    positions, weights = match_labels(batch.classes, model.classes), batch.frequencies
    if (unknown := positions < 0).any():
        raise ValueError(
            f"The data has {listing('label', batch.classes[unknown])}, but the model knows only "
            f"{listing('class', model.classes)}. Correct the labels, or add the class with gausskit update."
        )

    def score(span: slice) -> Scorecard:
        posteriors = model.posteriors(ArrayRows(batch.rows.view(span)))
        truth = positions[batch.codes[span]]
        return Scorecard.of(model.classes, truth, posteriors, model.choose(posteriors), weights[span])

    return reduce(lambda a, b: Scorecard.total([a, b]), map(score, _spans(batch, len(model.classes))))
