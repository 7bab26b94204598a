"""Carrying a mixture or a blend on, as more rows come or as models are merged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Lineage
from gausskit.data.source import Source
from gausskit.data.spelling import match_labels
from gausskit.fitting.clusters import joining_costs
from gausskit.fitting.kernels import moments_of
from gausskit.fitting.newcomers import with_new_clusters
from gausskit.fitting.subclasses import subclass_moments, with_moments
from gausskit.fitting.tally import Tally
from gausskit.model.blend import Blend, Part
from gausskit.model.class_moments import merge
from gausskit.model.mixture import Mixture
from gausskit.model.penalised import PenalisedDiscriminant
from gausskit.model.refinement import ClassModel, Refinement
from gausskit.types import Indices, Labels

_MOST_ALIKE_PARTS = 4
"""Kernels of one name in a merged blend. Each costs as much to score, and a fifth would add little."""

_SAME_CLUSTER = 1
"""Subclasses of two models are one if their squared distance, in standard deviations, is less."""


def carried(refinement: Refinement, before: Tally, after: Tally) -> Refinement:
    """From the classes and features of one tally to those of another that includes it."""
    refinement = refinement.renumbered(match_labels(before.classes, after.classes))
    names = before.moments.names
    all_names = after.moments.names
    if names is None or all_names is None or names == all_names:
        return refinement
    return refinement.following(Lineage.of(names, all_names), all_names)


def by_position(source: Source, classes: Labels) -> Source:
    """The source whose labels are their positions among these classes."""
    return source.map(partial(_with_positions, classes))


def _with_positions(classes: Labels, batch: Batch) -> Batch:
    # A label that is not among them has only rows of no weight.
    return batch.relabelled(match_labels(batch.classes, classes).clip(0).astype(np.intp))


def extended(refinement: Refinement, source: Source) -> Refinement:
    """With these rows too, whose labels are positions. Landmarks, weights and settings stay as they are."""
    if isinstance(refinement, Blend):
        return refinement.with_models([_extended(part.model, source) for part in refinement.parts])
    assert isinstance(refinement, Mixture)
    return _with_rows(refinement, source)


def _extended(model: ClassModel, source: Source) -> ClassModel:
    if isinstance(model, Mixture):
        return _with_rows(model, source)
    assert isinstance(model, PenalisedDiscriminant)
    added = source.reduce(partial(moments_of, model.features), merge)
    return replace(model, moments=merge([model.moments, added]))


def _with_rows(mixture: Mixture, source: Source) -> Mixture:
    """One step of incremental EM (Neal and Hinton 1998)."""
    added = subclass_moments(with_new_clusters(mixture, source), source)
    return with_moments(mixture, [mixture.moments, added])


def merged(refinements: Sequence[Refinement | None], sizes: Sequence[float]) -> Refinement | None:
    """Of models with so many rows, and the same classes and features."""
    if mixtures := [each for each in refinements if isinstance(each, Mixture)]:
        return _united(mixtures)
    parts = [
        replace(part, weight=part.weight * size / sum(sizes))
        for blend, size in zip(refinements, sizes, strict=True)
        if isinstance(blend, Blend)
        for part in blend.parts
    ]
    parts.sort(key=lambda part: (part.name, -part.weight))
    joined = [each for _, alike in groupby(parts, lambda part: part.name) for each in _joined(list(alike))]
    return Blend(tuple(joined)) if joined else None


def _joined(parts: list[Part]) -> list[Part]:
    """Of one name, the heaviest first. Kernels have their own landmarks, so only stand side by side."""
    weight = sum(part.weight for part in parts)
    if mixtures := [part.model for part in parts if isinstance(part.model, Mixture)]:
        offsets = dict.fromkeys(chain(*(part.offsets for part in parts)), 0.0) | parts[0].offsets
        return [replace(parts[0], weight=weight, model=_united(mixtures), offsets=offsets)]
    kept = parts[:_MOST_ALIKE_PARTS]
    share = sum(part.weight for part in kept) / weight
    return [replace(part, weight=part.weight / share) for part in kept]


def _united(mixtures: Sequence[Mixture]) -> Mixture:
    """All their subclasses, under the recipe of the one with most rows."""
    whole, *others = sorted(mixtures, key=lambda mixture: -mixture.moments.counts.sum())
    for other in others:
        whole = replace(whole, most=max(whole.most, other.most))
        matched = other.moments.relabelled(_labels_within(whole, other))
        whole = with_moments(whole, [whole.moments, matched])
    return whole


def _labels_within(whole: Mixture, other: Mixture) -> Indices:
    """Each of the other's subclasses joins the nearest that is free, if the same or if room is short."""
    screening = whole.subclasses.screening
    scale = np.sqrt(screening.family.variances)
    labels = np.empty_like(other.moments.classes)
    for k in other.classes.tolist():
        ours = np.flatnonzero(whole.owners == k)
        theirs = np.flatnonzero(other.owners == k)
        counts = whole.moments.counts[ours], other.moments.counts[theirs]
        means = [
            m.moments.means[own][:, screening.kept] / scale for m, own in ((whole, ours), (other, theirs))
        ]
        costs = joining_costs(counts[0], means[0], counts[1], means[1])
        labels[theirs] = -1
        for n_joined in range(min(len(ours), len(theirs))):
            i, j = divmod(int(costs.argmin()), len(theirs))
            is_same = costs[i, j] * (1 / counts[0][i] + 1 / counts[1][j]) < _SAME_CLUSTER
            if not is_same and len(ours) + len(theirs) - n_joined <= whole.most:
                break
            labels[theirs[j]] = whole.moments.classes[ours[i]]
            costs[i] = costs[:, j] = np.inf
        new = theirs[labels[theirs] < 0]
        labels[new] = whole.free_labels(k)[: len(new)]
    return labels
