"""From scores to probabilities and winners. Classes lie along the first axis."""

import numpy as np

from gausskit.linalg.blocks import MANY_ROWS
from gausskit.types import Floats, Indices

_GREATEST_EXPONENT = 500
"""Any number of such exponentials have a finite sum, and a difference this large is still good to 1e-13."""


def softmax(scores: Floats, out: Floats | None = None) -> Floats:
    """(K, rows) scores to probabilities, in `out` if that is given. It may overwrite the scores."""
    if scores.shape[1] >= MANY_ROWS:
        # Exponentials are most of the work. Odds against the first class need one fewer, and no maximum.
        with np.errstate(invalid="ignore"):
            odds = scores[1:] - scores[0]
        if odds.max(initial=0) < _GREATEST_EXPONENT:
            out = scores if out is None else out
            np.exp(odds, out=odds)
            total = odds[0] + 1 if len(odds) == 1 else np.add.reduce(odds, initial=1)
            np.multiply(odds, np.divide(1, total, out=out[0]), out=out[1:])
            return out
    scores -= np.maximum.reduce(scores)
    np.exp(scores, out=scores)
    return np.multiply(scores, 1 / np.add.reduce(scores), out=scores if out is None else out)


def log_softmax(scores: Floats) -> Floats:
    """Scores to log-probabilities, in place. The leader's is -log1p(the rest), accurate however small."""
    scores -= scores.max(axis=0)
    leading = scores == 0
    rest = (np.exp(scores) - leading).sum(axis=0)
    ties = leading.sum(axis=0) - 1
    scores -= np.log1p(rest + ties)
    return scores


def log_sum_exp(scores: Floats) -> Floats:
    """log sum_k exp(score_k) along the first axis, where the scores may all be -inf."""
    top = np.maximum(scores.max(axis=0), -np.finfo(float).max)
    return top + np.log(np.exp(scores - top).sum(axis=0))


def log_sum_exp_runs(scores: Floats, starts: Indices) -> Floats:
    """`log_sum_exp` of each run of classes, given the first of each."""
    return np.array([log_sum_exp(run) for run in np.split(scores, starts[1:])])


def first_maximum(scores: Floats) -> Indices:
    """`scores.argmax(axis=0)`, which NumPy itself does a row at a time."""
    n_classes, n_rows = scores.shape
    if n_classes == 2:
        return (scores[1] > scores[0]).view(np.uint8)
    if n_rows < MANY_ROWS:
        return scores.argmax(axis=0)
    ranks = np.arange(n_classes, 0, -1, dtype=np.min_scalar_type(n_classes))[:, None]
    return n_classes - ((scores == scores.max(axis=0)) * ranks).max(axis=0)
