"""How often a model will be wrong, what that was judged on, and how to say so."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gausskit.messages import counted, percent


class Options(NamedTuple):
    """How the reader gives groups, and declines them."""

    groups: str
    no_groups: str


STALE = (
    "The estimated error is stale: it, and the calibration of typicality, are those of the model before more "
    "rows were added. To renew them, fit on all the rows."
)

IN_PYTHON = Options("the groups argument", "groups=False")
IN_COMMANDS = Options("--group", "--no-groups")


@dataclass(frozen=True)
class Basis:
    """What a case was: a row; a row with its copies; or a group."""

    unit: Literal["row", "case", "group"]
    n_cases: float
    column: Any = None
    """That of the groups, if they had one."""
    is_assumed: bool = False
    """Whether the column was taken for the groups without being asked for."""
    caveats: tuple[str, ...] = ()

    def in_words(self) -> str:
        cases = counted(self.n_cases, self.unit)
        if self.unit == "case":
            return f"{cases}, each with its copies"
        return cases if self.column is None else f"{cases} of {self.column!r}"

    def notes(self, options: Options) -> list[str]:
        if not self.is_assumed:
            return list(self.caveats)
        assumed = (
            f"Rows that share a value of {self.column!r} are taken for one case, and held out together "
            f"({options.no_groups} turns this off)."
        )
        return [assumed, *self.caveats]


@dataclass(frozen=True)
class ErrorEstimate:
    """Judged on `n_rows`, each classified by a fit without its case."""

    error: float
    """The expected error rate on new cases: `held_out_error` plus the optimism of having chosen."""
    held_out_error: float
    standard_error: float
    interval: tuple[float, float]
    n_rows: int
    basis: Basis
    runs_error: float | None = None
    """With runs of rows held out, if neighbouring rows are far more alike than chance."""
    lda_error: float | None = None
    unblended_error: float | None = None
    """On the same cases, for comparison: that of plain LDA, and that of a blend's tuned Gaussians alone."""
    is_stale: bool = False
    """Whether the model has gained rows since."""

    @property
    def optimism(self) -> float:
        return self.error - self.held_out_error

    def notes(self, options: Options) -> list[str]:
        """What a user must be told unasked: what was assumed, and any sign that the error is too low."""
        notes = self.basis.notes(options)
        if self.runs_error is not None and self.runs_error > self.interval[1]:
            notes.append(runs_in_words(self.runs_error, self.error, options))
        return notes


def runs_in_words(runs_error: float, error: float, options: Options) -> str:
    return (
        "Neighbouring rows of a class are far more alike than chance, as when several come from one subject "
        f"or sitting. With runs of rows held out, the error is {percent(runs_error)} in place of "
        f"{percent(error)}. That is the better guide if new rows will come from new subjects. To tune and "
        f"judge on whole subjects, name them with {options.groups}."
    )
