"""Draws a record and a forecast, for `NARX.plot` and `NARX.plot_forecast`."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._base.canvas import BLUE, SKY, VERMILION, axes, label, position
from nsmfast._base.tables import read_table
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import Record, read_start


def draw_record(
    model: Any, lags: Lags, u: Any, y: Any, output: Hashable, coverage: float | None, ax: Any
) -> Any:
    """Draw a record beside a NARX's one-step prediction, its band or interval, and its free run."""
    at = position("output", output, lags.outputs.names, lags.outputs.width)
    record = Record.read(u, y, lags.inputs, lags.outputs)
    outputs, inputs = np.hsplit(record.series, [lags.outputs.width])
    free_run = np.full(outputs.shape, np.nan)
    for stretch in record.stretches(lags.depth):  # the free run starts again after each gap
        simulated = model.simulate(inputs[stretch], outputs[stretch][: lags.depth])
        free_run[stretch] = simulated.reshape(len(simulated), -1)
    free_run[record.gaps] = np.nan  # or its line would join the two sides, like a sudden jump
    if coverage is None:
        ends, name = model.bounds(u, y, measurement=True), "one-step band"
    else:
        ends, name = model.interval(u, y, coverage), f"one-step {100 * coverage:g}% interval"
    curves = outputs, model.predict(u, y), *ends, free_run
    measured, one_step, low, high, free = (np.reshape(c, outputs.shape)[:, at] for c in curves)
    steps, ax = np.arange(len(measured)), axes(ax)
    ax.fill_between(steps, low, high, color=SKY, alpha=0.35, linewidth=0, label=name)
    _draw_measured(ax, measured)
    ax.plot(steps, one_step, color=BLUE, linewidth=1, label="one step")
    ax.plot(steps, free, "--", color=VERMILION, linewidth=1.2, label="free run")
    return _finished(ax, lags, at, len(steps))


def draw_forecast(
    model: Any,
    lags: Lags,
    u: Any,
    y_initial: Any,
    measured: Any,
    output: Hashable,
    coverage: float,
    ax: Any,
) -> Any:
    """Draw a NARX's forecast, and what was measured."""
    outputs = lags.outputs
    at = position("output", output, outputs.names, outputs.width)
    forecast = model.forecast(u, y_initial, coverage)
    curves = forecast.prediction, forecast.low, forecast.high
    prediction, low, high = (curve.reshape(len(curve), -1)[:, at] for curve in curves)
    known = read_start(u, y_initial, lags.inputs, outputs, lags.depth)[1]
    steps, ax = np.arange(len(prediction)), axes(ax)
    ahead, name = slice(max(known - 1, 0), None), f"{100 * coverage:g}% interval"
    ax.fill_between(
        steps[ahead], low[ahead], high[ahead], color=SKY, alpha=0.35, linewidth=0, label=name
    )
    ax.plot(steps[ahead], prediction[ahead], color=BLUE, linewidth=1.2, label="forecast")
    seen = prediction[:known]
    if measured is not None:
        table = read_table("measured", measured, outputs.names, gaps=True)
        seen = outputs.steps("measured", table)[: len(steps), at]
    _draw_measured(ax, seen)
    if (end := known - 1 + forecast.horizon) < steps[-1]:
        ax.axvline(end, color="grey", linestyle=":", linewidth=1, label="calibrated up to here")
    return _finished(ax, lags, at, len(steps))


def _draw_measured(ax: Any, measured: Floats) -> None:
    ax.plot(measured, ".", color="black", markersize=2.5, label="measured", zorder=3)


def _finished(ax: Any, lags: Lags, at: int, steps: int) -> Any:
    ax.set(
        xlabel="step",
        ylabel=label("y", at, lags.outputs.names, lags.outputs.width),
        xlim=(0, steps - 1),
    )
    ax.legend(
        fontsize="small",
        ncols=4,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        frameon=False,
        columnspacing=1,
    )
    return ax
