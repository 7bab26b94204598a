"""Every scatter shape, factor and kernel gives what the literal formula does.

A new one joins by adding a line to `SCATTERS`, `FACTORS` or `KERNELS`. Sizes lie on both sides of each
threshold at which a kernel changes its path.
"""

import numpy as np
import pytest
from oracles import close

from gausskit.core import blocks
from gausskit.core.distances import LinearScores, Triangular, distance_kernel
from gausskit.core.factor import DenseFactor, DiagonalFactor, LowRankFactor
from gausskit.core.gaps import find_gaps
from gausskit.core.scatter import Scatter, total
from gausskit.core.screening import Screen

K, D = 3, 5
ROWS = np.random.default_rng(0).normal(size=(24, D)) * [1, 2, 0.5, 3, 1]
OWNERS = np.arange(len(ROWS)) % K

# Scatter


def class_matrices(rows=ROWS, owners=OWNERS):
    return np.array([sum(np.outer(row, row) for row in rows[owners == k]) for k in range(K)])


KEPT = {
    "classes": lambda matrices: matrices,
    "pooled": lambda matrices: matrices.sum(axis=0, keepdims=True),
    "diagonal": lambda matrices: np.array([np.diag(matrix) for matrix in matrices]),
}
SCATTERS = {
    "classes": lambda: total([], "classes", K, ROWS, OWNERS),
    "pooled": lambda: total([], "pooled", K, ROWS, OWNERS),
    "diagonal": lambda: total([], "diagonal", K, ROWS, OWNERS),
    "rows for classes": lambda: Scatter("classes", K, ROWS, OWNERS),
    "rows, pooled": lambda: Scatter("pooled", K, ROWS, OWNERS),
}


@pytest.fixture(params=SCATTERS)
def scatter(request):
    return SCATTERS[request.param]()


def assert_holds(scatter, matrices):
    close(scatter.stored_as(scatter.form).values, KEPT[scatter.form](matrices))


def test_scatter_holds_the_outer_products(scatter):
    assert_holds(scatter, class_matrices())
    close(scatter.diagonals.sum(axis=0), (ROWS**2).sum(axis=0))


def test_scatter_of_some_columns(scatter):
    assert_holds(scatter.select(np.array([3, 0])), class_matrices(ROWS[:, [3, 0]]))


def test_scatter_plus_diagonals(scatter):
    added = np.arange(K * D).reshape(K, D) % 4.0
    assert_holds(scatter.plus_diagonals(added), class_matrices() + added[:, :, None] * np.eye(D))
    assert_holds(scatter, class_matrices())


def test_scatters_add_by_class(scatter):
    moved, more, more_owners = np.array([2, 0, 1]), ROWS[:6] + 1, OWNERS[:6]
    summed = total([(scatter, np.arange(K)), (scatter, moved)], scatter.form, K, more, more_owners)
    everything = np.vstack([ROWS, ROWS, more]), np.r_[OWNERS, moved[OWNERS], more_owners]
    assert_holds(summed, class_matrices(*everything))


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
@pytest.mark.parametrize("size", [3, 12, 70])
def test_factor_fills_gaps_with_conditional_means(maker, size):
    rng = np.random.default_rng(size)
    factor, matrices = maker(rng, K, size)
    missing = rng.random((60, size)) < 0.3
    missing[:20] = np.arange(size) == 1  # one common pattern among the rare ones
    z = np.where(missing, 0, rng.normal(size=missing.shape))
    filled = z.copy()
    log_dets, _ = factor.fill(filled, list(find_gaps(missing)), 1)
    for row, lost in enumerate(missing):
        seen = matrices[1][np.ix_(~lost, ~lost)]
        close(filled[row], matrices[1][:, ~lost] @ np.linalg.solve(seen, z[row, ~lost]))
        close(log_dets[row], np.linalg.slogdet(seen).logabsdet)


# Kernels

BLOCKS = [(1, 2), (8, 5), (9, 5), (300, 23), (300, 24), (1100, 12), (1100, 33), (700, 130)]
every_block = pytest.mark.parametrize(("n_rows", "size"), BLOCKS)
every_order = pytest.mark.parametrize("order", "CF")


def problem(maker, count, n_rows, size, order, apart=1.0, origin=0.0):
    """Means, a factor, rows near those means, and each row's squared distance from each."""
    rng = np.random.default_rng(n_rows + size)
    factor, matrices = maker(rng, count, size)
    means = rng.normal(size=(K, size)) * apart + origin
    block = np.asarray(means[rng.integers(K, size=n_rows)] + rng.normal(size=(n_rows, size)), order=order)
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
def test_linear_kernel(maker, n_rows, size, order):
    for place in {}, {"apart": 1e3}, {"origin": 1e5}:
        means, factor, block, distances = problem(maker, 1, n_rows, size, order, **place)
        scores = LinearScores(means, factor)(block)
        expected = (distances.min(axis=0) - distances) / 2
        np.testing.assert_allclose(scores - scores.max(axis=0), expected, rtol=1e-8, atol=1e-8)


@every_order
@pytest.mark.parametrize("size", [48, 130])
@pytest.mark.parametrize("apart", [0.05, 3])
def test_pruning_finds_the_nearest_class(order, size, apart):
    means, factor, block, distances = problem(dense, K, 1100, size, order, apart)
    search = Screen(Triangular(means, factor.whiteners), np.ones(size))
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
