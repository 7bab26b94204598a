"""Gaussian estimation and discriminant analysis.

The names resolve on first use, so that importing gausskit does not import scikit-learn or matplotlib.
"""

from gausskit.version import __version__ as __version__
lazy from gausskit import plot, stats
lazy from gausskit.estimators.auto import AutoGDA
lazy from gausskit.estimators.family import GDA, LDA, QDA, NaiveBayes
lazy from gausskit.estimators.functions import leave_one_out, load
lazy from gausskit.estimators.mixture import MDA
lazy from gausskit.gaussian import Gaussian
lazy from gausskit.messages import RegularizedWarning
lazy from gausskit.moments import Moments
lazy from gausskit.reporting.function import report

__all__ = [
    "GDA",
    "LDA",
    "MDA",
    "QDA",
    "AutoGDA",
    "Gaussian",
    "Moments",
    "NaiveBayes",
    "RegularizedWarning",
    "leave_one_out",
    "load",
    "plot",
    "report",
    "stats",
]
