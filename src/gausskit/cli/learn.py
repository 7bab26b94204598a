"""The commands that write a model: fit, update and merge."""

from argparse import Namespace
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from gausskit.cli import console
from gausskit.cli.reading import reading, target_of
from gausskit.cli.settings import priors_of, request_of
from gausskit.data.spelling import alike, match_labels
from gausskit.fitting.learning import learn, learn_more, learn_together
from gausskit.io.locking import locked
from gausskit.messages import listing
from gausskit.model.estimate import IN_COMMANDS
from gausskit.model.screening import ONE_ROW_EACH
from gausskit.persist import model_file
from gausskit.persist.model_file import Saved
from gausskit.reporting.choice import outcome_in_words, size_in_words
from gausskit.validation.judging import judging

_MANY_CLASSES = 20
_FEW_ROWS = 10
"""So many classes that average so few rows are more often the values of a measurement."""


def fit(options: Namespace) -> None:
    request = request_of(options)
    kind = options.model
    method = judging(request.method(kind))
    with reading(options, options.target) as data:
        fitted = learn(data.source, method)
    if fitted.estimate is None:
        raise ValueError(ONE_ROW_EACH)
    identifier = options.id and data.files.table.matched([options.id])[0]
    schema = replace(data.labelling(fitted.schema), identifier=identifier)
    with _alone_with(options.output):
        _save(
            options.output,
            Saved(replace(fitted, schema=schema), kind.estimator, options=request.choices(kind)),
        )
    console.note(*fitted.estimate.basis.notes(IN_COMMANDS))
    for line in outcome_in_words(fitted):
        console.show(line)


def update(options: Namespace) -> None:
    with _alone_with(options.output or options.model):
        _update(options)


def _update(options: Namespace) -> None:
    saved = model_file.load(options.model)
    schema = saved.fitted.schema
    with reading(options, target_of(options, schema), schema) as data:
        fitted = learn_more(saved.fitted, data.source)
    fitted = replace(fitted, schema=replace(fitted.schema, missing=data.files.table.missing))
    if options.priors:
        fitted = replace(fitted, recipe=replace(fitted.recipe, priors=priors_of(options.priors)))
    _save(options.output or options.model, saved._replace(fitted=fitted))
    classes = fitted.moments.classes
    if len(added := classes[match_labels(classes, saved.fitted.moments.classes) < 0]):
        console.note(f"Added {listing('class', added)}.")
    if filled := (fitted.schema.names or ())[schema.n_columns :]:
        console.note(f"Added {listing('column', filled)}, in which the earlier rows had no values.")
    for name, before in schema.categories.items():
        if levels := [level for level in fitted.schema.categories[name].levels if level not in before]:
            console.note(f"Added {listing('level', levels)} to {name!r}.")
    if fitted.chosen_settings:
        console.note("The tuned settings were kept. To tune again, fit on all the files.")


def merge(options: Namespace) -> None:
    with _alone_with(options.output):
        _merge(options)


def _merge(options: Namespace) -> None:
    models = [model_file.load(path) for path in options.models]
    for path, saved in zip(options.models, models, strict=True):
        if odd := model_file.differences(models[0], saved):
            raise ValueError(
                f"{options.models[0]} ({models[0].estimator}) and {path} ({saved.estimator}) differ in their "
                f"{' and '.join(odd)}. Fit them with the same options."
            )
    # Tuned models differ in their settings, and the one that saw most rows knows best.
    lead = max(models, key=lambda saved: saved.fitted.moments.counts.sum())
    merged = learn_together(lead.fitted, [saved.fitted for saved in models])
    _save(options.output, lead._replace(fitted=merged))
    if lead.fitted.chosen_settings:
        console.note("The tuned settings are those of the model with most rows.")
    if merged.refinement is not None:
        console.note(f"The result is {merged.refinement.in_words()}.")


def _alone_with(path: str) -> AbstractContextManager[None]:
    """Two commands that read the same model would each save it without the other's rows."""
    return locked(path, partial(console.note, f"Waiting for another command to finish with {path}."))


def _save(path: str, saved: Saved) -> None:
    moments = saved.fitted.moments
    notes = saved.fitted.notes  # they build the model, which may fail
    model_file.save(path, saved)
    console.note(*notes, *saved.fitted.stale_notes)
    if twins := alike(moments.classes):
        console.note(f"Kept apart {listing('class', twins)}, which differ only in spelling.")
    if len(moments.classes) > max(_MANY_CLASSES, moments.sizes.sum() / _FEW_ROWS):
        console.note(
            f"The classes average under {_FEW_ROWS} rows. Check that the target is not a measurement."
        )
    console.show(f"Saved {path}: {saved.estimator} on {size_in_words(saved.fitted)}.")
