"""What an estimator has learnt, and how more rows change it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.labels import locate
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.fitting.incremental import Learner
from gausskit.fitting.learning import learn, learn_more
from gausskit.fitting.method import Method
from gausskit.messages import listing, warn
from gausskit.model.fitted import Fitted
from gausskit.types import Labels


class State:
    """A learner and the columns that it expects. After a batch, the model is built, and warns, on use."""

    def __init__(self, learner: Learner, schema: Schema) -> None:
        self.learner = learner
        self.schema = schema

    @classmethod
    def of(cls, fitted: Fitted, schema: Schema) -> "State":
        state = cls(Learner.resume(fitted), schema)
        if fitted.final:
            state.fitted = fitted
        return state

    @cached_property
    def fitted(self) -> Fitted:
        warn(self.learner.fitted.notes)
        return self.learner.fitted

    @property
    def to_save(self) -> Fitted:
        """`fitted` without building the model, so that it can be saved while it waits for more classes."""
        return replace(vars(self).get("fitted") or self.learner.fitted, schema=self.schema)


def grow(state: State | None, source: Source, method: Method, classes: Any) -> State:
    """The state after more rows, which must be of `classes` if those are given."""
    learner = Learner(method) if state is None else state.learner.asked_for(method)
    if isinstance(source, Batch):
        if classes is not None:
            _refuse_unlisted(source.classes[np.unique(source.codes)], classes)
        rows = source.rows
        schema = Schema.of_numbers(rows.names, rows.shape[1]) if state is None else state.schema
        return State(learner.add(source.with_rows(rows.named(schema.names))), schema)
    fitted = learn(source, method) if state is None else learn_more(learner.fitted, source)
    if classes is not None:
        _refuse_unlisted(fitted.moments.classes, classes)
    return State.of(replace(fitted, final=False), fitted.schema if state is None else state.schema)


def _refuse_unlisted(labels: Labels, classes: Any) -> None:
    if len(odd := labels[locate(labels.tolist(), np.asarray(classes)) < 0]):
        raise ValueError(f"y has {listing('label', odd)}, which classes does not list.")
