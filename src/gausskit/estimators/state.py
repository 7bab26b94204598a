"""What an estimator has learnt, and how more rows change it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.core.labels import locate
from gausskit.core.messages import listing, warn
from gausskit.core.recipe import Recipe
from gausskit.core.rows import Batch, Source
from gausskit.core.types import Labels
from gausskit.io.features import Schema
from gausskit.io.sources import schema_of
from gausskit.io.spelling import learn, learn_more
from gausskit.methods.fitting import Fitted
from gausskit.methods.learner import Learner


class State:
    """A learner and the columns that it expects. After a batch, the model is built, and warns, on use."""

    def __init__(self, learner: Learner, schema: Schema, target: str | None) -> None:
        self.learner, self.schema, self.target = learner, schema, target

    @classmethod
    def of(cls, fitted: Fitted, owner: str, target: str | None) -> "State":
        state = cls(Learner.resume(fitted), schema_of(fitted.moments, owner), target)
        if fitted.final:
            state.fitted = fitted
        return state

    @cached_property
    def fitted(self) -> Fitted:
        warn(self.learner.fitted.notes)
        return self.learner.fitted

    @property
    def result(self) -> Fitted:
        """`fitted` without building the model, so that it can be saved while it waits for more classes."""
        return vars(self).get("fitted") or self.learner.fitted


def grow(state: State | None, source: Source, recipe: Recipe, tuned: bool, owner: str, classes: Any) -> State:
    """The state after more rows, which must be of `classes` if those are given. Tuned settings stay."""
    if state is not None and tuned:
        recipe = replace(state.learner.recipe, priors=recipe.priors, costs=recipe.costs)
    learner = Learner(recipe, tuned) if state is None else state.learner.following(recipe)
    if isinstance(source, Batch):
        if classes is not None:
            _refuse_unlisted(source.classes[np.unique(source.codes)], classes)
        schema = Schema(source.rows.names, source.rows.shape[1], owner) if state is None else state.schema
        source.rows.names = schema.names
        return State(learner.add(source), schema, state.target if state else None)
    fitted = learn(source, recipe, tuned) if state is None else learn_more(learner.fitted, source)
    if classes is not None:
        _refuse_unlisted(fitted.moments.classes, classes)
    return State.of(replace(fitted, final=False), owner, state.target if state else None)


def _refuse_unlisted(labels: Labels, classes: Any) -> None:
    if len(odd := labels[locate(labels.tolist(), np.asarray(classes)) < 0]):
        raise ValueError(f"y has {listing('label', odd)}, which classes does not list.")
