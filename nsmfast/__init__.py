"""Exact and fast Nonlinear Set Membership regression."""

import importlib
from typing import Any

from nsmfast import analysis, export, plot
from nsmfast._affine import Affine
from nsmfast._dispatch import show_config
from nsmfast._lipschitz import (
    LipschitzCurve,
    lipschitz_curve,
    smallest_lipschitz,
    smallest_noise,
    steepest_pair,
)
from nsmfast._loading import load
from nsmfast._model import NSM
from nsmfast._pairs import FalsifiedError
from nsmfast._report import FitReport
from nsmfast._result import Result
from nsmfast._shards import ShardResult, merge_shards
from nsmfast._smooth import SmoothNSM
from nsmfast._thinning import thin
from nsmfast.fitting._fit import SuspectRowsWarning, fit
from nsmfast.fitting._narx import NARX

__all__ = [
    "NARX",
    "NSM",
    "Affine",
    "FalsifiedError",
    "FitReport",
    "LipschitzCurve",
    "Result",
    "ShardResult",
    "SmoothNSM",
    "SuspectRowsWarning",
    "analysis",
    "export",
    "fit",
    "lipschitz_curve",
    "load",
    "merge_shards",
    "plot",
    "show_config",
    "smallest_lipschitz",
    "smallest_noise",
    "steepest_pair",
    "thin",
]


def __getattr__(name: str) -> Any:
    """Look up the version, and import the scikit-learn estimator, only when asked."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("nsmfast")
    if name == "sklearn":
        return importlib.import_module("nsmfast.sklearn")
    raise AttributeError(f"module 'nsmfast' has no attribute {name!r}")
