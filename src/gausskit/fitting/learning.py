"""The entry to fitting: learn from any source, learn more, or join what was learnt apart.

Labels from files are text while the rows are read, and get their type at the end.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from gausskit.data.batch import Batch
from gausskit.data.source import Source
from gausskit.data.spelling import alike, as_text, from_text, respelled, typed_labels
from gausskit.fitting.method import Method
from gausskit.fitting.tally import Tally, merge_tallies, tally_of
from gausskit.model.class_moments import ClassMoments, merge
from gausskit.model.fitted import Fitted
from gausskit.types import Labels, Names


def learn(source: Source, method: Method) -> Fitted:
    """Fit the rows of a source."""
    fitted = method.fit(source)
    return _relabelled(fitted, typed_labels(fitted.moments.classes, source))


def learn_more(earlier: Fitted, source: Source) -> Fitted:
    """Add rows to a result, keeping its recipe and its other parts."""
    if not source.labels_are_text:
        return _updated(earlier, source)
    known = earlier.moments.classes
    source = source.map(partial(_in_the_models_terms, known, earlier.schema.names))
    fitted = _updated(_relabelled(earlier, as_text(known)), source)
    return _relabelled(fitted, from_text(fitted.moments.classes, known))


def learn_together(lead: Fitted, results: Sequence[Fitted]) -> Fitted:
    """The fit to all the rows behind these results, under the recipe of `lead`."""
    parts = [result.moments for result in results]
    if {part.classes.dtype.kind for part in parts} in ({"i"}, {"f"}):
        moments = merge(parts)
    else:
        known = lead.moments.classes
        moments = merge([_spelled_like(part, known) for part in parts])
        moments = moments.relabelled(from_text(moments.classes, known))
    notes = dict.fromkeys(note for result in results for note in result.em_notes)
    return replace(
        lead,
        # Merged columns are in the order of the first part.
        schema=replace(results[0].schema, target=lead.schema.target, weights=lead.schema.weights),
        moments=moments.with_empty_columns_of(parts),
        em_notes=tuple(notes),
    )


def _updated(earlier: Fitted, source: Source) -> Fitted:
    source = source.map(earlier.features.apply)
    added = tally_of(source, earlier.moments.scatter.storage)
    tally = merge_tallies([Tally(earlier.schema, earlier.moments), added])
    moments, notes = tally.settle(earlier.recipe, source)
    return replace(earlier, moments=moments.with_empty_columns_of([earlier.moments]), em_notes=notes)


def _relabelled(fitted: Fitted, labels: Labels) -> Fitted:
    moments = fitted.moments.relabelled(labels)
    return fitted if moments is fitted.moments else replace(fitted, moments=moments)


def _spelled_like(moments: ClassMoments, known: Labels) -> ClassMoments:
    """The moments under text labels that match the `known` ones. Labels that they tell apart stay apart."""
    labels = as_text(moments.classes)
    return moments.relabelled(labels if alike(moments.classes) else respelled(labels, known))


def _in_the_models_terms(known: Labels, names: Names, batch: Batch) -> Batch:
    """A batch of text labels, with a model's spelling of its classes and columns."""
    return batch.with_rows(batch.rows.named(names)).relabelled(respelled(batch.classes, known))
