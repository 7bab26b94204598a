"""What a section is made of: paragraphs, tables, pictures, and reasons why one is absent."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from gausskit.plot.style import default_settings
from gausskit.reporting.listing import Listing
from gausskit.stats import Table
from gausskit.validation.unavailable import Unavailable, attempt

MOST_ACROSS = 4
"""The classes or variates in a table, so that it fits across a printed page."""

_INCHES = (5.6, 4.2)
"""The text is still readable at the width of a phone."""

_SVG_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "gausskit"}
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


class Picture(NamedTuple):
    source: str
    caption: str


type Part = str | Table | Listing | Picture | Unavailable


def named(what: str, part: Part) -> Part:
    """The part or, if it is unavailable, a sentence on `what` is missing and why."""
    if isinstance(part, Unavailable):
        return Unavailable(f"{what} could not be computed. {part.reason}")
    return part


def picture(name: str, caption: str, draw: Callable[..., Any]) -> Part:
    """An SVG in an image of its own, whose text the reader's browser sets in whatever font has it."""

    def render() -> Picture:
        buffer = io.BytesIO()
        with warnings.catch_warnings(), default_settings(_SVG_SETTINGS):
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure(figsize=_INCHES, layout="constrained")
            draw(ax=figure.add_subplot())
            figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
        encoded = base64.b64encode(buffer.getvalue()).decode()
        return Picture(f"data:image/svg+xml;base64,{encoded}", f"{name}. {caption}")

    return named(name, attempt(render))
