"""The commands that write a model: fit, update and merge."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from gausskit.cli import console
from gausskit.cli.inputs import reading, target_of
from gausskit.core.messages import counted, listing, percent
from gausskit.core.recipe import Recipe
from gausskit.io import model_file
from gausskit.io.model_file import Saved
from gausskit.io.spelling import alike, learn, learn_more, learn_together, match_labels
from gausskit.methods.tuning import in_words

_MANY_CLASSES, _FEW_ROWS = 20, 10
_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("AutoGDA", {}),
    "lda": ("LDA", {}),
    "qda": ("QDA", {"pooling": 0.0}),
    "naive": ("NaiveBayes", {"pooling": 0.0, "diagonal": True}),
}


def fit(options: Namespace) -> None:
    (estimator, corner), tuned = _MODELS[options.model], options.model == "auto"
    if tuned and (options.shrinkage is not None or options.unbiased):
        raise ValueError(
            "--model auto chooses its own shrinkage and divisors. Give --model lda, qda or naive."
        )
    shrinkage: Any = (
        "auto" if options.shrinkage == "auto" else _number("--shrinkage", options.shrinkage or "0")
    )
    costs = options.cost and {(true, given): _number("--cost", cost) for true, given, cost in options.cost}
    recipe = Recipe(
        **corner, shrinkage=shrinkage, priors=_priors(options.priors), costs=costs, unbiased=options.unbiased
    )
    with reading(options, options.target) as data:
        fitted = learn(data.source, recipe, tuned)
    _save(options.output, Saved(fitted, estimator, target=data.files.target, weights=data.files.weights))
    if (tuning := fitted.tuning) is not None:
        console.show(
            f"Chose {in_words(fitted.recipe)}.\n"
            f"Estimated error on new rows: {percent(tuning.error)} (standard error "
            f"{percent(tuning.standard_error)}; "
            f"leave-one-out on {counted(tuning.n_rows, 'row')}, corrected for the tuning)."
        )


def update(options: Namespace) -> None:
    saved = model_file.load(options.model)
    with reading(options, target_of(options, saved), saved) as data:
        fitted = learn_more(saved.fitted, data.source)
    if options.priors:
        fitted = replace(fitted, recipe=replace(fitted.recipe, priors=_priors(options.priors)))
    _save(options.output or options.model, saved._replace(fitted=fitted))
    classes = fitted.moments.classes
    if len(added := classes[match_labels(classes, saved.fitted.moments.classes) < 0]):
        console.note(f"Added {listing('class', added)}.")
    if fitted.tuning is not None:
        console.note("The tuned settings were kept. To tune again, fit on all the files.")


def merge(options: Namespace) -> None:
    models = [model_file.load(path) for path in options.models]
    for path, saved in zip(options.models, models):
        if odd := model_file.differences(models[0], saved):
            raise ValueError(
                f"{options.models[0]} ({models[0].estimator}) and {path} ({saved.estimator}) differ in their "
                f"{' and '.join(odd)}. Fit them with the same options."
            )
    # Tuned models differ in their settings, and the one that saw most rows knows best.
    lead = max(models, key=lambda saved: saved.fitted.moments.counts.sum())
    merged = learn_together(lead.fitted, [saved.fitted for saved in models])
    _save(options.output, lead._replace(fitted=merged))
    if lead.fitted.tuning is not None:
        console.note("The tuned settings are those of the model with most rows.")


def _save(path: str, saved: Saved) -> None:
    notes, moments = saved.fitted.notes, saved.fitted.moments  # the notes build the model, which may fail
    model_file.save(path, saved)
    console.note(*notes)
    if twins := alike(moments.classes):
        console.note(f"Kept apart {listing('class', twins)}, which differ only in spelling.")
    if len(moments.classes) > max(_MANY_CLASSES, moments.sizes.sum() / _FEW_ROWS):
        console.note(
            f"The classes average under {_FEW_ROWS} rows. Check that the target is not a measurement."
        )
    sizes = (
        (round(moments.sizes.sum(), 1), "row"),
        (moments.n_features, "column"),
        (len(moments.classes), "class"),
    )
    console.show(f"Saved {path}: {saved.estimator} on {', '.join(counted(*size) for size in sizes)}.")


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
