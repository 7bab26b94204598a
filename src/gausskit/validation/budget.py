"""What a search may spend. Rationing its matrices and its rows bounds the cost on any data."""

import numpy as np

from gausskit.data.sample import sample_capacity
from gausskit.linalg.scatter import ClassScatter, PooledScatter, Scatter, Storage
from gausskit.model.class_moments import ClassMoments
from gausskit.types import Floats
from gausskit.validation.grid import FEW_SHARES, SHARES

_MOST_SAMPLED_ROWS = 4000
"""They give an error rate a standard error under 0.008, and more would hardly change the choice."""

_LEAST_ROWS = 200
"""Fewer would choose mostly by chance, so these are used whatever they cost."""

_MOST_SCATTER_CELLS = 2**23
"""The scatter of every class is kept up to 64 MB."""

_MOST_EIGEN_WORK = 2**28
"""Classes times the cube of a matrix's side. Past this, the eigendecompositions are most of a search."""

_MOST_CLASSES_FOR_ALL_SHARES = 64
_MOST_CLASSES_FOR_ANY_SHARE = 500
"""Each class costs some Python calls for each share, however small its matrix."""

_USUAL_SCORES = 12_000
_USUAL_LEAST_ROWS = 1000
"""Rows times classes, which is what tempering costs; but many classes still get this many rows."""

_MOST_SCORES = 2**19
"""Rows times classes. Several arrays of this size are held for each setting."""

_MOST_ROTATED_CELLS = 2**26
"""Rows times classes times a matrix's side, which is what measuring them costs for each share."""

_MOST_FOLDED_MEASURES = 2**23
"""Rows times classes times settings. Folds measure the whole grid at once, into two arrays of 64 MB."""

FOLDS_FOR_A_SEARCH = 10
FOLDS_FOR_A_MODEL = 50
"""A fit to nine tenths of the cases chooses much as one to all. A single model can afford to be closer."""

LEAST_FOLDS = 5
"""With fewer, each fit would lack so many cases that its error would be well above the model's."""

_MOST_FOLD_WORK = 2**32
"""Multiplications for the factors of all the folds of one model."""

_LEAST_BLENDED_ROWS = 30
"""Distinct ones. Fewer could not show a clear gain, and would leave each landmark near its rows."""

_MOST_BLENDED_CLASSES = 500
"""With more, the sample has too few rows of each to show any shape."""

_FEW_ROWS = 300
"""So few are quick to fit, and a fit to only four fifths of them is clearly worse."""

MOST_KERNEL_FEATURES = 512
MOST_MIXED_FEATURES = 100
"""Scoring costs the square of the features, once for a kernel and again for each cluster of a mixture."""


def may_blend(moments: ClassMoments, n_rows: int) -> bool:
    """Wide data has no rows to spare for a shape, and its scatter with landmarks would reveal them."""
    is_enough = n_rows >= _LEAST_BLENDED_ROWS and len(moments.classes) <= _MOST_BLENDED_CLASSES
    return is_enough and not moments.scatter.is_wide


def refits(n_rows: int) -> int:
    """The folds for what must be learnt afresh in each."""
    return FOLDS_FOR_A_SEARCH if n_rows <= _FEW_ROWS else LEAST_FOLDS


def sampled_rows(n_features: int) -> int:
    """How many rows a pass keeps for the search."""
    return sample_capacity(n_features, _LEAST_ROWS, _MOST_SAMPLED_ROWS)


def storage(n_classes: int, side: int) -> Storage:
    """Each class's scatter if that is affordable, and otherwise only their sum."""
    return ClassScatter if n_classes * side**2 <= _MOST_SCATTER_CELLS else PooledScatter


def shares(kept: Storage, n_classes: int, side: int) -> Floats:
    """The shares of pooling to try."""
    if kept is PooledScatter or n_classes > _MOST_CLASSES_FOR_ANY_SHARE:
        return np.ones(1)
    if n_classes > _MOST_CLASSES_FOR_ALL_SHARES or n_classes * side**3 > _MOST_EIGEN_WORK:
        return FEW_SHARES
    return SHARES


def held_out_rows(n_classes: int, side: int) -> int:
    """How many of the sampled rows judge each setting."""
    usual = max(_USUAL_SCORES // n_classes, _USUAL_LEAST_ROWS)
    affordable = min(_MOST_ROTATED_CELLS // (n_classes * side), _MOST_SCORES // n_classes)
    return max(_LEAST_ROWS, min(usual, affordable))


def folded_rows(n_classes: int, n_settings: int) -> int:
    """A further bound on those rows, where cases are held out in folds."""
    return max(_LEAST_ROWS, _MOST_FOLDED_MEASURES // (n_classes * n_settings))


def folds(scatter: Scatter, most: int) -> int:
    """How many folds can be afforded, each with its own factors."""
    work = scatter.values.size * scatter.greatest_rank * (scatter.is_square or scatter.is_wide)
    return max(LEAST_FOLDS, min(most, _MOST_FOLD_WORK // max(work, 1)))
