"""What an estimator has learnt, and how more rows change it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.caching import Caching
from gausskit.data.batch import Batch
from gausskit.data.labels import locate
from gausskit.data.roster import Roster, with_declared
from gausskit.data.schema import Schema
from gausskit.fitting.incremental import Learner
from gausskit.fitting.method import Method
from gausskit.io.columns.probation import Probation
from gausskit.io.intake import Intake
from gausskit.io.targets import as_labels
from gausskit.messages import listing, warn
from gausskit.model.by_label import keyed_costs, keyed_priors
from gausskit.model.estimate import IN_PYTHON
from gausskit.model.fitted import Fitted
from gausskit.types import Labels


@dataclass
class State(Caching):
    """A learner and the columns that it expects. After a batch, the model is built, and warns, on use."""

    learner: Learner
    schema: Schema
    declared: Labels | None
    probation: Probation | None = None
    finished: Fitted | None = None
    """The result of a whole fit, until another batch comes."""

    @classmethod
    def of(cls, fitted: Fitted) -> State:
        return cls(
            Learner.resume(fitted), fitted.schema, fitted.declared, finished=fitted if fitted.final else None
        )

    @cached_property
    def fitted(self) -> Fitted:
        if self.finished is not None:
            return self.finished
        fitted = replace(self.learner.fitted, declared=self.declared)
        warn(notes_of(fitted))
        return fitted

    @cached_property
    def roster(self) -> Roster:
        return Roster.of(self.learner.classes, self.declared)

    @property
    def to_save(self) -> Fitted:
        """`fitted` without building the model, so that it can be saved while it waits for more classes."""
        fitted = self.finished or self.learner.fitted
        return replace(fitted, schema=self.schema, declared=self.declared)


def notes_of(fitted: Fitted) -> list[str]:
    """Those on the model, and on how its error was estimated."""
    return [*fitted.notes, *(() if fitted.estimate is None else fitted.estimate.notes(IN_PYTHON))]


def grow(state: State | None, intake: Intake, method: Method, classes: Any) -> State:
    """The state after more rows, which must be of `classes` if those are given."""
    declared = None if state is None else state.declared
    if classes is not None:
        classes = _distinct_labels(classes)
        declared = with_declared(classes, declared)
    recipe = method.recipe
    if declared is not None and not (recipe.priors is None and recipe.costs is None):
        method = method.with_settings(
            priors=keyed_priors(recipe.priors, declared), costs=keyed_costs(recipe.costs, declared)
        )
    source = intake.source
    if state is None:
        learner = Learner(method).add(source)
        schema = learner.schema
    else:
        earlier = (
            state.learner.asked_for(method) if intake.again is None else Learner(method).add(intake.again)
        )
        learner = earlier.add(source)
        is_same = intake.again is None and learner.features == state.schema.features
        schema = state.schema if is_same else learner.schema.labelled_like(state.schema)

    if classes is not None:
        offered = source.classes[np.unique(source.codes)] if isinstance(source, Batch) else learner.classes
        _refuse_unlisted(offered, classes)
    return State(learner, schema, declared, intake.probation)


def _distinct_labels(classes: Any) -> Labels:
    labels, codes = as_labels(classes if hasattr(classes, "shape") else list(classes))
    return labels[np.unique(codes)]


def _refuse_unlisted(labels: Labels, classes: Labels) -> None:
    if len(odd := labels[locate(labels.tolist(), classes) < 0]):
        raise ValueError(f"y has {listing('label', odd)}, which classes does not list.")
