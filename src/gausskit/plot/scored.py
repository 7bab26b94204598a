"""Labels and posteriors as users give them to a plot, checked."""

from typing import Any, NamedTuple

import numpy as np

from gausskit.data.spelling import match_labels
from gausskit.io.targets import as_labels, as_weights
from gausskit.messages import listing
from gausskit.types import Floats, Indices, Labels


class ScoredRows(NamedTuple):
    classes: Labels
    codes: Indices
    """Of each row's class, among the columns of the posteriors."""
    posteriors: Floats
    weights: Floats


def scored_rows(y: Any, posteriors: Any, classes: Any, sample_weight: Any) -> ScoredRows:
    """For two classes, the posteriors may be those of the second alone."""
    posteriors = np.asarray(posteriors, float)
    if not ((posteriors >= 0) & (posteriors <= 1)).all():
        raise ValueError("posteriors must be probabilities, from 0 to 1, as predict_proba gives.")
    labels, codes = as_labels(y)
    present = np.bincount(codes, minlength=len(labels)) > 0
    columns: Labels = labels[present] if classes is None else np.asarray(classes)
    if posteriors.ndim == 1:
        posteriors = np.column_stack([1 - posteriors, posteriors])
    if posteriors.shape != (len(codes), len(columns)):
        raise ValueError(
            f"posteriors must be {len(codes)} x {len(columns)}; if y lacks a class, give classes."
        )
    positions = match_labels(labels, columns)
    if (unknown := present & (positions < 0)).any():
        raise ValueError(f"y has {listing('label', labels[unknown])}, which classes does not list.")
    weights = as_weights(1 if sample_weight is None else sample_weight, len(codes))
    return ScoredRows(columns, positions[codes], posteriors, weights)
