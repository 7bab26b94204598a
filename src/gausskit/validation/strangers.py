"""Calibrating typicality on held-out rows, by whichever measure better tells them from strangers.

There are no strangers to try, so each row plays one, by being measured from every class but its own.
"""

import numpy as np

from gausskit.model.calibration import Calibration
from gausskit.model.discriminant import Discriminant
from gausskit.model.ellipsoids import Measures
from gausskit.model.typicality import N_RIVALS, Typicality
from gausskit.types import Floats, Indices

_LEAST_CLASSES = 2 * N_RIVALS
"""With fewer, a stranger is as likely to lie beyond all the classes as among them."""

_LEAST_AREA = 0.8
"""Under the ROC curve. Classes that overlap more leave a row no nearer to its own than to its rivals."""


def calibrate(model: Discriminant, measures: Measures, codes: Indices, weights: Floats) -> Calibration | None:
    """From the measures of held-out rows, whose classes are `codes`. None if no row could be judged."""
    typicality = Typicality.of(model)
    weights = np.where(measures.dimensions > 0, weights, 0)
    level = _rival_level(typicality, measures, codes, weights)
    calibration = Calibration.of(typicality.strangeness(measures, level), weights)
    return calibration and calibration._replace(rival_level=level)


def _rival_level(typicality: Typicality, measures: Measures, codes: Indices, weights: Floats) -> float | None:
    """None unless allowing for rivals helps."""
    if len(measures.distances) < _LEAST_CLASSES:
        return None
    rivals = typicality.from_rivals(measures)
    if not (usable := (weights > 0) & np.isfinite(rivals)).any():
        return None
    level = float(np.median(rivals[usable]))
    is_own = codes == np.arange(len(measures.distances))[:, None]
    estranged = measures._replace(distances=np.where(is_own, np.inf, measures.distances))

    def area(level: float | None) -> float:
        known = np.sort(typicality.strangeness(measures, level)[usable])
        return float(known.searchsorted(typicality.strangeness(estranged, level)[usable]).mean()) / len(known)

    return level if area(level) > max(area(None), _LEAST_AREA) else None
