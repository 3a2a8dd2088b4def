"""Takes checked queries to the core, a bounded batch at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress, Progress, stage_of
from nsmfast._base.tables import as_queries
from nsmfast._engine import threads_for
from nsmfast._model.samples import Samples

BATCH_VALUES = 1 << 20  # queries are converted to float64 this many numbers at a time
BLOCK_BYTES = 1 << 17, 1 << 25  # the sizes at which results share a block
Fill = Callable[[Floats, list[NDArray[Any]], int, OnProgress | None], object]
Column = tuple[tuple[int, ...], DTypeLike]


def answer_queries(
    samples: Samples,
    Q: Any,
    fill: Fill,
    columns: Sequence[Column],
    time: float,
    threads: int | None,
    progress: bool | None,
    width: int = 1,
) -> list[Any]:
    """Return arrays shaped as the queries, with a shape and type for each query from `columns`.

    `fill(points, arrays, threads, on_progress)` writes their rows, in about `time` nanoseconds each
    and with working arrays of up to `width` numbers for each.
    """
    geometry = samples.geometry
    points, shape = as_queries(Q, geometry.inputs, samples.input_names, geometry.largest)
    threads = threads_for(threads, len(points) * time)
    arrays = _empty_arrays(len(points), columns)
    width = max(width, geometry.inputs, geometry.width, geometry.outputs)
    step = max(1, BATCH_VALUES // width)
    with Progress("evaluating", progress) as on_progress:
        for start in range(0, len(points), step):
            batch = np.require(points[start : start + step], np.float64, ["C", "A"])
            rows = [array[start : start + step] for array in arrays]
            fill(batch, rows, threads, stage_of(on_progress, start, len(batch), len(points)))
    return [array.reshape(shape + array.shape[1:])[()] for array in arrays]


def _empty_arrays(count: int, columns: Sequence[Column]) -> list[NDArray[Any]]:
    """Return the result's arrays, cut from one block if they are of middling size.

    The allocator keeps one such block for the next call. Several it hands back to the system, and
    fetching their pages again takes as long as the search.
    """
    sizes = [count * math.prod(inner) * np.dtype(kind).itemsize for inner, kind in columns]
    if len(columns) == 1 or not BLOCK_BYTES[0] <= sum(sizes) < BLOCK_BYTES[1]:
        return [np.empty((count, *inner), kind) for inner, kind in columns]
    block, arrays = np.empty(sum(sizes), np.uint8), []
    for size, (inner, kind) in zip(sizes, columns, strict=True):
        arrays.append(block[:size].view(kind).reshape(count, *inner))
        block = block[size:]
    return arrays
