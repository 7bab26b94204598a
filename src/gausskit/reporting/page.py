"""The report as one self-contained HTML page."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any

import jinja2

from gausskit.io.output import replace_file
from gausskit.io.sources import as_source
from gausskit.io.targets import target_name
from gausskit.messages import printable
from gausskit.reporting.body import RowNaming, sections
from gausskit.reporting.findings import findings
from gausskit.stats import Table
from gausskit.stats.analysis import Analysis
from gausskit.version import __version__


def report(
    X: Any,
    y: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    title: str = "Discriminant analysis",
) -> Report:
    """A whole analysis of the classes in y, saved to `path` if given. The data is as for `AutoGDA.fit`.

    It compares LDA, QDA, naive Bayes and the tuned model on held-out cases, draws and tests the canonical
    variates, checks the assumptions, and lists the rows that deserve a second look.
    """
    if y is None:
        raise ValueError("y is needed: the class of each row.")
    source = as_source(X, y, sample_weight, groups=groups)
    page = Report.of(Analysis.of(source), title, target_name(y), source.notes)
    if path is not None:
        page.save(path)
    return page


@dataclass(frozen=True, repr=False)
class Report:
    """The page as `html`, and its `findings` by heading. It prints as these, and displays as the page."""

    findings: dict[str, list[str]]
    html: str

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        title: str,
        target: str | None,
        notes: Sequence[str],
        names_of: RowNaming | None = None,
    ) -> Report:
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["kind"] = lambda part: "table" if isinstance(part, Table) else type(part).__name__
        template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
        said = findings(analysis)
        html = template.render(
            title=printable(title),
            target=target,
            findings=said,
            sections=sections(analysis, notes, names_of),
            version=__version__,
        )
        return cls(said, html)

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
