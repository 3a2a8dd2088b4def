"""Exact and fast Nonlinear Set Membership regression."""

from nsmfast import analysis, plot
from nsmfast._affine import Affine
from nsmfast._dispatch import show_config
from nsmfast._lipschitz import (
    LipschitzCurve,
    lipschitz_curve,
    smallest_lipschitz,
    smallest_noise,
    steepest_pair,
)
from nsmfast._model import NSM
from nsmfast._pairs import FalsifiedError
from nsmfast._result import Result

__all__ = [
    "NSM",
    "Affine",
    "FalsifiedError",
    "LipschitzCurve",
    "Result",
    "analysis",
    "lipschitz_curve",
    "plot",
    "show_config",
    "smallest_lipschitz",
    "smallest_noise",
    "steepest_pair",
]
