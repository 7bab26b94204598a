"""Leave-one-out for one model, in closed form."""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.blocks import BLOCK_CELLS, slices
from gausskit.linalg.threads import parallel_map
from gausskit.model.covariance import Spectra
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.levels import without_lone_levels
from gausskit.types import Floats
from gausskit.validation.downdate import HeldOut
from gausskit.validation.shared_parts import independent_parts

_TOLERABLE_BIAS = 0.3
"""In standard deviations of the scores. Past this, holding T shows in the error rate, so T moves too."""

_GROSS_BIAS = 1.0
"""A shrinkage that the user fixed keeps the exact formula, with T held, unless that would mislead grossly."""

_MOST_WIDE_BLOCK_ROWS = 1024
"""Wide blocks have as many rows as columns, to repay their rotations, but no more than this."""


def leave_rows_out(model: Discriminant, batch: Batch, removed: Floats, moving_target: bool) -> Measures:
    """Leave out in turn what is `removed` of each of some rows of a fit's features.

    A row that alone holds up some direction gets NaN, since the model without it is of another form.
    """
    if model.screening.sharing is None:
        return _measure(model, batch, removed, moving_target)
    parts = [
        _measure(part, rows, removed, moving_target)
        for part, rows in independent_parts(model, batch, removed)
    ]
    return Measures._make(sum(each) for each in zip(*parts, strict=True))


def _measure(model: Discriminant, batch: Batch, removed: Floats, moving_target: bool) -> Measures:
    n_rows, n_features = batch.rows.shape
    family = model.screening.family
    shrinkage = model.covariances.shrinkage
    spectra = Spectra(family, model.covariances.pooling, model.recipe.target if shrinkage else None)
    codes = batch.codes_among(model.classes)
    distances = np.empty((len(model.classes), n_rows))
    log_dets = np.empty_like(distances)
    dimensions = np.empty(n_rows)

    def measure(span: slice) -> None:
        values = without_lone_levels(model.moments, batch.rows.view(span), removed[span])
        values = values[:, model.screening.kept]
        held = HeldOut(family, values, codes[span], removed[span], model.ellipsoids, moving_target)
        found = held.measure(spectra, np.array([shrinkage]), exact=True)
        distances[:, span], log_dets[:, span], dimensions[span] = found

    step = max(BLOCK_CELLS // n_features, min(n_features, _MOST_WIDE_BLOCK_ROWS))
    with np.errstate(all="ignore"):
        parallel_map(measure, slices(n_rows, step))
    return Measures(distances, log_dets, dimensions)


def target_misleads(model: Discriminant) -> bool:
    """Whether a row must be taken out of the target too, though the exact formula holds it."""
    sizes = model.moments.sizes
    # Holding T favours the row's own class by about this many standard deviations of its scores.
    bias = np.sqrt(2 * model.moments.n_features / sizes.mean()) / sizes.sum()
    fixed_by_user = model.recipe.shrinkage == model.covariances.shrinkage
    return bool(bias > (_GROSS_BIAS if fixed_by_user else _TOLERABLE_BIAS))
