"""Where the plateaus begin."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress, part_of
from nsmfast._engine import _core
from nsmfast._model.nsm import NSM
from nsmfast._model.queries import answer_queries
from nsmfast._model.unwrapping import plain_model


def plateau_threshold(
    model: NSM, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
) -> Any:
    """Return the least L from which the prediction at each point is the nearest label.

    With a baseline, "label" means the residual. The model's own L plays no part.

    Parameters
    ----------
    model : NSM
    Q, threads, progress
        As for `NSM.evaluate`.

    Returns
    -------
    ndarray, shaped as the prediction
        inf where samples with different labels tie for nearest.
    """
    model = plain_model(model)
    samples, evaluator = model._samples, model._evaluator

    def fill(points: Floats, arrays: list[Any], threads: int, report: OnProgress | None) -> None:
        values = arrays[0].reshape(len(points), -1)
        distances, rows = np.empty((len(points), 1)), np.empty((len(points), 1), np.int64)
        for metric, columns in enumerate(samples.geometry.columns):
            _core.Neighbours(evaluator, metric).fill(points, distances, rows, threads, None)
            for column, output in enumerate(range(columns.start, columns.stop)):
                nearest = np.c_[distances, samples.residuals[rows, output]]
                part = part_of(report, output, 1, values.shape[1])
                search = _core.Thresholds(evaluator, metric, column)
                search.fill(points, nearest, values[:, output], threads, part)

    columns = [(samples.output_shape, np.float64)]
    return answer_queries(samples, Q, fill, columns, 2 * evaluator.batch_time, threads, progress)[0]
