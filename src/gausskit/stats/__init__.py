"""Inference for one Gaussian, and the tests and tables of discriminant analysis.

Each function takes X, y and weights as `GDA.fit` does. Those that compare classes also take a `Moments`
in their place. A test of one variable uses all its values. The others say what they did with missing cells.
"""

# These modules import only `scipy`, which loads `scipy.special` on first use: that takes 0.1 s.
from gausskit.stats.bayes import NormalInverseWishart
from gausskit.stats.box import box_m
from gausskit.stats.description import describe
from gausskit.stats.marginals import class_means
from gausskit.stats.normality import mardia
from gausskit.stats.selection import stepwise
from gausskit.stats.separation import distances, f_tests, wilks
from gausskit.stats.table import Table, TestResult
from gausskit.stats.variates import canonical, coefficients, structure

__all__ = [
    "NormalInverseWishart",
    "Table",
    "TestResult",
    "box_m",
    "canonical",
    "class_means",
    "coefficients",
    "describe",
    "distances",
    "f_tests",
    "mardia",
    "stepwise",
    "structure",
    "wilks",
]
