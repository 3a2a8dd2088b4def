"""Learns the kinds of trend, each for one output.

A learner chooses its terms on the rows that it is given, and returns a `Curve`, which can fit the
same terms to other rows. `_sheet` holds what they share.
"""

from nsmfast.fitting.trends._bumps import bumps
from nsmfast.fitting.trends._curve import Curve, baseline_of, blended
from nsmfast.fitting.trends._hinges import hinges
from nsmfast.fitting.trends._monomials import monomials, polynomial_trend
from nsmfast.fitting.trends._ramps import ramp_trend
from nsmfast.fitting.trends._sheet import EXACT, Sheet, affine, greedy_columns

__all__ = [
    "EXACT",
    "Curve",
    "Sheet",
    "affine",
    "baseline_of",
    "blended",
    "bumps",
    "greedy_columns",
    "hinges",
    "monomials",
    "polynomial_trend",
    "ramp_trend",
]
