"""From rows to labels and posteriors, as ONNX operations."""

import numpy as np
from onnx import TensorProto

from gausskit.data.spelling import as_text
from gausskit.features.codes import Codes
from gausskit.features.fences import Fences
from gausskit.model.blend import Blend
from gausskit.model.fitted import Fitted
from gausskit.persist.onnx.densities import log_likelihoods
from gausskit.persist.onnx.graph import Graph
from gausskit.types import Labels

_GREATEST = np.finfo(np.float64).max


def add_classifier(graph: Graph, fitted: Fitted, X: str) -> tuple[str, str]:
    """The (N,) labels and (N, K) posteriors of the features X.

    A row that the model would marginalise, as it has a gap, a code or a wild cell, gets NaN and no class.
    """
    if isinstance(fitted.refinement, Blend):
        raise ValueError(
            'A blend has no ONNX graph. Fit it with boundary="quadratic" (--boundary quadratic), or serve '
            "the model file as it is with gausskit.Scorer."
        )
    classifier = fitted.classifier
    rule = classifier.rule
    columns = classifier.densities.columns
    values = X if len(columns) == fitted.moments.n_features else graph.columns(X, columns)
    scores = graph.apply("Div", log_likelihoods(graph, classifier.densities, values), float(rule.temperature))
    scores = graph.apply("Add", scores, rule.offsets + rule.log_priors[:, 0])
    posteriors = graph.apply("Softmax", scores, axis=1)
    posteriors = graph.apply("Where", _is_whole(graph, fitted, values), posteriors, np.nan)

    merits = scores if rule.costs is None else graph.apply("MatMul", posteriors, -rule.costs)
    first = graph.columns(posteriors, 0)
    is_scored = graph.apply("Equal", first, first)
    decisions = graph.apply("ArgMax", merits, axis=1, keepdims=0)
    decisions = graph.apply("Where", is_scored, decisions, np.int64(len(classifier.classes)))
    labels = graph.apply("Gather", labels_and_none(classifier.classes), decisions)

    if len(fitted.roster.classes) > len(classifier.classes):
        spreading = fitted.roster.spread(np.eye(len(classifier.classes)), 0, axis=1)
        posteriors = graph.apply("MatMul", posteriors, spreading)
    return labels, posteriors


def labels_and_none(classes: Labels) -> Labels:
    """As integers or text, which are all that runtimes give, and then one that is no class: -1, or ""."""
    if classes.dtype.kind not in "biuf":
        return np.append(as_text(classes.astype(str) if classes.dtype.kind == "S" else classes), "")
    integers = classes.astype(np.int64)
    if (integers != classes).any():
        raise ValueError(
            "ONNX has no type for labels as large as these. Convert them to text, and fit again."
        )
    return np.append(integers, integers.min(initial=0) - 1)


def _is_whole(graph: Graph, fitted: Fitted, values: str) -> str:
    """(N, 1). A comparison with NaN is false, so gaps fall outside any fences."""
    columns = fitted.classifier.densities.columns
    ends = np.array([[-_GREATEST], [_GREATEST]])
    if isinstance(fences := fitted.features, Fences):
        ends = np.clip([fences.low[columns], fences.high[columns]], *ends)
    is_tame = graph.apply(
        "And", graph.apply("GreaterOrEqual", values, ends[0]), graph.apply("LessOrEqual", values, ends[1])
    )
    codes = Codes.among(fitted.schema.missing)
    for code in codes.numbers if isinstance(codes, Codes) else ():
        is_tame = graph.apply("And", is_tame, graph.apply("Not", graph.apply("Equal", values, code)))
    least = graph.reduce_rows("ReduceMin", graph.apply("Cast", is_tame, to=TensorProto.FLOAT))
    return graph.apply("Cast", least, to=TensorProto.BOOL)
