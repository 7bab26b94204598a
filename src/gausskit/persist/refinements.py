"""How a mixture or a blend is written and read."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gausskit.features.kernel import KernelFeatures
from gausskit.features.ramps import Ramps
from gausskit.model.blend import Blend, Part
from gausskit.model.mixture import Mixture
from gausskit.model.penalised import PenalisedDiscriminant
from gausskit.model.recipe import Recipe
from gausskit.model.refinement import ClassModel, Refinement
from gausskit.persist.container import Contents
from gausskit.persist.moments import read_moments, write_moments
from gausskit.types import Names

_KERNEL_ARRAYS = ("projection", "landmarks", "variances")


def write_refinement(refinement: Refinement | None) -> Contents:
    if refinement is None:
        return Contents({}, {})
    if isinstance(refinement, Mixture):
        header, arrays = _write_model(refinement)
        return Contents({"mixture": header}, _prefixed("mixture.", arrays))
    assert isinstance(refinement, Blend)
    contents = Contents({"blend": []}, {})
    for number, part in enumerate(refinement.parts):
        header, arrays = _write_model(part.model)
        settings = {"name": part.name, "weight": part.weight, "temperature": part.temperature}
        contents.header["blend"].append(settings | {"offsets": list(part.offsets.items())} | header)
        contents.arrays.update(_prefixed(f"blend.{number}.", arrays))
    return contents


def read_refinement(file: Contents, features: Names) -> Refinement | None:
    if "mixture" in file.header:
        return _read_mixture(_within(file, file.header["mixture"], "mixture."), features)
    if "blend" not in file.header:
        return None
    parts = []
    for number, header in enumerate(file.header["blend"]):
        own = _within(file, header, f"blend.{number}.")
        model = _read_mixture(own, features) if header["name"] == "mixture" else _read_kernel(own)
        parts.append(
            Part(header["name"], header["weight"], model, header["temperature"], dict(header["offsets"]))
        )
    return Blend(tuple(parts))


def _write_model(model: ClassModel) -> Contents:
    if isinstance(model, Mixture):
        header, arrays = write_moments(model.moments)
        settings = {"recipe": asdict(model.recipe), "most": model.most, "redundant": model.redundant}
        return Contents(header | settings, arrays)
    assert isinstance(model, PenalisedDiscriminant)
    header, arrays = write_moments(model.moments)
    arrays |= {name: getattr(model.features, name) for name in _KERNEL_ARRAYS}
    ramps = model.features.ramps
    arrays["ramps"] = np.array([ramps.columns, ramps.starts, ramps.ends, ramps.means])
    return Contents(header | {"penalty": model.penalty}, arrays)


def _read_mixture(own: Contents, features: Names) -> Mixture:
    header = own.header
    recipe = Recipe(**header["recipe"])
    return Mixture(read_moments(own, features), recipe, header["most"], tuple(header["redundant"]))


def _read_kernel(own: Contents) -> PenalisedDiscriminant:
    columns, *rest = own.arrays["ramps"]
    features = KernelFeatures(Ramps(columns.astype(np.intp), *rest), *(own.arrays[n] for n in _KERNEL_ARRAYS))
    return PenalisedDiscriminant(features, read_moments(own, None), own.header["penalty"])


def _prefixed(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {prefix + name: array for name, array in arrays.items()}


def _within(file: Contents, header: dict[str, Any], prefix: str) -> Contents:
    arrays = {name.removeprefix(prefix): a for name, a in file.arrays.items() if name.startswith(prefix)}
    return Contents(header, arrays)
