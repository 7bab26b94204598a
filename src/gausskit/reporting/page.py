"""The report as one self-contained HTML page."""

import os
import re
from dataclasses import dataclass
from html import escape
from importlib.resources import files

import jinja2

from gausskit.io.output import replace_file
from gausskit.messages import printable
from gausskit.reporting.findings import LISTS, findings
from gausskit.reporting.listing import Listing
from gausskit.reporting.material import Material
from gausskit.reporting.sections import sections
from gausskit.stats.table import Table
from gausskit.version import __version__

_OPTION = re.compile(r"--[a-z-]+")


def _unbroken(text: str) -> str:
    """The text, escaped, in which no line can break between an option's hyphens and its name."""
    return _OPTION.sub(r'<span class="option">\g<0></span>', escape(text))


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """The page as `html`, its `findings` by heading, and its whole `tables` by title.

    It prints as its findings, and displays as the page.
    """

    findings: dict[str, list[str]]
    tables: dict[str, Table]
    html: str

    @classmethod
    def of(cls, material: Material, title: str) -> Report:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["kind"] = lambda part: type(part).__name__
        environment.filters["unbroken"] = _unbroken
        template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
        said = findings(material)
        body = sections(material)
        html = template.render(
            title=printable(title),
            target=material.target and printable(material.target),
            findings=said,
            lists=LISTS,
            sections=body,
            version=__version__,
        )
        listings = [part for parts in body.values() for part in parts if isinstance(part, Listing)]
        return cls(said, {each.table.title: each.table for each in listings}, html)

    def save(self, path: str | os.PathLike[str]) -> None:
        with replace_file(path) as stream:
            stream.write(self.html.encode("utf-8", "backslashreplace"))

    def __repr__(self) -> str:
        lines = (
            [heading, *(f"- {printable(line)}" for line in said)] for heading, said in self.findings.items()
        )
        return "\n\n".join(map("\n".join, lines))

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{escape(self.html)}" style="width:100%;height:40em;border:0"></iframe>'
        )
