"""How each part of a `Fitted` is written and read. docs/model-file.md describes the result."""

from collections.abc import Callable
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

import numpy as np

from gausskit.data.categories import Category
from gausskit.data.schema import Schema
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.features.fences import Fences
from gausskit.features.wild_cells import WildCells
from gausskit.model.calibration import Calibration
from gausskit.model.estimate import Basis, ErrorEstimate
from gausskit.model.fitted import SearchRecord
from gausskit.model.outliers import Outliers
from gausskit.model.recipe import Recipe
from gausskit.persist.container import FORMAT_VERSION, Contents
from gausskit.persist.moments import classes_as_json, classes_from_json, read_moments, write_moments
from gausskit.persist.refinements import read_refinement, write_refinement

_SPECIAL_COLUMNS = ("target", "weights", "identifier")


class Section(NamedTuple):
    write: Callable[[Any], Contents]
    """From the part to its share of the file."""
    read: Callable[[Contents], Any]
    """From the whole file to the part."""


def _write_schema(schema: Schema) -> Contents:
    categories = [
        {"column": category.name, "levels": category.levels, "order": category.order}
        for category in schema.categories.values()
    ]
    named = {key: getattr(schema, key) for key in (*_SPECIAL_COLUMNS, "unfilled", "label_order", "missing")}
    return Contents({"columns": schema.names, "categories": categories} | named, {})


def _read_schema(file: Contents) -> Schema:
    header = file.header
    names = header["columns"] and tuple(map(_as_name, header["columns"]))
    categories = (
        Category(_as_name(entry["column"]), tuple(entry["levels"]), tuple(entry["order"]))
        for entry in header["categories"]
    )
    return Schema(
        names,
        len(file.arrays["low"] if names is None else names),
        {category.name: category for category in categories},
        unfilled=tuple(map(_as_name, header["unfilled"])),
        label_order=tuple(header["label_order"]),
        missing=tuple(header.get("missing", ())),
        **{key: header[key] for key in _SPECIAL_COLUMNS},
    )


def _as_name(name: Any) -> Any:
    """JSON has turned the tuples of two-level column names into lists."""
    return tuple(name) if isinstance(name, list) else name


def _write_features(features: FeatureMap) -> Contents:
    if isinstance(features, Fences):
        found = features.found
        return Contents(
            {}, {"fences": np.array([features.low, features.high, *found.least, *found.greatest])}
        )
    if features != IDENTITY:
        raise ValueError(f"Format {FORMAT_VERSION} cannot hold the feature map {type(features).__name__}.")
    return Contents({}, {})


def _read_features(file: Contents) -> FeatureMap:
    if "fences" not in file.arrays:
        return IDENTITY
    (low, high), least, greatest = np.split(file.arrays["fences"], 3)
    return Fences(low, high, _read_schema(file).features, WildCells(least, greatest))


def recipe_as_json(recipe: Recipe) -> dict[str, Any]:
    """JSON keys must be text, so priors, costs and offsets that are keyed by label become lists."""
    settings = {field.name: getattr(recipe, field.name) for field in fields(recipe)}
    if hasattr(recipe.priors, "items"):
        settings["priors"] = {"by_label": list(recipe.priors.items())}
    costs = recipe.costs.stack() if hasattr(recipe.costs, "loc") else recipe.costs
    if hasattr(costs, "items"):
        settings["costs"] = {"by_label": [(*pair, cost) for pair, cost in costs.items()]}
    settings["offsets"] = {"by_label": list(recipe.offsets.items())} if recipe.offsets else None
    return settings


def _write_recipe(recipe: Recipe) -> Contents:
    return Contents({"recipe": recipe_as_json(recipe)}, {})


def _read_recipe(file: Contents) -> Recipe:
    settings = dict(file.header["recipe"])
    for name in "priors", "offsets":
        if isinstance(settings[name], dict):
            settings[name] = dict(settings[name]["by_label"])
    if isinstance(costs := settings["costs"], dict):
        settings["costs"] = {(true, predicted): cost for true, predicted, cost in costs["by_label"]}
    return Recipe(**settings)


def _estimate_from_json(entries: dict[str, Any]) -> ErrorEstimate:
    basis = entries["basis"]
    basis = Basis(**basis | {"column": _as_name(basis["column"]), "caveats": tuple(basis["caveats"])})
    return replace(ErrorEstimate(**entries), interval=tuple(entries["interval"]), basis=basis)


def _write_calibration(calibration: Calibration | None) -> Contents:
    if calibration is None:
        return Contents({}, {})
    knots = np.array([calibration.levels, calibration.beyond])
    return Contents({"rival_level": calibration.rival_level}, {"calibration": knots})


def _read_calibration(file: Contents) -> Calibration | None:
    if "calibration" not in file.arrays:
        return None
    levels, beyond = file.arrays["calibration"]
    return Calibration(levels, beyond, file.header.get("rival_level"))


def _write_outliers(outliers: Outliers | None) -> Contents:
    if outliers is None:
        return Contents({}, {})
    return Contents(
        {"n_outliers": outliers.count}, {} if outliers.rows is None else {"outliers": outliers.rows}
    )


def _read_outliers(file: Contents) -> Outliers | None:
    if "n_outliers" not in file.header:
        return None
    rows = file.arrays.get("outliers")
    return Outliers(file.header["n_outliers"], None if rows is None else rows.astype(np.intp))


def _in_header(key: str, encode: Callable[[Any], Any], decode: Callable[[Any], Any]) -> Section:
    """A part that is one entry of the header, which is null if the part is absent."""
    return Section(
        write=lambda part: Contents({key: None if part is None else encode(part)}, {}),
        read=lambda file: None if file.header[key] is None else decode(file.header[key]),
    )


def _in_array(name: str, encode: Callable[[Any], Any], decode: Callable[[Any], Any]) -> Section:
    """A part that is one array, which is left out if the part is absent."""
    return Section(
        write=lambda part: Contents({}, {} if part is None else {name: encode(part)}),
        read=lambda file: decode(file.arrays[name]) if name in file.arrays else None,
    )


SECTIONS = {
    "schema": Section(_write_schema, _read_schema),
    "features": Section(_write_features, _read_features),
    "moments": Section(write_moments, lambda file: read_moments(file, _read_schema(file).features)),
    "refinement": Section(write_refinement, lambda file: read_refinement(file, _read_schema(file).features)),
    "recipe": Section(_write_recipe, _read_recipe),
    "estimate": _in_header("tuning", asdict, _estimate_from_json),
    "search": _in_array("search", lambda record: record.table, SearchRecord),
    "calibration": Section(_write_calibration, _read_calibration),
    "outliers": Section(_write_outliers, _read_outliers),
    "em_notes": _in_header("em_notes", list, tuple),
    "reading_notes": _in_header("reading_notes", list, tuple),
    "declared": _in_header("declared", classes_as_json, classes_from_json),
    "final": _in_header("final", bool, bool),
}
"""By the name of the field of `Fitted`. Every field must have one, so that no part is lost in saving."""
