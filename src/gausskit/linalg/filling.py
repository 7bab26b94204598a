"""What covariances say of the missing cells of some rows, with a class for each structure of factor."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gausskit.linalg.blocks import BLOCK_CELLS, slices, sums_by
from gausskit.linalg.factor import DenseFactor, DiagonalFactor, Factor, LowRankFactor
from gausskit.linalg.gaps import Gaps, Group
from gausskit.linalg.stacks import stacked_products, stacked_whiteners
from gausskit.types import Floats, Indices

_GATHERED_CELLS = 8 * BLOCK_CELLS
"""Bounds the gradients of many classes on every missing cell, held at one time, to 8 MB."""


def filling_for(factor: Factor, gaps: Gaps, classes: Indices | list[int]) -> Filling[Any]:
    """Under the covariances of these C classes."""
    slots = np.zeros(1, np.intp) if factor.shared else np.asarray(classes)
    if isinstance(factor, DenseFactor):
        return DenseFilling(factor, gaps, slots)
    if isinstance(factor, DiagonalFactor):
        return _DiagonalFilling(factor, gaps, slots)
    assert isinstance(factor, LowRankFactor)
    return _LowRankFilling(factor, gaps, slots)


class Filling[Structure: Factor](ABC):
    """`slots` has one entry for each class, or one for them all."""

    def __init__(self, factor: Structure, gaps: Gaps, slots: Indices) -> None:
        self.factor = factor
        self.gaps = gaps
        self.slots = slots

    def fill(self, z: Floats) -> None:
        """Set the gaps of each class's deviations, a contiguous (C, rows, d), to their conditional means.

        A filled row's distance is then that of its observed cells under their marginal.
        """
        _put(z, self.gaps.cells, 0)
        self._fill(z)

    @abstractmethod
    def _fill(self, z: Floats) -> None:
        """`fill`, where the gaps hold 0."""

    def log_dets(self) -> Floats:
        """Of that marginal, as (slots, rows)."""
        return self.factor.log_det[self.slots, None] + self._log_det_changes()

    @abstractmethod
    def _log_det_changes(self) -> Floats: ...

    def spread(self, weights: Floats) -> Floats | None:
        """The rows' conditional covariances under the first slot, summed in the layout of its scatter.

        None for wide data, which has no room for them.
        """
        return None


class DenseFilling(Filling[DenseFactor]):
    """With P = S^-1 and missing cells m, the conditional covariance is P_mm^-1 and the mean -P_mm^-1 (P z)_m.

    So the work for a row grows with the cells that it lacks, and not with those that it has.
    """

    def __init__(self, factor: DenseFactor, gaps: Gaps, slots: Indices) -> None:
        super().__init__(factor, gaps, slots)
        self.precisions = factor.precisions[slots[0], None] if len(slots) == 1 else factor.precisions[slots]
        flat = self.precisions.reshape(len(slots), -1)
        self.parts = [
            (group, stacked_whiteners(flat.take(self._pairs(group), axis=1))) for group in gaps.groups
        ]

    def _pairs(self, group: Group) -> Indices:
        """Where each P_mm is in a flattened matrix."""
        return (group.columns * self.gaps.width)[:, None] + group.columns

    def _fill(self, z: Floats) -> None:
        pulls = (z @ -self.precisions).reshape(len(z), -1)
        for group, whiteners in self.parts:
            # One factor at a time: their product has lost the digits that a nearly singular S needs.
            white = stacked_products(whiteners, pulls.take(group.cells, axis=1))
            _put(z, group.cells, stacked_products(whiteners.swapaxes(1, 2), white))

    def _log_det_changes(self) -> Floats:
        changes = np.zeros((len(self.slots), len(self.gaps.missing)))
        for group, whiteners in self.parts:
            _put(changes, group.rows, np.log(np.einsum("ciip->cip", whiteners)).sum(axis=1, keepdims=True))
        return -2 * changes

    def spread(self, weights: Floats) -> Floats:
        total = np.zeros(self.gaps.width**2)
        for group, whiteners in self.parts:
            covariances = stacked_products(whiteners[:1].swapaxes(1, 2), whiteners[:1])
            covariances *= weights.take(group.rows).sum(axis=0)
            total += sums_by(self._pairs(group).ravel(), covariances.ravel(), len(total))
        return total.reshape(self.gaps.width, -1)

    def excess(self, gradients: Floats) -> Floats:
        """s' C s on each row's gaps, as (K, rows), for K vectors s and the one slot."""
        result = np.zeros((len(gradients), len(self.gaps.missing)))
        for group, whiteners in self.parts:
            for part in slices(len(gradients), max(1, _GATHERED_CELLS // group.columns.size)):
                gathered = gradients[part].take(group.columns, axis=1).swapaxes(0, 1)
                white = stacked_products(whiteners, gathered[None])[0]
                _put(result[part], group.rows, np.einsum("ikp,ikp->kp", white, white)[:, None])
        return result

    def own_excess(self, products: Floats, slopes: Floats) -> Floats:
        """The same for each slot, where s is a row's column of its (d, rows) `products` less its `slopes`."""
        n_rows = len(self.gaps.missing)
        result = np.zeros((len(slopes), n_rows))
        for group, whiteners in self.parts:
            columns = group.columns[:, None]
            gradients = products.reshape(len(slopes), -1).take(columns * n_rows + group.rows, axis=1)
            gradients -= slopes.take(columns, axis=1)
            white = stacked_products(whiteners, gradients)
            _put(result, group.rows, np.einsum("cirp,cirp->crp", white, white))
        return result


class _DiagonalFilling(Filling[DiagonalFactor]):
    def _fill(self, z: Floats) -> None:
        pass

    def _log_det_changes(self) -> Floats:
        return -np.log(self.factor.variances[self.slots]) @ self.gaps.missing.T.astype(np.float64)

    def spread(self, weights: Floats) -> Floats:
        return weights @ self.gaps.missing * self.factor.variances[self.slots[0]]


class _LowRankFilling(Filling[LowRankFactor]):
    """The dense formulae, with Woodbury's identity applied to P_mm = (I + Q_m E Q_m') / g."""

    def __init__(self, factor: LowRankFactor, gaps: Gaps, slots: Indices) -> None:
        super().__init__(factor, gaps, slots)
        self.excess = factor.outside * np.array([factor.correction(-1, slot) for slot in slots.tolist()])

    def _system(self, columns: Indices) -> Floats:
        lost = self.factor.basis[columns]
        return np.eye(lost.shape[1]) + self.excess @ (lost.T @ lost)

    def _fill(self, z: Floats) -> None:
        factor = self.factor
        pulls = z / factor.scale @ factor.basis @ self.excess
        for rows, columns in self.gaps.patterns():
            solved = np.linalg.solve(self._system(columns), pulls[:, rows].mT)
            z[:, rows[:, None], columns] = -solved.mT @ factor.basis[columns].T * factor.scale[columns]

    def _log_det_changes(self) -> Floats:
        changes = np.zeros((len(self.slots), len(self.gaps.missing)))
        for rows, columns in self.gaps.patterns():
            of_target = np.log(self.factor.outside * self.factor.scale[columns] ** 2).sum()
            changes[:, rows] = np.linalg.slogdet(self._system(columns))[1][:, None] - of_target
        return changes


def _put(blocks: Floats, cells: Indices, values: Floats | float) -> None:
    """Set the same cells in each of a contiguous stack of blocks. One flat index is by far the quickest."""
    starts = np.arange(len(blocks)) * (blocks.size // len(blocks))
    blocks.reshape(-1, copy=False)[cells[None] if len(blocks) == 1 else np.add.outer(starts, cells)] = values
