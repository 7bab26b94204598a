"""The model file: a signature line, a line of JSON, raw arrays and a digest. See docs/model-file.md."""

import hashlib
import json
import math
import os
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from gausskit.core.messages import plain
from gausskit.core.moments import ClassMoments
from gausskit.core.recipe import Recipe
from gausskit.core.scatter import Scatter
from gausskit.core.types import Labels
from gausskit.io.output import replace_file
from gausskit.methods.fitting import Fitted
from gausskit.methods.tuning import TUNED, Tuning

FORMAT_VERSION = 1

_SIGNATURE = b"gausskit model "
_DIGEST_BYTES = hashlib.sha256().digest_size
_MOMENT_ARRAYS = ("counts", "support", "means", "low", "high")


class Saved(NamedTuple):
    """A result, with what is needed to dress it as the estimator that it came from."""

    fitted: Fitted
    estimator: str
    n_components: int | None = None
    target: str | None = None
    """The name of the label column, if it had one."""
    weights: str | None = None
    """The same for the weights."""


def save(path: str | os.PathLike[str], saved: Saved) -> None:
    """Write the file atomically: whatever happens, `path` holds the old file or the whole new one."""
    fitted, moments = saved.fitted, saved.fitted.moments
    arrays = {name: getattr(moments, name) for name in _MOMENT_ARRAYS} | {"scatter": moments.scatter.values}
    if moments.scatter.owners is not None:
        arrays["owners"] = moments.scatter.owners
    tuning = {} if fitted.tuning is None else _fields(fitted.tuning)
    arrays |= {
        name: tuning.pop(name) for name, value in list(tuning.items()) if isinstance(value, np.ndarray)
    }
    header = {
        "estimator": saved.estimator,
        "n_components": saved.n_components,
        "target": saved.target,
        "weights": saved.weights,
        "recipe": _recipe_to_json(fitted.recipe),
        "classes": _classes_to_json(moments.classes),
        "columns": moments.names,
        "scatter": moments.scatter.form,
        "tuning": tuning or None,
        "em_notes": fitted.em_notes,
        "final": fitted.final,
        "arrays": {name: array.shape for name, array in arrays.items()},
    }
    text = json.dumps(header, default=_to_json)
    pieces: list[Any] = [_SIGNATURE + f"{FORMAT_VERSION}\n{text}\n".encode()]
    pieces += [np.ascontiguousarray(array, "<f8").ravel().data for array in arrays.values()]
    digest = hashlib.sha256()
    with replace_file(path) as file:
        for piece in pieces:
            digest.update(piece)
            file.write(piece)
        file.write(digest.digest())


def load(path: str | os.PathLike[str]) -> Saved:
    """Read a model file. Nothing in it is ever run."""
    with open(path, "rb") as file:
        first = file.readline(64)
        version = first.removeprefix(_SIGNATURE).strip()
        if not first.startswith(_SIGNATURE) or not version.isdigit():
            raise ValueError(f"{path} is not a gausskit model file.")
        if int(version) > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {int(version)}, which is newer than this gausskit reads "
                f"({FORMAT_VERSION}). Upgrade gausskit."
            )
        text, body = file.readline(), memoryview(file.read())
    digest = hashlib.sha256(first + text)
    digest.update(body[:-_DIGEST_BYTES])
    if digest.digest() != body[-_DIGEST_BYTES:]:
        raise ValueError(
            f"{path} is damaged or cut short: its checksum does not match. Copy or fit it again."
        )
    try:
        return _parse(json.loads(text), np.frombuffer(body[:-_DIGEST_BYTES], "<f8"))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} does not follow the model file format: {error!r}.") from error


def differences(first: Saved, second: Saved) -> list[str]:
    """The settings that users chose differently for two models."""
    if (first.fitted.tuning is None) != (second.fitted.tuning is None):
        return ["kind"]
    tuned = () if first.fitted.tuning is None else TUNED
    ours, theirs = (
        json.loads(json.dumps(_recipe_to_json(s.fitted.recipe), default=_to_json)) for s in (first, second)
    )
    return [name for name in ours if name not in tuned and ours[name] != theirs[name]]


def _parse(header: dict[str, Any], numbers: Any) -> Saved:
    arrays, start = {}, 0
    for name, shape in header["arrays"].items():
        arrays[name] = numbers[start : start + math.prod(shape)].reshape(shape)
        start += math.prod(shape)
    classes = np.array(header["classes"]["values"], header["classes"]["dtype"])
    owners = arrays.pop("owners").astype(np.intp) if "owners" in arrays else None
    scatter = Scatter(header["scatter"], len(classes), arrays.pop("scatter"), owners)
    names = header["columns"] and tuple(
        tuple(name) if isinstance(name, list) else name for name in header["columns"]
    )
    moments = ClassMoments(
        classes, scatter=scatter, names=names, **{name: arrays.pop(name) for name in _MOMENT_ARRAYS}
    )
    settings = header["recipe"]
    for name in ("priors", "offsets"):
        if isinstance(settings[name], dict):
            settings[name] = dict(settings[name]["by_label"])
    if isinstance(settings["costs"], dict):
        settings["costs"] = {
            (true, predicted): cost for true, predicted, cost in settings["costs"]["by_label"]
        }
    tuning = header["tuning"] and Tuning(**header["tuning"], **arrays)
    fitted = Fitted(moments, Recipe(**settings), tuning, tuple(header["em_notes"]), header["final"])
    return Saved(fitted, header["estimator"], header["n_components"], header["target"], header["weights"])


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _recipe_to_json(recipe: Recipe) -> dict[str, Any]:
    """JSON keys must be text, so priors, costs and offsets that are keyed by label become lists."""
    priors, costs = recipe.priors, recipe.costs
    if hasattr(priors, "items"):
        priors = {"by_label": list(priors.items())}
    if hasattr(costs, "loc"):
        costs = costs.stack()
    if hasattr(costs, "items"):
        costs = {"by_label": [(*pair, cost) for pair, cost in costs.items()]}
    offsets = recipe.offsets and {"by_label": list(recipe.offsets.items())}
    return _fields(recipe) | {"priors": priors, "costs": costs, "offsets": offsets or None}


def _classes_to_json(classes: Labels) -> dict[str, Any]:
    values = classes.astype(str) if classes.dtype.kind in "SM" else classes
    if odd := [label for label in values.tolist() if not isinstance(label, str | int | float)]:
        raise ValueError(f"Only text and numbers can be saved as labels, not {odd[0]!r}.")
    return {"dtype": classes.dtype.str, "values": values.tolist()}


def _to_json(value: Any) -> Any:
    """NumPy values as Python's; anything else, such as a date that names a column, as text."""
    if isinstance(value, np.generic):
        return plain(value)
    return np.asarray(value).tolist() if hasattr(value, "__array__") else str(value)
