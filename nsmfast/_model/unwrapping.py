"""Finds the plain model in what a user passes to a tool."""

from typing import Any

from nsmfast._model.nsm import NSM
from nsmfast._model.smooth import SmoothNSM


def plain_model(model: Any) -> NSM:
    """Return the model itself, or a NARX's model of its lagged rows."""
    if isinstance(model, SmoothNSM):
        raise TypeError("this needs the model before smoothing; pass its .model")
    if not isinstance(plain := getattr(model, "model", model), NSM):
        raise TypeError(f"model must be an nsmfast.NSM, not {type(model).__name__}")
    return plain
