"""The floor and the ceiling over boxes."""

from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._base.progress import OnProgress, Progress
from nsmfast._engine import BoxBands, threads_for
from nsmfast._model.parts import Parts


def box_bands(
    parts: Parts,
    low: Floats,
    high: Floats,
    slopes: Floats | None = None,
    threads: int | None = None,
    on_progress: OnProgress | None = None,
    rows: Rows | None = None,
) -> BoxBands:
    """Bound the band over boxes with checked corners, (n, d) each; see `Engine.over_boxes`.

    `rows`, (n, k, count), names the samples to use for each box, in place of the best of all.
    """
    samples, cones = parts.samples, None
    if rows is not None:
        residuals = samples.residuals[rows, np.arange(parts.geometry.outputs)[:, np.newaxis]]
        cones = np.empty((*rows.shape, parts.geometry.inputs + 1))
        cones[..., :-1], cones[..., -1] = samples.X[rows], residuals
    threads = threads_for(threads, len(low) * parts.engine.box_time)
    return parts.engine.over_boxes(low, high, samples.extents, slopes, cones, threads, on_progress)


def bounds_over_boxes(
    parts: Parts,
    low: Any,
    high: Any,
    deviations: Floats | None,
    threads: int | None,
    progress: bool | None,
) -> tuple[Any, Any]:
    """Answer `bounds_over`. `deviations` is how far smoothing can move each output's bounds."""
    low, high, shape = _as_boxes(parts, low, high)
    with Progress("bounding", progress) as on_progress:
        floor, ceiling, _, _ = box_bands(parts, low, high, None, threads, on_progress)
    if deviations is not None:
        floor, ceiling = floor - deviations, ceiling + deviations
        if (is_point := (low == high).all(axis=1)).any():  # there the move is known
            result = parts.engine.evaluate(low[is_point])
            for ends, exact in ((floor, result.floor), (ceiling, result.ceiling)):
                ends[is_point] = exact.reshape(len(exact), -1)
    shape += parts.samples.output_shape
    return floor.copy().reshape(shape)[()], ceiling.copy().reshape(shape)[()]


def _as_boxes(parts: Parts, low: Any, high: Any) -> tuple[Floats, Floats, tuple[int, ...]]:
    """Return the corners as (n, d) each, and the shape of the batch."""
    low, shape = parts.samples.read_queries(low, "low")
    high, high_shape = parts.samples.read_queries(high, "high")
    if shape != high_shape:
        raise ValueError(
            f"low and high need a corner for each box, but hold {shape} and {high_shape} points"
        )
    low, high = low.astype(np.float64, "C"), high.astype(np.float64, "C")
    if np.count_nonzero(low > high):
        row, column = np.argwhere(low > high)[0]
        name = parts.samples.input_name(column)
        raise ValueError(
            f"low is above high in row {row}, column {name!r}: {low[row, column]} > "
            f"{high[row, column]}; pass the boxes' low corners, and then their high corners"
        )
    return low, high, shape
