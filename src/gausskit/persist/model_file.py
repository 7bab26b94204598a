"""Saving and loading a fitted model, a section at a time."""

import os
from collections.abc import Mapping
from dataclasses import fields
from types import MappingProxyType
from typing import Any, NamedTuple

from gausskit.model.fitted import Fitted
from gausskit.model.mixture import Mixture
from gausskit.persist import container
from gausskit.persist.container import Contents
from gausskit.persist.discretion import without_rows
from gausskit.persist.migrations import migrate
from gausskit.persist.sections import SECTIONS, recipe_as_json


class Saved(NamedTuple):
    """A result, with what is needed to dress it as the estimator that it came from."""

    fitted: Fitted
    estimator: str
    n_components: int | None = None
    options: Mapping[str, Any] = MappingProxyType({})
    """The estimator's parameters that say how to choose, and so are not in the recipe."""


def save(path: str | os.PathLike[str], saved: Saved) -> None:
    dress = {"estimator": saved.estimator, "n_components": saved.n_components, "options": dict(saved.options)}
    contents = Contents(dress, {})
    fitted = without_rows(saved.fitted)
    for part in fields(Fitted):
        section = SECTIONS[part.name].write(getattr(fitted, part.name))
        contents.header.update(section.header)
        contents.arrays.update(section.arrays)
    container.write(path, contents)


def load(path: str | os.PathLike[str]) -> Saved:
    """Read a model file. Nothing in it is ever run."""
    version, text, body = container.read_checked(path)
    try:
        contents = migrate(container.unpack(text, body), version)
        fitted = Fitted(**{name: section.read(contents) for name, section in SECTIONS.items()})
        header = contents.header
        return Saved(fitted, header["estimator"], header["n_components"], header.get("options", {}))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} does not follow the model file format: {error!r}.") from error


def _kind(fitted: Fitted) -> tuple[Any, ...]:
    return fitted.chosen_settings, isinstance(fitted.refinement, Mixture), fitted.outliers is None


def differences(first: Saved, second: Saved) -> list[str]:
    """The settings that users chose differently for two models that were loaded."""
    chosen = first.fitted.chosen_settings
    if _kind(first.fitted) != _kind(second.fitted):
        return ["kind"]
    ours, theirs = (recipe_as_json(saved.fitted.recipe) for saved in (first, second))
    by_users = [name for name in ours if name not in (*chosen, "rescue")]
    in_recipe = [name for name in by_users if ours[name] != theirs[name]]
    return in_recipe + [
        name for name, value in first.options.items() if value != second.options.get(name, value)
    ]
