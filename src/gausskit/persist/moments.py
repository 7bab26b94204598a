"""How moments are written and read: those of the classes, of subclasses, or of kernel features."""

from dataclasses import fields
from typing import Any

import numpy as np

from gausskit.linalg.scatter import ClassScatter, DiagonalScatter, PooledScatter, Scatter, WideScatter
from gausskit.model.class_moments import ClassMoments
from gausskit.model.observed import Observed
from gausskit.persist.container import Contents
from gausskit.types import Labels, Names

_MOMENT_ARRAYS = ("counts", "support", "means", "low", "high")
_STORAGES = {storage.name: storage for storage in (ClassScatter, PooledScatter, DiagonalScatter)}


def write_moments(moments: ClassMoments) -> Contents:
    scatter = moments.scatter
    arrays = {name: getattr(moments, name) for name in _MOMENT_ARRAYS}
    arrays["scatter"] = scatter.values
    if isinstance(scatter, WideScatter):
        arrays["owners"] = scatter.owners
    if moments.observed is not None:
        arrays |= {f"observed_{name}": values for name, values in moments.observed.arrays().items()}
    return Contents({"classes": classes_as_json(moments.classes), "scatter": scatter.storage.name}, arrays)


def classes_as_json(classes: Labels) -> dict[str, Any]:
    values = (classes.astype(str) if classes.dtype.kind in "SM" else classes).tolist()
    if odd := [label for label in values if not isinstance(label, str | int | float)]:
        raise ValueError(f"Only text and numbers can be saved as labels, not {odd[0]!r}.")
    return {"dtype": classes.dtype.str, "values": values}


def classes_from_json(entry: dict[str, Any]) -> Labels:
    return np.array(entry["values"], entry["dtype"])


def read_moments(file: Contents, features: Names) -> ClassMoments:
    classes = classes_from_json(file.header["classes"])
    return ClassMoments(
        classes,
        scatter=_read_scatter(file, len(classes)),
        names=features,
        observed=_read_observed(file),
        **{name: file.arrays[name] for name in _MOMENT_ARRAYS},
    )


def _read_observed(file: Contents) -> Observed | None:
    if "observed_counts" not in file.arrays:
        return None
    return Observed(*(file.arrays[f"observed_{field.name}"] for field in fields(Observed)))


def _read_scatter(file: Contents, n_classes: int) -> Scatter:
    storage = _STORAGES[file.header["scatter"]]
    values = file.arrays["scatter"]
    if "owners" in file.arrays:
        return WideScatter(n_classes, values, file.arrays["owners"].astype(np.intp), storage)
    return storage(n_classes, values)
