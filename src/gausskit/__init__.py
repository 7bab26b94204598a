"""Gaussian estimation and discriminant analysis.

Names resolve on first use, so that importing gausskit does not import scikit-learn or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gausskit import stats
    from gausskit.core.messages import RegularizedWarning
    from gausskit.estimation.gaussian import Gaussian
    from gausskit.estimation.moments import Moments
    from gausskit.estimators.auto import AutoGDA
    from gausskit.estimators.family import GDA, LDA, QDA, NaiveBayes
    from gausskit.estimators.functions import leave_one_out, load
    from gausskit.present import plot
    from gausskit.present.reporting.page import report

__version__ = "0.1.0"
__all__ = [
    "GDA",
    "LDA",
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

_MODULES = {"plot": "present.plot", "stats": "stats"}
_HOMES = {
    "GDA": "estimators.family",
    "LDA": "estimators.family",
    "QDA": "estimators.family",
    "NaiveBayes": "estimators.family",
    "AutoGDA": "estimators.auto",
    "leave_one_out": "estimators.functions",
    "load": "estimators.functions",
    "report": "present.reporting.page",
    "Gaussian": "estimation.gaussian",
    "Moments": "estimation.moments",
    "RegularizedWarning": "core.messages",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gausskit' has no attribute {name!r}")
    module = import_module(f"gausskit.{_MODULES.get(name) or _HOMES[name]}")
    globals()[name] = module if name in _MODULES else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
