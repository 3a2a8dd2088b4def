"""The k nearest samples, and the regressor that averages them."""

from typing import Any

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress
from nsmfast._engine import _core
from nsmfast._model.queries import answer_queries
from nsmfast._model.samples import Samples

NEIGHBOR_TIME = 100  # nanoseconds that each further neighbour costs


def neighbors(
    samples: Samples,
    evaluator: _core.Evaluator,
    Q: Any,
    k: int,
    threads: int | None,
    progress: bool | None,
) -> tuple[Any, Any]:
    """Return distances and rows, (..., k)."""
    k = as_count("k", k, 1, samples.size)
    geometry = samples.geometry
    if any(
        (geometry.matrix(m) != geometry.matrix(0)).any() for m in range(1, len(geometry.columns))
    ):
        raise ValueError(
            "neighbors needs one metric, but this model has weights for each output; "
            "build a model of one output with its own weights"
        )

    def fill(points: Floats, arrays: list[Any], threads: int, report: OnProgress | None) -> None:
        _core.Neighbours(evaluator, 0).fill(points, arrays[0], arrays[1], threads, report)

    columns = [((k,), np.float64), ((k,), np.int64)]
    time = evaluator.batch_time + k * NEIGHBOR_TIME
    distances, rows = answer_queries(samples, Q, fill, columns, time, threads, progress)
    return distances, rows


def mean_of_neighbors(
    samples: Samples,
    evaluator: _core.Evaluator,
    Q: Any,
    k: int,
    threads: int | None,
    progress: bool | None,
) -> Any:
    """Return the mean label of the k nearest samples, each output in its own metric."""
    k = as_count("k", k, 1, samples.size)
    labels = samples.y.reshape(samples.size, -1)

    def fill(points: Floats, arrays: list[Any], threads: int, report: OnProgress | None) -> None:
        means = arrays[0].reshape(len(points), -1)
        distances, rows = np.empty((len(points), k)), np.empty((len(points), k), np.int64)
        for metric, columns in enumerate(samples.geometry.columns):
            _core.Neighbours(evaluator, metric).fill(points, distances, rows, threads, report)
            for output in range(columns.start, columns.stop):
                means[:, output] = labels[rows, output].mean(axis=1)

    columns = [(samples.output_shape, np.float64)]
    time = evaluator.batch_time + k * NEIGHBOR_TIME
    return answer_queries(samples, Q, fill, columns, time, threads, progress, width=k)[0]
