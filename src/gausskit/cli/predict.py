"""The predict command."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import polars as pl

from gausskit.cli import console
from gausskit.cli.outputs import check_csv_name, check_output
from gausskit.cli.reading import reading
from gausskit.data.rows import ArrayRows
from gausskit.data.spelling import as_text
from gausskit.features.fences import wild_cells_of
from gausskit.features.wild_cells import WildCells
from gausskit.io.advice import Message
from gausskit.io.columns.encoding import Unseen, encoded, merge_unseen, unseen_levels, unseen_notes
from gausskit.io.files import FileSource
from gausskit.io.output import as_csv, replace_file, write_all
from gausskit.io.tables.headings import unmatched
from gausskit.model.canonical import by_variate
from gausskit.model.classifier import spans_to_score
from gausskit.model.fitted import Fitted
from gausskit.persist import model_file
from gausskit.scorer import Scorer


class _Piece(NamedTuple):
    """Rows few enough for their scores to stay small."""

    rows: ArrayRows
    kept: pl.DataFrame
    """The columns to copy to the output."""
    is_first: bool


def predict(options: Namespace) -> None:
    check_output(options.output, [options.model])
    check_csv_name(options.output, "predict")
    saved = model_file.load(options.model)
    fitted = saved.fitted
    if options.reject is not None and fitted.calibration is None:
        console.note(
            "This model was not calibrated on held-out cases, so --reject keeps its share only for Gaussian "
            "classes. gausskit fit calibrates any model."
        )
    render = partial(_render, saved, options.scores, options.reject)
    with (
        reading(options, None, fitted.schema, bar=bool(options.output) or not sys.stdout.isatty()) as data,
        replace_file(options.output) if options.output else nullcontext(sys.stdout.buffer) as stream,
    ):
        identifier = data.files.table.shared([fitted.schema.identifier] if fitted.schema.identifier else [])
        pieces = _pieces(data.files, [*unmatched(identifier, options.keep), *options.keep], fitted)
        if data.client is None:
            texts: Iterator[bytes] = map(render, pieces)
        else:
            from gausskit.io.cluster_files import map_in_order

            texts = map_in_order(data.client, render, pieces)
        if stream.isatty():  # a pipe or a file gets each label as it is spelled
            texts = (console.printable_lines(text.decode()).encode() for text in texts)
        for text in texts:
            write_all(text, stream)


def _pieces(files: FileSource, keep: list[str], fitted: Fitted) -> Iterator[_Piece]:
    unseen: Unseen = {}
    wild = WildCells.none(fitted.schema.n_features)
    for read, chunk in files.chunks(list(dict.fromkeys(keep))):
        unseen = merge_unseen([unseen, unseen_levels(fitted.schema, read)])
        batch = encoded(fitted.schema, read)
        wild = WildCells.total([wild, wild_cells_of(fitted.features, batch)])
        for span in spans_to_score(batch, len(fitted.classifier.classes)):
            is_first = batch.rows.first_row + span.start == 0
            yield _Piece(ArrayRows(batch.rows.view(span)), chunk.texts[span], is_first)
    files.table.add_notes(map(Message, [*unseen_notes(unseen), *wild.notes(fitted.moments.columns)]))


def _render(saved: model_file.Saved, with_variates: bool, alpha: float | None, piece: _Piece) -> bytes:
    scorer = Scorer(saved)
    labels = as_text(scorer.classes_).tolist()
    posteriors = scorer.predict_proba(piece.rows)
    predicted = pl.Series(labels).gather(saved.fitted.decisions(posteriors))
    by_class = {f"p_{label}": p for label, p in zip(labels, posteriors.T, strict=True)}
    columns = {"predicted": predicted} | by_class
    if with_variates:
        columns |= by_variate(scorer.transform(piece.rows))
    if alpha is not None:
        typicality = scorer.typicality(piece.rows)
        rejected = pl.Series(typicality < alpha)
        columns |= {
            "predicted": predicted.set(rejected, None),
            "typicality": pl.Series(typicality, nan_to_null=True),
            "rejected": rejected,
        }
    copied = {f"{name} (input)" if name in columns else name: piece.kept[name] for name in piece.kept.columns}
    return as_csv(pl.DataFrame(copied | columns), header=piece.is_first)
