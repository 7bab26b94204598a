"""Each missing cell at its expectation, given the rest of its row."""

import numpy as np

from gausskit.data.blockwise import Block
from gausskit.data.rows import Rows
from gausskit.model.discriminant import Discriminant
from gausskit.model.parameters import widen
from gausskit.types import Floats, Indices


def impute(model: Discriminant, rows: Rows) -> Floats:
    """The features of the rows, with no cell missing."""
    kept = model.screening.kept

    def fill(block: Block) -> Floats:
        values = block.values.copy()
        if len(odd := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            values[odd] = expected_rows(model, block, odd)
        return values.T

    filled = model.each_block(rows, fill, len(kept))
    if len(kept) == model.moments.n_features:
        return filled
    values = model.features.over(rows).view()
    centre = model.moments.grand_mean
    return np.where(np.isnan(values), centre + widen(model, filled - centre[kept]), values)


def expected_rows(model: Discriminant, block: Block, positions: Indices) -> Floats:
    """Some rows of a block, with each missing cell at its expectation over the classes."""
    block.refuse_infinity(positions)
    values = block.values[positions]
    posteriors = model.rule.posteriors(model.densities.careful_log_prob(values))
    terms = zip(posteriors, model.ellipsoids.means, model.ellipsoids.deviations(values), strict=True)
    expected = sum(p[:, None] * (mean + z) for p, mean, (z, _) in terms)
    return np.where(np.isnan(values), expected, values)
