"""The public functions that take or return an estimator."""

import inspect
import os
from copy import deepcopy
from typing import Any

from gausskit.data.spelling import gather
from gausskit.estimators.auto import AutoGDA
from gausskit.estimators.base import BaseClassifier
from gausskit.estimators.family import GDA, LDA, QDA, NaiveBayes
from gausskit.estimators.mixture import MDA
from gausskit.io.sources import as_source
from gausskit.messages import warn
from gausskit.model.estimate import IN_PYTHON
from gausskit.persist import model_file
from gausskit.types import Floats
from gausskit.validation import holding_out
from gausskit.validation.grouping import Grouping
from gausskit.validation.judging import judging

_ESTIMATORS = {cls.__name__: cls for cls in (GDA, LDA, QDA, NaiveBayes, MDA, AutoGDA)}


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a model file, from `save` or the command line. It can go on learning."""
    saved = model_file.load(path)
    cls = _ESTIMATORS[saved.estimator]
    settings: dict[str, Any] = deepcopy(vars(saved.fitted.recipe)) | {"n_components": saved.n_components}
    settings |= saved.options
    estimator = cls(
        **{name: settings[name] for name in inspect.signature(cls).parameters if name in settings}
    )
    return estimator._adopt(saved.fitted)


def leave_one_out(
    model: BaseClassifier, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Floats:
    """The (N, K) posteriors of every row, each from a fit without that row, or without its group.

    Only the parameters of `model` are used, and it is left as it was. The priors stay at their full-data
    values, and a class with nothing left gets probability 0. `groups` is as for `AutoGDA.fit`, and the
    result then equals a refit without each group.

    Without groups, a row goes with all its weight, in closed form: the shrinkage target and any amounts
    chosen from the data stay too. Where very wide data or many missing cells would then let a row's label
    leak, a close approximation to a full refit is used instead.

    A mixture, a robust fit and the parts of a blend have no closed form. They are learnt again without a
    fifth of the rows or groups at a time, or a tenth of up to 300 rows, so their errors are a little high.
    """
    if not isinstance(model, BaseClassifier):
        raise TypeError(f"leave_one_out needs a gausskit classifier, not {type(model).__name__}.")
    method = model._method()
    batch = gather(as_source(X, model._flat(y), sample_weight, groups=groups))
    fitted = method.fit(batch)
    warn(fitted.notes)
    if (grouping := Grouping.among(batch)) is not None:
        warn(grouping.basis(batch).notes(IN_PYTHON))
    if fitted.refinement is not None or fitted.outliers is not None:
        return judging(method).every_row_held_out(fitted, batch, grouping)
    groups = None if grouping is None else grouping.cases
    return holding_out.leave_one_out(fitted.model, batch, groups).posteriors
