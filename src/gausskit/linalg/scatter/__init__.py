"""The centred scatter W_k = sum (x - m_k)(x - m_k)', with a class for each way of storing it."""

from gausskit.linalg.scatter.dense import ClassScatter, PooledScatter, least_storage
from gausskit.linalg.scatter.diagonal import DiagonalScatter
from gausskit.linalg.scatter.interface import Frame, Scatter, Storage
from gausskit.linalg.scatter.matrices import MatrixScatter, Run
from gausskit.linalg.scatter.wide import ProjectedFrame, WideScatter, add_scatters

__all__ = [
    "ClassScatter",
    "DiagonalScatter",
    "Frame",
    "MatrixScatter",
    "PooledScatter",
    "ProjectedFrame",
    "Run",
    "Scatter",
    "Storage",
    "WideScatter",
    "add_scatters",
    "least_storage",
]
