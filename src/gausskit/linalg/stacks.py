"""Arithmetic on stacks of small matrices, as (C, rows, columns, P).

LAPACK and BLAS take one matrix at a time, at about a microsecond each. With the stack along the last axis,
NumPy takes one entry of them all at a time.
"""

import numpy as np

from gausskit.linalg.factor import inverse_cholesky
from gausskit.linalg.rank import DOUBLE_ROUNDING
from gausskit.types import Floats

_LARGEST_SIDE = 32
"""Beyond this, a matrix is enough work to repay a call of its own."""

_MATRICES_A_SIDE = 12
"""Each row of the matrices costs some Python calls, which so many of them repay."""

_MATRIX_AXES = [(1, 2)] * 3


def _is_taken_by_entry(matrices: Floats) -> bool:
    count, side, _, depth = matrices.shape
    return side == 1 or (side <= _LARGEST_SIDE and depth > 1 and count * depth >= _MATRICES_A_SIDE * side)


def stacked_whiteners(matrices: Floats) -> Floats:
    """`inverse_cholesky` of each."""
    if not _is_taken_by_entry(matrices):
        return inverse_cholesky(matrices.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
    result = np.zeros_like(matrices)
    result[:, 0, 0] = 1 / np.sqrt(matrices[:, 0, 0])
    for j in range(1, matrices.shape[1]):
        earlier = result[:, :j, :j]
        shared = np.einsum("cijp,cjp->cip", earlier, matrices[:, j, :j])
        variance = matrices[:, j, j]
        left = np.maximum(variance - np.einsum("cip,cip->cp", shared, shared), DOUBLE_ROUNDING * variance)
        result[:, j, j] = 1 / np.sqrt(left)
        shared *= -result[:, j, j, None]
        np.einsum("cip,cijp->cjp", shared, earlier, out=result[:, j, :j])
    return result


def stacked_products(left: Floats, right: Floats) -> Floats:
    """Of square matrices with others. One stack on the left may serve all C on the right."""
    if left.shape[1] == 1:
        return left * right
    if _is_taken_by_entry(left):
        return np.einsum("...ijp,...jkp->...ikp", left, right)
    return np.matmul(left, right, axes=_MATRIX_AXES)
