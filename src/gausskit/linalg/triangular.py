"""The distance kernel for classes that each have a dense covariance."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from gausskit.linalg.blocks import slices, squared_norms
from gausskit.linalg.centring import middle
from gausskit.types import Floats

_PANEL_HEIGHT = 32
"""Rows of U in a panel: tall enough for an efficient product, short enough to skip most of the zeros."""

_FEW_ROWS = 8
"""So few rows are measured directly, which spares making the panels."""

_NARROW = 12
"""Rows with fewer cells are too short to vectorise, so blocks of them are laid out by column."""

_PRODUCT_BYTES = 2**21
"""Classes are taken as many at a time as keep their products in cache until they are squared."""


class TriangularDistances:
    """|U_k (x - m_k)|^2 for all classes at once, in panels of U's rows that skip its zero half."""

    def __init__(self, means: Floats, whiteners: Floats) -> None:
        self.means = means
        self.whiteners = whiteners

    @cached_property
    def centre(self) -> Floats:
        return middle(self.means)

    @cached_property
    def panels(self) -> list[Floats]:
        """Each is (K, height, 1 + columns). The first column meets a 1, and subtracts the class mean."""
        shifts = -self.whiteners @ (self.means - self.centre)[:, :, None]
        parts = [slice(top, top + _PANEL_HEIGHT) for top in range(0, self.means.shape[1], _PANEL_HEIGHT)]
        return [
            np.concatenate([shifts[:, part], self.whiteners[:, part, : part.stop]], axis=2) for part in parts
        ]

    def __call__(self, block: Floats) -> Floats:
        if len(block) <= _FEW_ROWS:
            return squared_norms((block - self.means[:, None]) @ self.whiteners.mT)
        z, room = workspace(block, self.panels[0])
        np.subtract(block.T, self.centre[:, None], out=z[1:])
        return sum_of_squares(self.panels, z, room)


def workspace(block: Floats, panel: Floats) -> tuple[Any, Any]:
    """An array for the block's transpose under a row of ones, and room for its products with panels.

    They are one allocation, used for every panel, as fresh memory costs more than the products do.
    """
    n_rows, n_features = block.shape
    n_classes, height, _ = panel.shape
    cells_per_class = height * n_rows
    classes_at_once = min(n_classes, max(1, _PRODUCT_BYTES // (cells_per_class * panel.itemsize)))
    z_cells = (1 + n_features) * n_rows
    memory = np.empty(z_cells + classes_at_once * cells_per_class, panel.dtype)
    by_column = n_features < _NARROW or block.strides[0] < block.strides[1]
    order: Literal["C", "F"] = "C" if by_column else "F"
    z = memory[:z_cells].reshape(1 + n_features, n_rows, order=order)
    z[0] = 1
    return z, memory[z_cells:]


def sum_of_squares(panels: Sequence[Floats], z: Floats, room: Floats) -> Floats:
    """For each class, the squared length of its panels times the columns of z. `room` is overwritten."""
    n_classes, height, _ = panels[0].shape
    n_rows = z.shape[1]
    sums = np.empty((n_classes, n_rows), z.dtype)
    for classes in slices(n_classes, len(room) // (height * n_rows)):
        for panel in panels:
            count, tall, width = panel[classes].shape
            white = room[: count * tall * n_rows].reshape(count, tall, n_rows)
            np.matmul(panel[classes].reshape(-1, width), z[:width], out=white.reshape(-1, n_rows))
            if panel is panels[0]:
                np.einsum("kir,kir->kr", white, white, out=sums[classes])
            else:
                sums[classes] += np.einsum("kir,kir->kr", white, white)
    return sums
