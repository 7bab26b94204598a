"""The public functions that take or return an estimator."""

import inspect
import os
from copy import deepcopy
from typing import Any

from gausskit.data.spelling import gather
from gausskit.estimators.auto import AutoGDA
from gausskit.estimators.base import BaseClassifier
from gausskit.estimators.family import GDA, LDA, QDA, NaiveBayes
from gausskit.io.sources import as_source
from gausskit.messages import warn
from gausskit.persist import model_file
from gausskit.types import Floats
from gausskit.validation import leave_one_out as closed_form

_ESTIMATORS = {cls.__name__: cls for cls in (GDA, LDA, QDA, NaiveBayes, AutoGDA)}


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a model file, from `save` or the command line. It can go on learning."""
    saved = model_file.load(path)
    cls = _ESTIMATORS[saved.estimator]
    settings: dict[str, Any] = deepcopy(vars(saved.fitted.recipe)) | {"n_components": saved.n_components}
    estimator = cls(**{name: settings[name] for name in inspect.signature(cls).parameters})
    return estimator._adopt(saved.fitted)


def leave_one_out(model: BaseClassifier, X: Any, y: Any, sample_weight: Any = None) -> Floats:
    """The (N, K) posteriors of every row, each from a fit without that row, in closed form.

    Only the parameters of `model` are used, and it is left as it was. The priors, the shrinkage target
    and any amounts chosen from the data stay at their full-data values. A row goes with all its weight,
    and the only row of a class gets probability 0 for that class. Where very wide data or many missing
    cells would let a row's label leak, a close approximation to a full refit is used instead.
    """
    if not isinstance(model, BaseClassifier):
        raise TypeError(f"leave_one_out needs a gausskit classifier, not {type(model).__name__}.")
    method = model._method()
    batch = gather(as_source(X, model._flat(y), sample_weight))
    fitted = method.fit(batch)
    warn(fitted.notes)
    return closed_form.leave_one_out(fitted.model, batch).posteriors
