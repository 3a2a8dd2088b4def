"""Exact and fast Nonlinear Set Membership regression."""

from nsmfast._dispatch import show_config
from nsmfast._lipschitz import FalsifiedError
from nsmfast._model import NSM
from nsmfast._result import Result

__all__ = ["NSM", "FalsifiedError", "Result", "show_config"]
