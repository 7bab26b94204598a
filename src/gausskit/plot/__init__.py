"""Plots on matplotlib. Each function draws on `ax`, or on a new figure, and returns the Axes.

X and y are anything that `GDA.fit` takes. Large data is drawn from an even sample, and the plot says so.
"""

from gausskit.plot.boundaries import regions
from gausskit.plot.density import contours, curve, surface
from gausskit.plot.mistakes import confusion
from gausskit.plot.projection import canonical
from gausskit.plot.quantiles import qq
from gausskit.plot.reliability import calibration
from gausskit.plot.roc_curves import roc
from gausskit.plot.search_map import tuning
from gausskit.plot.spectrum import coefficients, structure

__all__ = [
    "calibration",
    "canonical",
    "coefficients",
    "confusion",
    "contours",
    "curve",
    "qq",
    "regions",
    "roc",
    "structure",
    "surface",
    "tuning",
]
