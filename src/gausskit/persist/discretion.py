"""Keeping the training rows out of a wide model's file.

Its scatter is held as the centred rows themselves. A rotation of them serves as well, but the least and
greatest value of each column would be enough to undo it, as the columns far outnumber its angles.
"""

from dataclasses import replace

import numpy as np

from gausskit.linalg.rank import is_single
from gausskit.linalg.scatter import WideScatter
from gausskit.model.class_moments import ClassMoments
from gausskit.model.fitted import Fitted
from gausskit.model.mixture import Mixture
from gausskit.types import Floats


def without_rows(fitted: Fitted) -> Fitted:
    """The same model, with nothing of its rows that it does not need."""
    if isinstance(mixture := fitted.refinement, Mixture):
        fitted = replace(fitted, refinement=replace(mixture, moments=_discreet(mixture.moments, fitted)))
    return replace(fitted, moments=_discreet(fitted.moments, fitted))


def _discreet(moments: ClassMoments, fitted: Fitted) -> ClassMoments:
    if not isinstance(moments.scatter, WideScatter) or len(moments.classes) == 0:
        return moments
    moments = replace(moments, scatter=moments.scatter.on_principal_axes())
    if fitted.recipe.target != "range":
        moments = _with_ends(moments, _one_deviation_out(moments))
    elif "target" in fitted.chosen_settings:
        # The target needs only the widths. Going on exactly as one fit would is no promise of a tuned model.
        half_widths = np.maximum(moments.high - moments.low, 0) / 2
        moments = _with_ends(moments, moments.grand_mean + np.array([-half_widths, half_widths]))
    return moments


def _one_deviation_out(moments: ClassMoments) -> Floats:
    """Ends that follow from the moments, and that still show a column's precision."""
    deviations = np.sqrt(moments.total_variances)
    ends = moments.grand_mean + np.array([-deviations, deviations])
    single = is_single(moments.low, moments.high)
    ends[:, single] = ends[:, single].astype(np.float32)
    return ends


def _with_ends(moments: ClassMoments, ends: Floats) -> ClassMoments:
    """A constant or empty column is known by its ends, so it keeps them."""
    varies = (moments.low < moments.high) & (ends[0] < ends[1])
    low, high = np.where(varies, ends, [moments.low, moments.high])
    return replace(moments, low=low, high=high)
