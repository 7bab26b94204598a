"""Random rows from a discriminant model."""

import numpy as np

from gausskit.linalg.draws import draw_rows
from gausskit.model.discriminant import Discriminant
from gausskit.model.parameters import widen
from gausskit.types import Floats, Indices


def simulate(model: Discriminant, count: int, rng: np.random.Generator) -> tuple[Floats, Indices]:
    """Rows of features, and the position of each one's class."""
    factor = model.covariances.factor
    codes = rng.choice(len(model.classes), count, p=model.rule.priors)
    slots = np.zeros_like(codes) if factor.shared else codes

    def shaping(u: Floats, span: slice) -> Floats:
        for slot in np.unique(slots[span]).tolist():
            own = slots[span] == slot
            u[own] = factor.unwhiten(u[own], slot)
        return u

    size = len(model.screening.kept)
    offsets = draw_rows(rng, (count, size), size, shaping)
    if (tails := model.recipe.tails) is not None:
        offsets /= np.sqrt(rng.chisquare(tails, (count, 1)) / tails)
    return model.moments.means[codes] + widen(model, offsets), codes
