"""Gaussian estimation and discriminant analysis.

The names in `__init__.pyi` resolve on first use, so that importing gausskit does not import scikit-learn or
matplotlib.
"""

import lazy_loader

from gausskit.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
