"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Labels = NDArray[Any]
type Names = tuple[Any, ...] | None
"""Column names, or None for a plain array."""
