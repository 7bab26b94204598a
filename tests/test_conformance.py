"""Every scatter shape, factor and kernel gives what the literal formula does.

A new one joins by adding a line to `KEPT` or `FACTORS`. Sizes lie on both sides of each
threshold at which a kernel changes its path.
"""

import numpy as np
import pytest
from oracles import close

from gausskit.linalg import blocks
from gausskit.linalg.distances import distance_kernel
from gausskit.linalg.factor import DenseFactor, DiagonalFactor, LowRankFactor
from gausskit.linalg.filling import filling_for
from gausskit.linalg.gaps import Gaps
from gausskit.linalg.linear import LinearScores
from gausskit.linalg.pruning import PrunedSearch
from gausskit.linalg.scatter import (
    ClassScatter,
    DiagonalScatter,
    PooledScatter,
    Run,
    WideScatter,
    add_scatters,
)
from gausskit.linalg.spectrum import Downdate
from gausskit.linalg.triangular import TriangularDistances
from gausskit.model.ellipsoids import Ellipsoids

K, D = 3, 5
ROWS = np.random.default_rng(0).normal(size=(24, D)) * [1, 2, 0.5, 3, 1]
OWNERS = np.arange(len(ROWS)) % K

# Scatter


def class_matrices(rows=ROWS, owners=OWNERS):
    return np.array([sum(np.outer(row, row) for row in rows[owners == k]) for k in range(K)])


KEPT = {
    ClassScatter: lambda matrices: matrices,
    PooledScatter: lambda matrices: matrices.sum(axis=0, keepdims=True),
    DiagonalScatter: lambda matrices: matrices * np.eye(matrices.shape[-1]),
}
"""What each storage keeps of the classes' matrices."""

SCATTERS = {storage.name: storage.sum_of([], K, ROWS, OWNERS) for storage in KEPT} | {
    f"wide, {storage.name}": WideScatter(K, ROWS, OWNERS, storage) for storage in KEPT if storage.is_square
}
every_storage = pytest.mark.parametrize("storage", KEPT)
every_scatter = pytest.mark.parametrize("scatter", SCATTERS.values(), ids=SCATTERS)


def assert_holds(scatter, matrices):
    close(scatter.as_matrices().square_matrices, KEPT[scatter.storage](matrices))


@every_scatter
def test_scatter_holds_the_outer_products(scatter):
    assert_holds(scatter, class_matrices())
    pooled = KEPT[scatter.storage](class_matrices()).sum(axis=0)
    close(scatter.pooled_matrix, pooled)
    close(scatter.pooled_rows([3, 0]), pooled[[3, 0]])
    close(scatter.diagonals.sum(axis=0), pooled.diagonal())
    close(scatter.regression(np.arange(2), [4]), np.linalg.solve(pooled[:2, :2], pooled[:2, 4:]))
    assert scatter.greatest_rank >= np.linalg.matrix_rank(pooled)


@every_scatter
def test_scatter_verbs_leave_it_as_it_was(scatter):
    order, factors, added = np.array([2, 0, 1]), np.arange(1.0, D + 1), np.arange(K * D).reshape(K, D) % 4.0
    assert_holds(scatter.select(np.array([3, 0])), class_matrices(ROWS[:, [3, 0]]))
    assert_holds(scatter.reordered(order), class_matrices()[order])
    assert_holds(scatter.stretched(factors), class_matrices(ROWS * factors))
    assert_holds(scatter.divided_by(7), class_matrices() / 7)
    assert_holds(scatter.plus_diagonals(added), class_matrices() + added[:, :, None] * np.eye(D))
    assert_holds(scatter, class_matrices())


@every_scatter
@every_storage
def test_scatter_gives_a_lesser_storage_or_refuses(scatter, storage):
    if scatter.is_wide or scatter.storage in (ClassScatter, storage):
        assert scatter.reduced_to(storage).storage is storage
        assert_holds(scatter.reduced_to(storage), class_matrices())
    else:
        with pytest.raises(ValueError, match=f"cannot give the {storage.name} scatter"):
            scatter.reduced_to(storage)


@every_scatter
def test_scatters_add_by_class(scatter):
    moved, extra = np.array([2, 0, 1]), WideScatter(K, ROWS[:6] + 1, OWNERS[:6], scatter.storage)
    summed = add_scatters([(scatter, np.arange(K)), (scatter, moved)], extra, n_rows=54)
    everything = np.vstack([ROWS, ROWS, extra.values]), np.r_[OWNERS, moved[OWNERS], extra.owners]
    assert_holds(summed, class_matrices(*everything))


@pytest.mark.parametrize(("n_rows", "stays_wide"), [(9, True), (90, False)])
def test_wide_scatters_stay_rows_until_those_outnumber_the_columns(n_rows, stays_wide):
    rows, owners = np.random.default_rng(0).normal(size=(n_rows, 200)), np.arange(n_rows) % K
    part = WideScatter(K, rows, owners, ClassScatter)
    summed = add_scatters([(part, np.arange(K))] * 2, part, 3 * n_rows)
    assert summed.is_wide == stays_wide
    assert_holds(summed, 3 * class_matrices(rows, owners))


@every_scatter
def test_scatter_axes_and_frame(scatter):
    scale, z = np.arange(1.0, D + 1), ROWS[:4] + 1
    scaled = KEPT[scatter.storage](class_matrices(ROWS / scale))
    lengths, axes = scatter.principal_axes(scale)
    close(axes.T * lengths**2 @ axes, scaled.sum(axis=0))
    frame = scatter.frame(scale)
    inside, outside = frame.split(z)
    close(inside @ frame.scatter.square_matrices @ inside.T, (z / scale) @ scaled @ (z / scale).T)
    close((inside**2).sum(axis=1) + (outside**2).sum(axis=1), ((z / scale) ** 2).sum(axis=1))


@every_storage
def test_storage_sums_blocks_about_any_pivot(storage):
    block = ROWS[OWNERS.argsort(kind="stable")]
    means = np.array([rows.mean(axis=0) for rows in np.split(block, K)])
    products = dict(storage.block_products(block, list(map(Run, range(K), np.split(block, K), strict=True))))
    scatter = storage.from_products(list(products.values()), means * np.sqrt(len(ROWS) / K))
    assert_holds(scatter, class_matrices(ROWS - means[OWNERS]))


@every_storage
def test_storage_adds_submatrices_and_what_follows(storage):
    free, dependent, slopes = np.array([4, 0, 2]), np.array([1]), np.array([[1.0], [-2.0], [0.5]])
    added = storage.sum_of([], K, ROWS[:, :3] + 1, OWNERS)
    mapping = np.eye(D)[free] + slopes * np.eye(D)[dependent]
    grown = SCATTERS[storage.name].plus_submatrices(added.values, free, dependent, slopes)
    close(
        grown.square_matrices,
        KEPT[storage](KEPT[storage](class_matrices()) + mapping.T @ added.square_matrices @ mapping),
    )


@every_storage
def test_blends_and_their_factors(storage):
    scatter, matrices = SCATTERS[storage.name], KEPT[storage](class_matrices())
    own, pooled = np.array([0.2, 1, 0.5])[: len(matrices)], np.array([0.8, 0, 0.1])[: len(matrices)]
    blends = scatter.blended(own, pooled, np.arange(D))
    expected = own[:, None, None] * matrices + pooled[:, None, None] * matrices.sum(0) + np.diag(np.arange(D))
    close(blends.square_matrices, expected)
    close(blends.factor().log_det, np.linalg.slogdet(expected).logabsdet)
    variances = expected**2 + np.einsum("kii,kjj->kij", expected, expected)
    close(blends.wishart_variances(), (variances * (expected != 0)).sum(axis=(1, 2)), 1e-8)


@every_storage
@pytest.mark.parametrize(("own_scales", "shrinkages"), [(True, [0.0]), (False, [0.0, 0.3])])
def test_spectrum_measures_without_each_row(storage, own_scales, shrinkages):
    matrix, spectrum = KEPT[storage](class_matrices())[0], SCATTERS[storage.name].spectrum(own_scales)
    r, z, g = ROWS[OWNERS == 0], ROWS[OWNERS == 1], np.array(shrinkages)
    downdate = Downdate(spectrum.rotate(r, 0), np.full((len(r), 1), 0.6), (1 - g[None]) / 9, g)
    distances, log_dets = spectrum.measure(spectrum.rotate(z, 0), 0, downdate)
    for (row, step), distance in np.ndenumerate(distances):
        without = matrix - 0.6 * KEPT[storage](np.outer(r[row], r[row])[None])[0]
        shrunk = (1 - g[step]) * without / 9 + g[step] * np.eye(D)
        close(distance, z[row] @ np.linalg.solve(shrunk, z[row]))
        close(log_dets[row, step] + spectrum.scale_log_dets[0], np.linalg.slogdet(shrunk).logabsdet)


# Factors. Each maker gives a factor of `count` covariances, and those as plain matrices.


def dense(rng, count, size):
    roots = rng.normal(size=(count, size, 2 * size + 2))
    matrices = roots @ roots.mT / size
    return DenseFactor.of(matrices), matrices


def diagonal(rng, count, size):
    variances = rng.uniform(0.5, 2, (count, size))
    return DiagonalFactor(variances), variances[:, :, None] * np.eye(size)


def low_rank(rng, count, size):
    rank, floor, scale = max(size // 3, 1), 0.3, rng.uniform(0.5, 2, size)
    basis = np.linalg.qr(rng.normal(size=(size, rank))).Q
    inside = dense(rng, count, rank)[1] + floor * np.eye(rank)
    matrices = basis @ inside @ basis.T + floor * (np.eye(size) - basis @ basis.T)
    return LowRankFactor(scale, basis, inside, floor), matrices * np.outer(scale, scale)


FACTORS = [dense, diagonal, low_rank]
every_factor = pytest.mark.parametrize("maker", FACTORS)
shared_or_not = pytest.mark.parametrize("count", [1, K])


@every_factor
@shared_or_not
@pytest.mark.parametrize("size", [1, 6, 40, 100])
def test_factor_verbs(maker, count, size):
    rng = np.random.default_rng(size)
    factor, matrices = maker(rng, count, size)
    z = rng.normal(size=(7, size))
    close(factor.log_det, np.linalg.slogdet(matrices).logabsdet)
    for k in range(K):
        slot = factor.slot(k)
        solved = np.linalg.solve(matrices[k % count], z.T).T
        white = factor.whiten(z, slot)
        close(factor.solve(z, slot), solved)
        close(white @ white.T, z @ solved.T)
        close(factor.unwhiten(white, slot), z)


@every_factor
def test_factor_has_full_rank_unless_noise_swamps_a_direction(maker):
    factor, matrices = maker(np.random.default_rng(0), K, 6)
    variances = matrices.diagonal(axis1=1, axis2=2)
    assert factor.has_full_rank(1e-6 * variances).all()
    assert not factor.has_full_rank(variances * [0, 0, 0, 0, 0, 1.01]).any()


@every_factor
@shared_or_not
@pytest.mark.parametrize(("n_rows", "size"), [(60, 3), (60, 12), (900, 12), (500, 30), (60, 70)])
def test_gaps_are_filled_with_conditional_means(maker, count, n_rows, size):
    rng = np.random.default_rng(size)
    factor, matrices = maker(rng, count, size)
    missing = rng.random((n_rows, size)) < 0.3
    missing[: n_rows // 3] = np.arange(size) % 3 > 0  # one common pattern among the rare ones
    missing[-2:] = [[False], [True]]
    z = np.where(missing, np.nan, rng.normal(size=(2, *missing.shape)))
    filled, weights = z.copy(), rng.random(n_rows)
    filling = filling_for(factor, Gaps(missing), [2, 1])
    filling.fill(filled)
    log_dets, spread = np.resize(filling.log_dets(), (2, n_rows)), np.zeros((size, size))
    for row, lost in enumerate(missing):
        for i, matrix in enumerate(matrices[[2 % count, 1 % count]]):
            seen = matrix[np.ix_(~lost, ~lost)]
            slopes = np.linalg.solve(seen, matrix[~lost])
            close(filled[i, row], z[i, row, ~lost] @ slopes)
            close(log_dets[i, row], np.linalg.slogdet(seen).logabsdet)
            spread += (i == 0) * weights[row] * (matrix - matrix[:, ~lost] @ slopes)
    if (found := filling.spread(weights)) is not None:
        close(found, spread if found.ndim == 2 else spread.diagonal())


@every_factor
@shared_or_not
@pytest.mark.parametrize(("n_rows", "size"), [(1, 4), (700, 9), (300, 40)])
@pytest.mark.parametrize("apart", [1, 1e3, 1e6])
def test_marginal_distances(maker, count, n_rows, size, apart):
    means, factor, block, _ = problem(maker, count, n_rows, size, "C", apart)
    matrices = maker(np.random.default_rng(n_rows + size), count, size)[1]
    block[np.random.default_rng(0).random(block.shape) < 0.2] = np.nan
    block[1 : n_rows // 2, : size // 2 + 1] = np.nan
    found = Ellipsoids(np.arange(size), means, factor).measure_carefully(block)
    for row, seen in enumerate(~np.isnan(block)):
        for k, mean in enumerate(means):
            z, marginal = (block[row] - mean)[seen], matrices[k % count][np.ix_(seen, seen)]
            assert found.distances[k, row] == pytest.approx(z @ np.linalg.solve(marginal, z), 1e-9, 1e-9)
            assert found.log_dets[k, row] == pytest.approx(np.linalg.slogdet(marginal)[1], abs=1e-9)


# Kernels

BLOCKS = [(1, 2), (8, 5), (9, 5), (300, 23), (300, 24), (1100, 12), (1100, 33), (700, 130)]
every_block = pytest.mark.parametrize(("n_rows", "size"), BLOCKS)
every_order = pytest.mark.parametrize("order", "CF")


def problem(maker, count, n_rows, size, order, apart=1.0, origin=0.0, n_classes=K):
    """Means, a factor, rows near those means, and each row's squared distance from each."""
    rng = np.random.default_rng(n_rows + size)
    factor, matrices = maker(rng, count, size)
    means = rng.normal(size=(n_classes, size)) * apart + origin
    block = np.asarray(
        means[rng.integers(n_classes, size=n_rows)] + rng.normal(size=(n_rows, size)), order=order
    )
    offsets = block - means[:, None]
    return means, factor, block, np.einsum("kri,kir->kr", offsets, np.linalg.solve(matrices, offsets.mT))


@every_factor
@shared_or_not
@every_block
@every_order
def test_distance_kernels(maker, count, n_rows, size, order):
    for place in {}, {"apart": 1e3}, {"origin": 1e5}:
        means, factor, block, expected = problem(maker, count, n_rows, size, order, **place)
        untouched = block.copy()
        np.testing.assert_allclose(distance_kernel(means, factor)(block), expected, rtol=1e-8)
        assert np.array_equal(block, untouched)


@every_factor
@every_block
@every_order
@pytest.mark.parametrize("n_classes", [2, 9])
def test_linear_kernel(maker, n_rows, size, order, n_classes):
    for place in {}, {"apart": 1e3}, {"origin": 1e5}:
        means, factor, block, distances = problem(maker, 1, n_rows, size, order, n_classes=n_classes, **place)
        scores = LinearScores(means, factor)(block)
        expected = (distances.min(axis=0) - distances) / 2
        np.testing.assert_allclose(scores - scores.max(axis=0), expected, rtol=1e-8, atol=1e-8)


@every_order
@pytest.mark.parametrize("size", [48, 130])
@pytest.mark.parametrize("apart", [0.05, 3])
def test_pruning_finds_the_nearest_class(order, size, apart):
    means, factor, block, distances = problem(dense, K, 1100, size, order, apart)
    search = PrunedSearch(TriangularDistances(means, factor.whiteners), np.ones(size))
    best, doubtful = search(block, np.negative)
    assert doubtful.mean() < 0.01
    assert np.array_equal(best[~doubtful], distances.argmin(axis=0)[~doubtful])


@every_order
@pytest.mark.parametrize("shape", [(1, 1), (255, 7), (1001, 7), (4099, 2), (300, 257)])
def test_block_arithmetic(shape, order):
    rng = np.random.default_rng(0)
    block, weights = np.asarray(rng.normal(size=shape), order=order), rng.random(shape[0])
    close(blocks.column_range(block), [block.min(axis=0), block.max(axis=0)], 0)
    close(blocks.column_sums(block, weights), (weights[:, None] * block).sum(axis=0))
    close(blocks.outer_products(block), np.einsum("ni,nj->ij", block, block))
    expected = block - block[-1]
    blocks.subtract_row(block, block[-1].copy())
    close(block, expected, 0)
