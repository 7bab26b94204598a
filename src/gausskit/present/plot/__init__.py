"""Plots on matplotlib. Each function draws on `ax`, or on a new figure, and returns the Axes.

X and y are anything that `GDA.fit` takes. Large data is drawn from an even sample, and the plot says so.
"""

from gausskit.present.plot.boundaries import regions
from gausskit.present.plot.density import contours, curve, surface
from gausskit.present.plot.diagnostics import calibration, confusion, qq, tuning
from gausskit.present.plot.variates import canonical

__all__ = ["calibration", "canonical", "confusion", "contours", "curve", "qq", "regions", "surface", "tuning"]
