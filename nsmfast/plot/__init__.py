"""Pictures, on matplotlib. Each function takes ``ax=`` and returns the Axes.

A model with more inputs than a picture has axes is drawn as a slice: the other inputs are held at
``at``, by default at their medians. Inputs and outputs go by position or by name.
"""

from nsmfast.plot._curves import band, convergence, lipschitz_curve
from nsmfast.plot._maps import cells, discrepancy, surface
from nsmfast.plot._series import forecast, narx, tube

__all__ = [
    "band",
    "cells",
    "convergence",
    "discrepancy",
    "forecast",
    "lipschitz_curve",
    "narx",
    "surface",
    "tube",
]
