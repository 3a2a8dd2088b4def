"""Questions about a model as a whole."""

from nsmfast.analysis._discrepancy import Discrepancy, discrepancy
from nsmfast.analysis._extreme_value import estimate_lipschitz
from nsmfast.analysis._plateaus import plateau_threshold
from nsmfast.analysis._tube import Tube, tube
from nsmfast.analysis._worst_case import WorstCase, worst_case_error

__all__ = [
    "Discrepancy",
    "Tube",
    "WorstCase",
    "discrepancy",
    "estimate_lipschitz",
    "plateau_threshold",
    "tube",
    "worst_case_error",
]
