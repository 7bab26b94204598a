"""Gaussian estimation and discriminant analysis.

The names in `__init__.pyi` resolve on first use, so that importing gausskit does not import scikit-learn
or matplotlib.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
