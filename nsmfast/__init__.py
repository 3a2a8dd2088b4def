"""Exact and fast Nonlinear Set Membership regression."""

import importlib
from typing import Any

from nsmfast import analysis, export, plot
from nsmfast._engine import Result, show_config
from nsmfast._loading import load
from nsmfast._model import (
    NSM,
    Affine,
    FalsifiedError,
    LipschitzCurve,
    ShardResult,
    SmoothNSM,
    Trend,
    lipschitz_curve,
    merge_shards,
    smallest_lipschitz,
    smallest_noise,
    steepest_pair,
)
from nsmfast.analysis._thinning import thin
from nsmfast.dynamics import NARX, Forecast, Online
from nsmfast.fitting import FitReport, SuspectRowsWarning, fit
from nsmfast.laws import LawReport, approximate

__all__ = [
    "NARX",
    "NSM",
    "Affine",
    "FalsifiedError",
    "FitReport",
    "Forecast",
    "LawReport",
    "LipschitzCurve",
    "Online",
    "Result",
    "ShardResult",
    "SmoothNSM",
    "SuspectRowsWarning",
    "Trend",
    "analysis",
    "approximate",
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
