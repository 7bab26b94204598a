"""The log-likelihoods of complete rows, as ONNX operations. Each is (N, K), up to a constant for each row."""

import numpy as np

from gausskit.linalg.centring import middle
from gausskit.linalg.factor import DenseFactor, DiagonalFactor, Factor, LowRankFactor
from gausskit.model.densities import ClassDensities
from gausskit.model.ellipsoids import Ellipsoids
from gausskit.model.elliptical import EllipticalDensities, LinearDensities
from gausskit.model.mixture import MixtureDensities
from gausskit.persist.onnx.graph import Graph


def log_likelihoods(graph: Graph, densities: ClassDensities, values: str) -> str:
    """`values` has only the columns that the densities use."""
    if isinstance(densities, MixtureDensities):
        return _of_mixture(graph, densities, values)
    assert isinstance(densities, EllipticalDensities)
    ellipsoids = densities.ellipsoids
    if isinstance(densities, LinearDensities):
        linear = densities.linear
        if not linear.remote:  # one product could not tell two remote classes apart
            products = graph.apply("MatMul", graph.apply("Sub", values, linear.centre), linear.slopes.T)
            return graph.apply("Sub", products, linear.lengths / 2)
    distances = _distances(graph, ellipsoids, values)
    if densities.mean_errors is not None:
        distances = graph.apply("Div", distances, densities.mean_errors[:, 0])
    if (tails := densities.tails) is not None:
        logs = graph.apply("Log", graph.apply("Add", distances, float(tails)))
        distances = graph.apply("Mul", logs, float(tails + len(densities.columns)))
    return graph.apply("Mul", graph.apply("Add", distances, ellipsoids.factor.log_det), -0.5)


def _of_mixture(graph: Graph, densities: MixtureDensities, values: str) -> str:
    scores = graph.apply(
        "Add", log_likelihoods(graph, densities.subclasses, values), densities.log_shares[:, 0]
    )
    runs = np.split(np.arange(densities.subclasses.n_classes), densities.starts[1:])
    return graph.side_by_side(
        [graph.reduce_rows("ReduceLogSumExp", graph.columns(scores, run)) for run in runs]
    )


def _distances(graph: Graph, ellipsoids: Ellipsoids, values: str) -> str:
    factor = ellipsoids.factor
    means = ellipsoids.means
    if factor.shared:
        centre = middle(means)
        white = _whitened(graph, factor, [graph.apply("Sub", values, centre)])[0]
        offsets = [graph.apply("Sub", white, mean) for mean in factor.whiten(means - centre)]
    else:
        offsets = _whitened(graph, factor, [graph.apply("Sub", values, mean) for mean in means])
    return graph.side_by_side([graph.reduce_rows("ReduceSumSquare", each) for each in offsets])


def _whitened(graph: Graph, factor: Factor, offsets: list[str]) -> list[str]:
    """`Factor.whiten`, of one table of offsets for each covariance."""
    if isinstance(factor, DiagonalFactor):
        return [graph.apply("Mul", z, factor.variances[slot] ** -0.5) for slot, z in enumerate(offsets)]
    if isinstance(factor, DenseFactor):
        return [graph.apply("MatMul", z, factor.whiteners[slot].T) for slot, z in enumerate(offsets)]
    assert isinstance(factor, LowRankFactor)
    # These are as large as the training rows were, so all the classes share one copy.
    into_basis = graph.constant(factor.basis / factor.scale[:, None])
    out_of_basis = graph.constant(factor.basis.T)
    outside = graph.constant(factor.outside**-0.5 / factor.scale)

    def whitened(slot: int, z: str) -> str:
        inside = graph.apply("MatMul", graph.apply("MatMul", z, into_basis), factor.correction(-0.5, slot))
        return graph.apply("Add", graph.apply("MatMul", inside, out_of_basis), graph.apply("Mul", z, outside))

    return [whitened(slot, z) for slot, z in enumerate(offsets)]
