"""Where the plateaus begin."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress
from nsmfast._model import NSM, answer_queries, parts_of, plain_model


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
    parts = parts_of(plain_model(model))
    samples, engine = parts.samples, parts.engine

    def fill(points: Floats, arrays: Any, threads: int, on_progress: OnProgress | None) -> None:
        thresholds = arrays[0].reshape(len(points), -1)
        engine.fill_thresholds(points, samples.residuals, thresholds, threads, on_progress)

    fields, time = [(samples.output_shape, np.float64)], 2 * engine.query_time  # two searches
    return answer_queries(samples, Q, fill, fields, time, threads, progress)[0]
