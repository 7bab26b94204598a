"""What a search works on: a panel, and moments from which its cases can honestly be taken."""

from dataclasses import dataclass, replace

from gausskit.fitting.tally import Tally
from gausskit.linalg.scatter import DiagonalScatter, Storage
from gausskit.model.class_moments import ClassMoments
from gausskit.model.levels import LevelPlan
from gausskit.model.recipe import Recipe
from gausskit.validation import budget
from gausskit.validation.blind_imputation import blindly_filled
from gausskit.validation.folds import Folds
from gausskit.validation.panel import Panel


@dataclass(frozen=True)
class Docket:
    """Any gaps in the moments were filled under the `pilot`."""

    moments: ClassMoments
    panel: Panel
    pilot: Recipe
    levels: LevelPlan | None
    """Those of the rows, if filled cells would hide which of them a class lacks."""

    @classmethod
    def of(cls, tally: Tally, panel: Panel, pilot: Recipe) -> Docket:
        levels = None
        rows = panel.sample.batch()
        if tally.has_gaps and (filled := blindly_filled(rows, panel.n_independent)) is not None:
            levels = LevelPlan.of_rows(rows)
            panel = panel.alone(filled.rows)
        if panel.stands_alone:
            moments = _of_the_sample(panel, tally.moments.scatter.storage, pilot)
        else:
            moments, _ = tally.settle(pilot, None)
        moments.require_classes()
        return cls(moments, panel, pilot, levels)

    def in_folds(self) -> Docket:
        """For models that have no closed form."""
        panel = self.panel.in_folds()
        if panel.stands_alone == self.panel.stands_alone:
            return replace(self, panel=panel)
        return replace(
            self, panel=panel, moments=_of_the_sample(panel, self.moments.scatter.storage, self.pilot)
        )

    def without_correlations(self) -> Docket:
        """Wherever its folds can then be made by subtracting variances alone."""
        if self.moments.had_gaps or len(self.moments.scatter.diagonals) < len(self.moments.classes):
            return self
        moments = self.moments.reduced_to(DiagonalScatter)
        return replace(self, moments=moments, pilot=Recipe(pooling=0.0, diagonal=True))

    def folds(self) -> Folds:
        levels = self.levels or (LevelPlan.of(self.moments) if self.moments.had_gaps else None)
        return self.panel.folds(self.moments, self.pilot, levels, budget.FOLDS_FOR_A_SEARCH)


def _of_the_sample(panel: Panel, storage: Storage, pilot: Recipe) -> ClassMoments:
    return Tally.of(panel.sample.batch(), storage).settle(pilot, None)[0]
