"""The k nearest samples, and the regressor that averages them."""

from typing import Any

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress
from nsmfast._engine import NEIGHBOUR_TIME
from nsmfast._model.parts import Parts
from nsmfast._model.queries import answer_queries


def nearest_samples(
    parts: Parts, Q: Any, k: int, threads: int | None, progress: bool | None
) -> tuple[Any, Any]:
    """Return distances and rows, (..., k)."""
    k, geometry = as_count("k", k, 1, parts.samples.size), parts.geometry
    if any((geometry.matrix(m) != geometry.matrix(0)).any() for m in range(1, geometry.metrics)):
        raise ValueError(
            "neighbors needs one metric, but this model has weights for each output; "
            "build a model of one output with its own weights"
        )

    def fill(points: Floats, arrays: Any, threads: int, on_progress: OnProgress | None) -> None:
        distances, rows = arrays
        parts.engine.fill_neighbours(points, 0, distances, rows, threads, on_progress)

    fields = [((k,), np.float64), ((k,), np.int64)]
    time = parts.engine.query_time + k * NEIGHBOUR_TIME
    distances, rows = answer_queries(parts.samples, Q, fill, fields, time, threads, progress)
    return distances, rows


def mean_of_nearest(
    parts: Parts, Q: Any, k: int, threads: int | None, progress: bool | None
) -> Any:
    """Return the mean label of the k nearest samples, each output in its own metric."""
    samples = parts.samples
    k, labels = as_count("k", k, 1, samples.size), samples.labels

    def fill(points: Floats, arrays: Any, threads: int, on_progress: OnProgress | None) -> None:
        means = arrays[0].reshape(len(points), -1)
        for metric, outputs in enumerate(samples.geometry.served):
            _, rows = parts.engine.neighbours(points, metric, k, threads, on_progress)
            for output in range(outputs.start, outputs.stop):
                means[:, output] = labels[rows, output].mean(axis=1)

    fields = [(samples.output_shape, np.float64)]
    time = parts.engine.query_time + k * NEIGHBOUR_TIME
    return answer_queries(samples, Q, fill, fields, time, threads, progress, width=k)[0]
