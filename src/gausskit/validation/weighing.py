"""Choosing the parts of a blend, and their weights, on held-out cases."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gausskit.linalg.blocks import TINY
from gausskit.model.blend import Blend, Part
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.types import Floats, Indices
from gausskit.validation.budget import LEAST_FOLDS
from gausskit.validation.contenders import Contender
from gausskit.validation.gain import Gain
from gausskit.validation.grid import rounded
from gausskit.validation.jury import Jury
from gausskit.validation.temperature import Trial

_RANKING_STEPS = 6
"""Newton steps for each setting. A lightly penalised discriminant starts far too sure of itself."""

_WEIGHING_STEPS = 30
_IMAGINED_ROWS = 1
"""Each part is credited with this many, so that a few rows cannot give one of them all the weight."""

_LEAST_WEIGHT = 0.1
"""A lighter part changes few decisions, and costs as much to score as a heavy one."""

_STANDARD_ERRORS = 0.5
_STANDARD_ERRORS_IF_GAUSSIAN = 1.5
"""A useless part gains a standard error only when its weight is about two of its own from 0, so these are
the usual one and three. The second is for classes that could be Gaussian, where a gain is likely chance."""


class Weighed(NamedTuple):
    blend: Blend
    evidence: list[Evidence]
    """That of each part, on the judged rows."""
    optimism: float
    """How far the held-out error is too low, for the blend having been chosen on the same cases."""


class _Entry(NamedTuple):
    """A contender under each of its settings, with the temperature and offsets that suit it."""

    posteriors: Floats
    """(settings, K, rows)."""
    losses: Floats
    """(settings, rows)."""

    @classmethod
    def of(cls, contender: Contender, trial: Trial) -> _Entry:
        log_likelihoods, seen = contender.evidence
        found = trial.seeing(seen).temper(log_likelihoods, _RANKING_STEPS, True, np.float32)
        shares = np.exp(trial.log_priors[:, 0])
        posteriors = [
            DecisionRule(shares, offsets, 1 / sharpness).posteriors(Evidence(scores.copy(), seen))
            for scores, sharpness, offsets in zip(
                log_likelihoods, found.sharpness, found.offsets, strict=True
            )
        ]
        return cls(np.nan_to_num(posteriors), np.nan_to_num(found.loss, nan=1 / TINY))

    def best(self, row_weights: Floats) -> int:
        return int((self.losses @ row_weights).argmin())


def weigh(
    contenders: Sequence[Contender], base: Floats, jury: Jury, trial: Trial, could_be_gaussian: bool
) -> Weighed | None:
    """None unless they clearly improve on the (K, rows) posteriors of the `base` model."""
    with np.errstate(all="ignore"):
        entries = [_Entry.of(each, trial) for each in contenders]
        settings = [entry.best(jury.weights) for entry in entries]
        evidence = [each.under(setting) for each, setting in zip(contenders, settings, strict=True)]
        rules = [_rule(found, trial) for found in evidence]
        parts = [rule.posteriors(found.copy()) for rule, found in zip(rules, evidence, strict=True)]
    posteriors = np.nan_to_num([base, *parts])
    weights = _weights(posteriors, jury.codes, jury.weights)
    blended = np.tensordot(weights, posteriors, 1)
    margin = _STANDARD_ERRORS_IF_GAUSSIAN if could_be_gaussian else _STANDARD_ERRORS
    gain = Gain.of(trial.losses(_hedged(base, trial)), trial.losses(blended), jury.weights, jury.cases)
    if not gain.is_clear(margin):
        return None
    spared = jury.weights @ (_mistakes(base, jury) - _mistakes(blended, jury)) / jury.weights.sum()
    optimism = max(_optimism(entries, base, jury), gain.doubt * spared)

    def part(i: int) -> Part:
        offsets = dict(enumerate(rules[i].offsets.tolist()))
        model = contenders[i].model(settings[i])
        return Part(contenders[i].name, float(weights[1 + i]), model, rules[i].temperature, offsets)

    kept = np.flatnonzero(weights[1:]).tolist()
    return Weighed(Blend(tuple(map(part, kept))), [evidence[i] for i in kept], optimism)


def _rule(evidence: Evidence, trial: Trial) -> DecisionRule:
    trial = trial.seeing(evidence.seen)
    scores = evidence.log_likelihoods[None]
    found = trial.simplest(scores, trial.fully_shifted(scores))
    return DecisionRule(np.exp(trial.log_priors[:, 0]), found.offsets[0], rounded(1 / found.sharpness[0]))


def _hedged(base: Floats, trial: Trial) -> Floats:
    """Blended with the classes' shares if that helps, as it would with a part that knew nothing."""
    both = np.array([base, np.broadcast_to(np.exp(trial.log_priors), base.shape)])
    hedged = np.tensordot(_weights(both, trial.codes, trial.weights), both, 1)
    return min(base, hedged, key=lambda posteriors: trial.losses(posteriors) @ trial.weights)


def _mistakes(posteriors: Floats, jury: Jury) -> Floats:
    return (posteriors.argmax(axis=0) != jury.codes).astype(float)


def _optimism(entries: Sequence[_Entry], base: Floats, jury: Jury) -> float:
    """How much the error rises when no case has a say in the settings and weights that judge it."""

    def mistakes(row_weights: Floats) -> Floats:
        posteriors = np.array([base, *(entry.posteriors[entry.best(row_weights)] for entry in entries)])
        blended = np.tensordot(_weights(posteriors, jury.codes, row_weights), posteriors, 1)
        return _mistakes(blended, jury) * jury.weights

    # Cases are ranked by their losses, which gives the same folds for any order of the rows.
    ranks = jury.cases.totals(entries[0].losses[0]).argsort().argsort()
    folds = ranks[jury.cases.codes] % LEAST_FOLDS
    without = sum(mistakes(jury.weights * (folds != fold)) @ (folds == fold) for fold in range(LEAST_FOLDS))
    return float(max(without - mistakes(jury.weights).sum(), 0) / jury.weights.sum())


def _weights(posteriors: Floats, codes: Indices, row_weights: Floats) -> Floats:
    """Of the base model and then each part, by EM. The lightest parts are dropped in turn."""
    likelihoods = posteriors[:, codes, np.arange(len(codes))]
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    while True:
        imagined = _IMAGINED_ROWS * (weights > 0)
        for _ in range(_WEIGHING_STEPS):
            weights = weights * (likelihoods @ (row_weights / (weights @ likelihoods + TINY))) + imagined
            weights /= weights.sum()
        of_parts = np.where(weights[1:] > 0, weights[1:], 1)
        if of_parts.min(initial=1) >= _LEAST_WEIGHT:
            return weights
        weights[1 + of_parts.argmin()] = 0
