"""A table on the page: as much as fits on a screen, and the whole of it folded underneath."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from gausskit.messages import counted
from gausskit.stats.table import Table

MOST_ROWS = 20
"""A table of this size fits on one screen."""

_MOST_PRINTED = 45
"""Rows, which fill a printed page."""

_LONGEST_WORDS = 20
"""Characters. A column of longer names is wrapped, and shorter ones keep to a line."""

_MOST_CELLS = 200_000
"""In one table, which then takes about 3 MB of the page."""


@dataclass(frozen=True)
class Listing:
    table: Table
    most_rows: int = MOST_ROWS
    """0 folds it all away, for a table that a picture shows already."""
    most_columns: int | None = None
    """Beside the first. More are set in blocks, as a printed page cannot scroll."""
    order: str = ""
    """How its rows were sorted, to follow the title."""

    @classmethod
    def strongest_first(cls, table: Table, strengths: Any, **limits: Any) -> Listing:
        """A table that is shown whole keeps its own order."""
        if len(table) <= cls(table, **limits).most_rows:
            return cls(table, **limits)
        return cls(table.head(len(table), strengths), order=", the strongest first", **limits)

    @property
    def kind(self) -> str:
        """Its class in the style sheet."""
        if self.most_rows == 0:
            return "folded"
        return "short" if len(self.table) <= _MOST_PRINTED else "long"

    @property
    def excerpt(self) -> str:
        return _as_html(next(self._blocks(self.most_rows)))

    @property
    def offer(self) -> str | None:
        """What the excerpt lacks, if anything."""
        n_columns = len(self.table.columns) - 1
        cuts = []
        if len(self.table) > self.most_rows:
            cuts.append(f"{self.most_rows:,} of {counted(len(self.table), 'row')}")
        if n_columns > self._width:
            cuts.append(f"{self._width} of {counted(n_columns, 'column')}")
        return " and ".join(cuts) or None

    @property
    def whole(self) -> str:
        return "".join(map(_as_html, self._blocks(self.most_folded_rows)))

    @property
    def most_folded_rows(self) -> int:
        return min(_MOST_CELLS // len(self.table.columns), len(self.table))

    @property
    def _width(self) -> int:
        """One column more is no longer than the offer of it."""
        n_columns = len(self.table.columns) - 1
        if self.most_columns is None or n_columns == self.most_columns + 1:
            return n_columns
        return self.most_columns

    def _blocks(self, n_rows: int) -> Iterator[Table]:
        first, *others = self.table.columns.items()
        for start in range(0, len(others), self._width):
            columns = {
                name: values[:n_rows] for name, values in (first, *others[start : start + self._width])
            }
            yield replace(self.table, columns=columns)


def _as_html(table: Table) -> str:
    """With all its text escaped. A template would take seconds over a table of genes."""
    head, *rows = map("".join, zip(*(_column(*each) for each in table.cells()), strict=True))
    body = "".join(f"<tr>{row}</tr>\n" for row in rows)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>'


def _column(cells: list[str], are_figures: bool) -> list[str]:
    head, *body = map(escape, cells)
    if are_figures:
        return [f"<th>{head}</th>", *(f"<td>{_bracket_apart(cell)}</td>" for cell in body)]
    kind = "phrases" if max(map(len, cells)) > _LONGEST_WORDS else "words"
    return [f'<th class="{kind}">{head}</th>', *(f'<td class="{kind}">{cell}</td>' for cell in body)]


def _bracket_apart(figures: str) -> str:
    """On a narrow screen it goes under the figure that it belongs to."""
    return f"{figures.replace(' (', ' <span>(')}</span>" if figures.endswith(")") else figures
