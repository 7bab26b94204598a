"""The method of fitting that gives each class a mixture."""

from dataclasses import dataclass, replace
from typing import Literal

from gausskit.data.source import Source
from gausskit.fitting.method import Method
from gausskit.fitting.mixtures import MixturePlan
from gausskit.fitting.refining import by_position
from gausskit.fitting.subclasses import subclass_moments, with_moments
from gausskit.fitting.tally import Tally
from gausskit.fitting.training import Training, training_rows
from gausskit.model.fitted import Fitted


@dataclass(frozen=True)
class Mixing(Method):
    """EM runs on a bounded sample. One more pass then shares out all the rows, if they can be read again.

    The recipe is that of the LDA that stays beside the mixture, for its canonical variates.
    """

    subclasses: int | Literal["auto"] = "auto"
    pooling: float | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        _ = self.plan  # it checks the settings

    @property
    def plan(self) -> MixturePlan:
        return MixturePlan(self.subclasses, self.pooling, self.recipe)

    def sampled_rows(self, n_features: int) -> int:
        return training_rows(n_features)

    def conclude(self, tally: Tally, source: Source | None, final: bool = True) -> Fitted:
        fitted = super().conclude(tally, source, final)
        sample = tally.sample
        assert sample is not None
        base = fitted.model
        training, _ = Training.of(sample.batch(), base, len(sample.codes))
        # Copies and large weights are no evidence of clusters, so the distinct rows count once each.
        mixture = self.plan.fit(replace(training, unit=float(training.weights.mean())), base)
        if source is not None and not sample.whole:
            rows = by_position(source.map(self.features.apply), base.classes)
            mixture = with_moments(mixture, [subclass_moments(mixture, rows)])
        return replace(fitted, refinement=mixture)

    def continuing(self, earlier: Method) -> Method:
        if isinstance(earlier, Mixing):
            return replace(self, features=earlier.features)
        return super().continuing(earlier)
