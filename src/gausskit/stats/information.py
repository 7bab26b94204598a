"""How many complete rows some incomplete ones are worth, to a test of the class means.

Missing cells raise the variance of the means by a factor that depends on the direction. A test that divides
its count of rows by the greatest such factor is conservative in every direction (Rao and Scott 1981).
"""

import numpy as np

from gausskit.data.batch import Batch
from gausskit.linalg.filling import filling_for
from gausskit.linalg.gaps import Gaps
from gausskit.model.discriminant import Discriminant
from gausskit.model.observed import Observed
from gausskit.types import Floats

_SPARE_ROWS = 1
"""Added to every class, so that a tiny one which lacks some column does not make the factor infinite."""


def worst_inflation(model: Discriminant, incomplete: Batch) -> float:
    """The greatest factor, under a model with one covariance that was fitted to these rows among others."""
    kept = model.screening.kept
    identity = np.eye(len(kept))
    factor = model.covariances.factor
    whitener = factor.whiten(identity)
    missing = np.isnan(incomplete.rows.view()[:, kept])
    codes = incomplete.codes_among(model.classes)
    counts = model.moments.counts
    inflation = np.zeros_like(identity)
    for k, say in enumerate(_says(counts)):
        doubt = np.zeros_like(identity)
        if (own := codes == k).any():
            doubt[:] = filling_for(factor, Gaps(missing[own]), [k]).spread(incomplete.frequencies[own])
        lost_share = whitener.T @ doubt @ whitener / (counts[k] + _SPARE_ROWS)
        inflation += say * np.linalg.inv(identity - lost_share)
    return float(np.linalg.eigvalsh(inflation)[-1])


def own_inflations(observed: Observed) -> Floats:
    """The factor along each column, were it unrelated to the others."""
    ratios = (observed.totals[:, None] + _SPARE_ROWS) / (observed.counts + _SPARE_ROWS)
    return _says(observed.totals) @ ratios


def _says(counts: Floats) -> Floats:
    """Each class's share in the between-class scatter, when the true means are equal."""
    return (1 - counts / counts.sum()) / (len(counts) - 1)
