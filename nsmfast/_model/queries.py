"""Takes checked queries to the core, a bounded batch at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress, Progress, stage_of
from nsmfast._engine import threads_for
from nsmfast._model.samples import Samples

BATCH_VALUES = 1 << 20  # queries are converted to float64 this many numbers at a time
BLOCK_BYTES = 1 << 17, 1 << 25  # the sizes at which results share a block
Fill = Callable[[Floats, list[NDArray[Any]], int, OnProgress | None], object]
Field = tuple[tuple[int, ...], DTypeLike]  # the shape and the type of what each query gets


def answer_queries(
    samples: Samples,
    Q: Any,
    fill: Fill,
    fields: Sequence[Field],
    time: float,
    threads: int | None,
    progress: bool | None,
    width: int = 1,
) -> list[Any]:
    """Return an array for each of the fields, shaped as the queries.

    `fill(points, arrays, threads, on_progress)` writes their rows, in about `time` nanoseconds each
    and with working arrays of up to `width` numbers for each.
    """
    geometry = samples.geometry
    points, shape = samples.read_queries(Q)
    threads = threads_for(threads, len(points) * time)
    arrays = _empty_arrays(len(points), fields)
    width = max(width, geometry.inputs, geometry.width, geometry.outputs)
    step = max(1, BATCH_VALUES // width)
    with Progress("evaluating", progress) as on_progress:
        for start in range(0, len(points), step):
            batch = np.require(points[start : start + step], np.float64, ["C", "A"])
            rows = [array[start : start + step] for array in arrays]
            fill(batch, rows, threads, stage_of(on_progress, start, len(batch), len(points)))
    return [array.reshape(shape + array.shape[1:])[()] for array in arrays]


def _empty_arrays(count: int, fields: Sequence[Field]) -> list[NDArray[Any]]:
    """Return the result's arrays, cut from one block if they are of middling size.

    The allocator keeps one such block for the next call. Several it hands back to the system, and
    fetching their pages again takes as long as the search.
    """
    sizes = [count * math.prod(inner) * np.dtype(kind).itemsize for inner, kind in fields]
    if len(fields) == 1 or not BLOCK_BYTES[0] <= sum(sizes) < BLOCK_BYTES[1]:
        return [np.empty((count, *inner), kind) for inner, kind in fields]
    block, arrays = np.empty(sum(sizes), np.uint8), []
    for size, (inner, kind) in zip(sizes, fields, strict=True):
        arrays.append(block[:size].view(kind).reshape(count, *inner))
        block = block[size:]
    return arrays
