"""Reads a batch of plans: the inputs of many free runs from one past."""

from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats, check_range
from nsmfast._base.tables import is_labelled, read_table
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import read_start


def read_plans(U: Any, y_initial: Any, lags: Lags) -> tuple[Floats, int]:
    """Return the series of each run, (B, T, k + m), and how many steps have their outputs."""
    inputs, outputs = lags.inputs, lags.outputs
    if not inputs.width:
        raise ValueError("this model has no input, so all its runs are the same; use simulate")
    if isinstance(U, list | tuple) and any(map(is_labelled, U)):
        runs = [read_start(plan, y_initial, inputs, outputs, lags.depth) for plan in U]
        if len({len(series) for series, _ in runs}) > 1:
            raise ValueError("the plans in U must all have the same number of steps")
        return np.array([series for series, _ in runs]), runs[0][1]
    given = read_table("U", U).values
    plans = given[..., np.newaxis] if given.ndim == 2 else given
    if plans.shape[2:] != (inputs.width,):
        shape = "(plans, T)" if inputs.width == 1 else f"(plans, T, {inputs.width})"
        raise ValueError(
            f"U must have shape {shape}, not {given.shape}; for one plan, use simulate"
        )
    check_range("U", given)
    past, known = read_start(plans.shape[1], y_initial, inputs, outputs, lags.depth)
    series = np.empty((len(plans), *past.shape))
    series[:, :known, : outputs.width] = past[:known, : outputs.width]
    series[..., outputs.width :] = plans
    return series, known
