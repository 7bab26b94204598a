"""The entry to fitting: learn from any source, learn more, or join what was learnt apart."""

from collections.abc import Sequence
from dataclasses import replace

from gausskit.data.roster import with_declared
from gausskit.data.source import Source
from gausskit.data.spelling import alike, as_text, respelled, typing_of
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.features.fences import Fences
from gausskit.fitting.incremental import Learner
from gausskit.fitting.method import Method
from gausskit.fitting.refining import carried, merged
from gausskit.fitting.tally import Tally, merge_tallies
from gausskit.messages import distinct
from gausskit.model.fitted import Fitted
from gausskit.model.outliers import Outliers
from gausskit.types import Labels, Names


def learn(source: Source, method: Method) -> Fitted:
    """Fit the rows of a source."""
    fitted = method.fit(source)
    return replace(fitted, reading_notes=tuple(source.notes)) if source.notes else fitted


def learn_more(earlier: Fitted, source: Source) -> Fitted:
    """Add rows to a result, keeping its recipe and its other parts."""
    return replace(Learner.resume(earlier).add(source).fitted, final=earlier.final)


def learn_together(lead: Fitted, results: Sequence[Fitted]) -> Fitted:
    """The fit to all the rows behind these results, under the recipe of `lead`."""
    apart = [Tally.of_finished(result.schema, result.moments, result.em_notes) for result in results]
    schemas = [part.schema for part in apart]
    parts = [part.under(part.schema.among(schemas).features) for part in apart]
    if {part.classes.dtype.kind for part in parts} in ({"i"}, {"f"}):
        tally = merge_tallies(parts)
    else:
        known = lead.moments.classes
        tally = merge_tallies([_spelled_like(part, known) for part in parts])
        tally = tally.relabelled(typing_of(tally.classes, known))
    moments, notes = tally.settle(lead.recipe, None)
    refinements = [
        result.refinement and carried(result.refinement, part, tally)
        for result, part in zip(results, apart, strict=True)
    ]
    declared = None
    for result in results:
        declared = result.declared if declared is None else with_declared(declared, result.declared)
    missing = distinct(*(schema.missing for schema in schemas))
    return replace(
        lead.with_moments(moments),
        # Merged columns are in the order of the first part.
        schema=replace(tally.schema.labelled_like(lead.schema), missing=missing),
        features=_merged_features(lead, results, moments.names),
        refinement=merged(refinements, [result.moments.counts.sum() for result in results]),
        outliers=lead.outliers and Outliers(sum(r.outliers.count for r in results if r.outliers), None),
        declared=declared,
        em_notes=notes,
        reading_notes=distinct(*(tally.schema.renewed(each.reading_notes, each.schema) for each in results)),
    )


def _merged_features(lead: Fitted, results: Sequence[Fitted], names: Names) -> FeatureMap:
    """A model without fences lets in every value."""
    fences = [result.features for result in results if isinstance(result.features, Fences)]
    if len(fences) == len(results):
        return Fences.around(fences, names)
    return IDENTITY if fences else lead.features


def _spelled_like(tally: Tally, known: Labels) -> Tally:
    """The tally under text labels that match the `known` ones. Labels that it tells apart stay apart."""
    if alike(tally.classes):
        return tally.relabelled(as_text)
    return tally.relabelled(lambda labels: respelled(as_text(labels), known))
