"""Which columns a model's predictions depend on."""

from typing import Any

import numpy as np

from gausskit.data.categories import Variables
from gausskit.data.rows import ArrayRows
from gausskit.linalg.blocks import BLOCK_CELLS, TINY, slices
from gausskit.model.classifier import BayesClassifier
from gausskit.model.discriminant import Discriminant
from gausskit.model.simulation import simulate

_MOST_ROWS = 500
_LEAST_ROWS = 20
_ROWS_IN_ALL = 20_000
"""Every column has its own copy of the rows, so many columns get fewer each."""

_CELLS_AT_A_TIME = 8 * BLOCK_CELLS
"""Bounds the shuffled copies, held at one time, to 8 MB."""

_DECIMALS = 12
"""Beyond these is rounding, which would give a column that the model ignores a share above 0."""

_SEED = 0


def influence(classifier: BayesClassifier, shapes: Discriminant) -> dict[Any, float]:
    """Each column's share in how far the posteriors move when one is shuffled, the greatest first.

    The rows are drawn from the model's `shapes`, so it needs no data, and holds after an update or a merge.
    """
    variables = Variables.of(shapes.moments.columns)
    n_variables = len(variables.names)
    n_rows = min(max(_ROWS_IN_ALL // n_variables, _LEAST_ROWS), _MOST_ROWS)
    values, _ = simulate(shapes, n_rows, np.random.default_rng(_SEED))
    shuffled = np.roll(values, 1, axis=0)
    before = classifier.posteriors(ArrayRows(values))
    owners = variables.firsts.searchsorted(np.arange(values.shape[1]), "right") - 1
    moves = np.empty(n_variables)
    for span in slices(n_variables, max(1, _CELLS_AT_A_TIME // values.size)):
        is_shuffled = owners == np.arange(n_variables)[span, None, None]
        copies = np.where(is_shuffled, shuffled, values).reshape(-1, values.shape[1])
        after = classifier.posteriors(ArrayRows(copies)).reshape(-1, *before.shape)
        moves[span] = np.abs(after - before).sum(axis=(1, 2))
    shares = (moves / max(moves.sum(), TINY)).round(_DECIMALS)
    return {variables.names[j]: float(shares[j]) for j in np.argsort(-shares, kind="stable").tolist()}
