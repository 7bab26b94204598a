"""Values that work things out on demand, and whose pickles do not show whether they have."""

from dataclasses import fields
from typing import Any


class Caching:
    """For a dataclass with cached properties. Only its fields are pickled, so using it changes no pickle."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
