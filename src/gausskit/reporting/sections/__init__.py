"""The body of the report, in the order in which a reader wants it."""

from collections.abc import Iterable, Iterator

from gausskit.reporting.listing import Listing
from gausskit.reporting.material import Material
from gausskit.reporting.parts import Part
from gausskit.reporting.sections import (
    assumptions,
    classes,
    equation,
    methods,
    performance,
    rows,
    tuning,
    variables,
)
from gausskit.stats.table import Table


def sections(material: Material) -> dict[str, list[Part]]:
    """A section that has nothing to say is left out, as is an empty table."""
    analysis = material.analysis
    found = {
        "The classes": classes.parts(material),
        "The picture": variables.pictures(analysis),
        "How well": performance.parts(analysis),
        "The test set": performance.of_the_test_set(material),
        "Which variables": variables.parts(analysis),
        "The equation": equation.parts(analysis),
        "Rows to check": rows.parts(material),
        "Assumptions": assumptions.parts(analysis),
        "Tuning": tuning.parts(analysis),
        "Methods": methods.parts(material),
    }
    shown = {heading: list(_set_out(parts)) for heading, parts in found.items()}
    return {heading: parts for heading, parts in shown.items() if parts}


def _set_out(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        if not isinstance(part, Table):
            yield part
        elif len(part):
            yield Listing(part)
