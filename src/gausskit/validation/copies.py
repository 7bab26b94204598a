"""Telling copies from coincidences. Weights are copies too, so 2 is judged as the row twice.

Copies come from resampling or emphasis, and are one case. Where the columns are so coarse that rows coincide
by chance, as in a table of counts, each is a case of its own. Every pattern is judged for itself.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gausskit.data.sample import Sample
from gausskit.linalg.blocks import sums_by
from gausskit.types import Floats, Indices
from gausskit.validation.patterns import chances, fingerprints, with_classes

_RARE = 0.25
"""A pattern with a smaller chance than this would seldom have come twice."""

_BEYOND_CHANCE = 3
"""Rare patterns are copied if this many times as many repeat as chance gives. That chance is only rough."""

_FEW_PATTERNS = 8
"""So few distinct rows say nothing of how fine the columns are, and are taken for a table of counts."""

_ENOUGH_FOR_A_MEDIAN = 5
"""Rare patterns, from which to tell what one case of the class weighs."""

_MOST_SPIKES = 3
_SPIKE_HEIGHT = 20
"""So few patterns, each with the weight of this many cases, are readings that recur, such as all zeros."""

_ROUNDING = 1e-9
_MOST_MULTIPLES = 1 / _ROUNDING
"""Beyond this, any weight is a whole multiple of another, but for rounding."""


class DistinctRows(NamedTuple):
    """A sample whose identical rows of a class are joined: the first, with the weight of them all."""

    sample: Sample
    repeats: Floats
    """How many independent cases each stands for."""
    n_copies: int
    """The rows that were drawn and are not cases of their own."""


def distinct_rows(drawn: Sample) -> DistinctRows:
    marks = fingerprints(drawn.kept)
    firsts, patterns = _first_of_each(with_classes(marks, drawn.codes))
    sample = drawn
    if n_joined := len(patterns) - len(firsts):
        sample = drawn.select(firsts)
        kept = replace(sample.kept, weights=sums_by(patterns, drawn.weights))
        sample = replace(sample, kept=kept, offered=drawn.offered - n_joined)
    # Weights that sum to 1 do not mean one case.
    one_row = min(1, float(drawn.totals.sum()) / drawn.offered)
    if sample.weights.max() <= one_row * (1 + _ROUNDING) and not n_joined:
        return DistinctRows(sample, np.ones(len(firsts)), 0)

    repeats = sample.weights / one_row
    chance = np.ones(len(firsts)) if _is_table_of_counts(marks[firsts]) else chances(sample.kept)
    for k in np.flatnonzero(np.bincount(sample.codes) > 1):  # a lone pattern is all that its class has
        own = sample.codes == k
        one_case = _common_divisor(drawn.weights[drawn.codes == k], sample.weights[own]) or one_row
        repeats[own] = _repeats(sample.weights[own], chance[own], one_case)
    repeats = np.maximum(repeats.round(), 1)
    return DistinctRows(sample, repeats, int(np.maximum(np.bincount(patterns) - repeats, 0).sum()))


def _first_of_each(marks: Indices) -> tuple[Indices, Indices]:
    """Where each different mark first comes, in order, and which of those each mark is."""
    _, firsts, where = np.unique(marks, return_index=True, return_inverse=True)
    order = firsts.argsort()
    return firsts[order], order.argsort()[where]


def _is_table_of_counts(marks: Indices) -> bool:
    """A specimen has one class, so patterns that are mostly seen in several are cells of a design."""
    _, n_classes = np.unique(marks, return_counts=True)
    return len(marks) <= _FEW_PATTERNS or bool(np.mean(n_classes > 1) > 1 / 2)


def _repeats(weights: Floats, chance: Floats, one_case: float) -> Floats:
    """The independent cases behind each pattern of one class."""
    is_rare = chance < _RARE
    n_repeated = np.count_nonzero(weights[is_rare] > one_case * (1 + _ROUNDING))
    if n_repeated <= _BEYOND_CHANCE * chance[is_rare].sum():
        return weights / one_case
    if np.count_nonzero(is_rare) >= _ENOUGH_FOR_A_MEDIAN:
        one_case = float(np.median(weights[is_rare]))
    is_spike = is_rare & (weights >= _SPIKE_HEIGHT * one_case)
    if np.count_nonzero(is_spike) <= _MOST_SPIKES and len(weights) > _FEW_PATTERNS:
        is_rare &= ~is_spike
    return np.where(is_rare, 1, weights / one_case)


def _common_divisor(of_rows: Floats, of_patterns: Floats) -> float | None:
    """What a class's weights are all multiples of, as when it was weighted or the table was doubled."""
    lightest = float(of_rows.min())
    multiples = of_patterns / lightest
    whole = multiples.round()
    if len(of_rows) <= _FEW_PATTERNS or whole.max() > _MOST_MULTIPLES:
        return None
    if (np.abs(multiples - whole) > _ROUNDING * whole).any():
        return None
    # A few counts often have a factor in common by chance.
    return lightest * (float(np.gcd.reduce(whole.astype(np.int64))) if len(whole) > _FEW_PATTERNS else 1)
