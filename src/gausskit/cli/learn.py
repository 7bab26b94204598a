"""The commands that write a model: fit, update and merge."""

from argparse import Namespace
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

from gausskit.cli import console
from gausskit.cli.reading import reading, target_of
from gausskit.data.spelling import alike, match_labels
from gausskit.fitting.learning import learn, learn_more, learn_together
from gausskit.fitting.method import Method
from gausskit.fitting.robust import Robust
from gausskit.io.locking import locked
from gausskit.messages import counted, listing, percent
from gausskit.model.estimate import IN_COMMANDS, ErrorEstimate, runs_in_words
from gausskit.model.screening import ONE_ROW_EACH
from gausskit.persist import model_file
from gausskit.persist.model_file import Saved
from gausskit.reporting.choice import choice_in_words, gain_in_words, influence_in_words
from gausskit.validation.catalogue import MIXTURE, TUNED, tuning_within
from gausskit.validation.judging import judging

_MANY_CLASSES = 20
_FEW_ROWS = 10
"""So many classes that average so few rows are more often the values of a measurement."""


def fit(options: Namespace) -> None:
    method, choices = _kind_of_method(options)
    method = judging(_with_settings(method, options))
    with reading(options, options.target) as data:
        fitted = learn(data.source, method)
    if fitted.estimate is None:
        raise ValueError(ONE_ROW_EACH)
    files = data.files
    identifier = options.id and files.table.matched([options.id])[0]
    schema = replace(fitted.schema, target=files.target, weights=files.weights, identifier=identifier)
    schema = replace(schema, missing=files.table.missing)
    with _alone_with(options.output):
        kind = options.model
        _save(options.output, Saved(replace(fitted, schema=schema), kind.estimator, options=choices))
    if fitted.outliers is not None:
        console.show(fitted.outliers.in_words())
    for line in choice_in_words(fitted):
        console.show(line)
    _show_estimate(fitted.estimate, is_tuned=bool(fitted.chosen_settings))
    for line in *gain_in_words(fitted), *influence_in_words(fitted):
        console.show(line)


def _show_estimate(estimate: ErrorEstimate, is_tuned: bool) -> None:
    basis = estimate.basis
    console.note(*basis.notes(IN_COMMANDS))
    low, high = map(percent, estimate.interval)
    console.show(
        f"Estimated error on new {basis.unit}s: {percent(estimate.error)} (95% interval {low} to {high}; "
        f"from holding out {basis.in_words()}{', corrected for the tuning' if is_tuned else ''})."
    )
    if estimate.runs_error is not None:
        console.show(runs_in_words(estimate.runs_error, estimate.error, IN_COMMANDS))


def _kind_of_method(options: Namespace) -> tuple[Method, dict[str, Any]]:
    """Also the estimator's parameters that chose it, as `Saved.options`."""
    if options.boundary is not None and options.model is not TUNED:
        raise ValueError("--boundary is only for --model auto, as the other models each have their own.")
    if options.subclasses is not None and options.model is not MIXTURE:
        raise ValueError("--subclasses is only for --model mixture.")
    if options.robust and options.model in (TUNED, MIXTURE):
        raise ValueError("--robust needs --model lda, qda or naive, which take each class for one cloud.")
    if options.model is TUNED:
        boundary = options.boundary or "any"
        return tuning_within(boundary), {"boundary": boundary}
    if options.model is MIXTURE:
        choices: dict[str, Any] = {"subclasses": options.subclasses or "auto", "pooling": "auto"}
        return replace(MIXTURE.method, **choices), choices
    method = options.model.method
    return Robust(method.recipe) if options.robust else method, {"robust": options.robust}


def _with_settings(method: Method, options: Namespace) -> Method:
    if options.model is TUNED and (options.shrinkage is not None or options.unbiased):
        raise ValueError(
            "--model auto chooses its own shrinkage and divisors. Give --model lda, qda, naive or mixture."
        )
    shrinkage = "auto" if options.shrinkage == "auto" else _number("--shrinkage", options.shrinkage or "0")
    costs = options.cost and {(true, given): _number("--cost", cost) for true, given, cost in options.cost}
    return method.with_settings(
        shrinkage=shrinkage, priors=_priors(options.priors), costs=costs, unbiased=options.unbiased
    )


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
        fitted = replace(fitted, recipe=replace(fitted.recipe, priors=_priors(options.priors)))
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
    rows = counted(round(moments.sizes.sum(), 1), "row")
    columns = counted(saved.fitted.schema.n_columns, "column")
    classes = counted(len(moments.classes), "class")
    console.show(f"Saved {path}: {saved.estimator} on {rows}, {columns}, {classes}.")


def _priors(entries: list[str] | None) -> Any:
    if entries is None or entries == ["equal"]:
        return entries and "equal"
    if not all("=" in entry for entry in entries):
        raise ValueError("--priors takes 'equal', or LABEL=P for each class, such as: sick=0.1 well=0.9")
    return {label: _number("--priors", p) for label, _, p in (entry.rpartition("=") for entry in entries)}


def _number(option: str, text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{option} needs a number, not {text!r}.") from None
