"""Reads a fit's report from a file, which may be damaged."""

import math
from typing import Any

import numpy as np

from nsmfast._model import RANGES, Parts
from nsmfast.fitting._options import GIVEN_NAMES
from nsmfast.fitting._report import FIGURES, Figures, FitReport, PerOutput, per_output


def saved_fit_report(state: dict[str, Any], parts: Parts) -> FitReport:
    """Return a saved report, and refuse one that cannot be that of the model."""
    shape, inputs = parts.samples.output_shape, parts.geometry.inputs
    values = dict(state)
    for name in (*RANGES, *FIGURES, *(state.keys() & {"familiar_error", "free_run_error"})):
        values[name] = _saved_numbers(name, state[name], shape)
    values["influence"] = _saved_numbers("influence", state["influence"], (*shape, inputs))
    if "without_suspects" in state:
        saved = state["without_suspects"]
        figures = {name: _saved_numbers(name, saved[name], shape) for name in FIGURES}
        values["without_suspects"] = Figures(**figures)
    for name in state.keys() & {"samples", "steps_left_out"}:
        _require(name, state[name], type(state[name]) is int)
    for name in state.keys() & {"validation", "lags", "trend"}:
        _require(name, state[name], type(state[name]) is str)
    for name in state.keys() & {"suspects_dropped", "is_carried_over"}:
        _require(name, state[name], type(state[name]) is bool)
    values["given"] = _saved_list("given", state.get("given", ()), str)
    _require("given", values["given"], set(values["given"]) <= set(GIVEN_NAMES))
    for name, count in (("input_names", inputs), ("output_names", math.prod(shape))):
        values[name] = _saved_list(name, state[name], str)
        _require(name, state[name], len(state[name]) == count)
    ends = {
        "suspect_rows": state["samples"],
        "constant_inputs": inputs,
        "stepped_inputs": inputs,
    }
    for name in state.keys() & ends.keys():
        values[name] = _saved_list(name, state[name], int)
        _require(name, state[name], all(0 <= index < ends[name] for index in state[name]))
    report = FitReport(**values)
    rows = parts.samples.size + (len(set(report.suspect_rows)) if report.suspects_dropped else 0)
    _require("samples", report.samples, report.samples == rows)
    return report


def _require(name: str, value: object, is_right: bool) -> None:
    if not is_right:
        raise ValueError(f"the report's {name} cannot be {value!r}")


def _saved_numbers(name: str, value: Any, shape: tuple[int, ...]) -> PerOutput:
    array = np.asarray(value)
    _require(name, value, array.dtype == np.float64 and array.shape == shape)
    return per_output(array, shape)


def _saved_list(name: str, value: Any, kind: type) -> tuple[Any, ...]:
    is_list = isinstance(value, list | tuple)
    _require(name, value, is_list and all(type(each) is kind for each in value))
    return tuple(value)
