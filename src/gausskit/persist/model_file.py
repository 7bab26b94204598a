"""Saving and loading a fitted model, a section at a time."""

import os
from dataclasses import fields
from typing import NamedTuple

from gausskit.model.fitted import Fitted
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


def save(path: str | os.PathLike[str], saved: Saved) -> None:
    contents = Contents({"estimator": saved.estimator, "n_components": saved.n_components}, {})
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
        return Saved(fitted, contents.header["estimator"], contents.header["n_components"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} does not follow the model file format: {error!r}.") from error


def differences(first: Fitted, second: Fitted) -> list[str]:
    """The settings that users chose differently for two models that were loaded."""
    if first.chosen_settings != second.chosen_settings:
        return ["kind"]
    ours = recipe_as_json(first.recipe)
    theirs = recipe_as_json(second.recipe)
    return [name for name in ours if name not in first.chosen_settings and ours[name] != theirs[name]]
