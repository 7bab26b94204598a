"""The show command, which says what a saved model is."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gausskit.cli import console
from gausskit.data.schema import Schema
from gausskit.messages import distinct, printable, word_list
from gausskit.model.estimate import IN_COMMANDS
from gausskit.model.fitted import Fitted
from gausskit.persist import model_file
from gausskit.reporting.choice import outcome_in_words, size_in_words
from gausskit.stats.equation import Equation
from gausskit.stats.table import Table

_MOST_NAMED = 30
_MOST_CLASSES_ACROSS = 8
"""Columns in a list or terms in an equation, and its classes. More could not be read in a terminal."""


def show(options: Namespace) -> None:
    saved = model_file.load(options.model)
    fitted = saved.fitted
    summary = [
        f"{saved.estimator} on {size_in_words(fitted)}.",
        *_settings(fitted),
        *outcome_in_words(fitted),
    ]
    paragraphs: list[Any] = [_lines(summary), _lines(_columns(fitted.schema)), _classes(fitted)]
    if fitted.model.rule.special_costs:
        paragraphs.append(_costs(fitted))
    is_small = (
        len(fitted.model.screening.kept) <= _MOST_NAMED and len(fitted.model.classes) <= _MOST_CLASSES_ACROSS
    )
    if fitted.is_linear and is_small:
        paragraphs.append(Equation(fitted).classification_functions)
    of_estimate = fitted.estimate.basis.notes(IN_COMMANDS) if fitted.estimate else ()
    if notes := distinct(fitted.reading_notes, fitted.notes, of_estimate, fitted.stale_notes):
        paragraphs.append(_lines(["Notes", *(f"- {note}" for note in notes)]))
    console.show(*paragraphs)


def _lines(lines: Any) -> str:
    return "\n".join(map(printable, lines))


def _settings(fitted: Fitted) -> Iterator[str]:
    if fitted.chosen_settings or fitted.refinement is not None:
        return
    recipe = fitted.recipe
    used = fitted.model.covariances
    as_used = replace(recipe, shrinkage=used.shrinkage)
    estimates = "unbiased" if recipe.unbiased else "maximum-likelihood"
    spreads = "variances" if recipe.diagonal else "covariances"
    yield f"It has {estimates} {spreads}, with {as_used.in_words()}."


def _columns(schema: Schema) -> Iterator[str]:
    if schema.names is None:
        yield "The columns have no names, so they go by position."
    elif schema.numbers:
        yield f"Numbers: {word_list(schema.numbers, repr, _MOST_NAMED)}."
    for name, category in schema.categories.items():
        yield f"Category {name!r}: {word_list(category.levels)}."
    special = {"Target": schema.target, "Weights": schema.weights, "Identifier": schema.identifier}
    yield from (f"{role}: {name!r}." for role, name in special.items() if name is not None)
    if schema.missing:
        yield f"Codes for a missing cell: {word_list(schema.missing)}."


def _classes(fitted: Fitted) -> Table:
    model = fitted.model
    order = fitted.class_order
    columns = {"class": model.classes, "rows": model.moments.counts, "prior": model.rule.priors}
    return Table("Classes", {name: values[order] for name, values in columns.items()})


def _costs(fitted: Fitted) -> Table:
    classes = fitted.model.classes.astype(object)
    true, predicted, costs = map(list, zip(*fitted.model.rule.special_costs, strict=True))
    columns = {"true class": classes[true], "predicted": classes[predicted], "cost": costs}
    return Table("Costs", columns, ["Any other mistake costs 1."])
