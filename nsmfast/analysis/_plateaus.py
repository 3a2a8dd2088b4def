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
    """Return the Lipschitz constant from which the model just repeats the nearest sample.

    Around each sample lies a *plateau*, where the prediction is that sample's ``y``. Plateaus grow
    with the constant, and this returns, for each point, the least one that puts it on a plateau.
    The model's own constant plays no part. With a baseline, it is the residual that is repeated.

    Parameters
    ----------
    model : NSM
    Q, threads, progress
        As for `NSM.evaluate`.

    Returns
    -------
    ndarray, shaped as the prediction
        inf where samples with different outputs are equally near.

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1], [0, 1], lipschitz=1)
    >>> print(nsmfast.analysis.plateau_threshold(model, [0.25, 0.375, 0.5]))
    [ 2.  4. inf]
    """
    parts = parts_of(plain_model(model))
    samples, engine = parts.samples, parts.engine

    def fill(points: Floats, arrays: Any, threads: int, on_progress: OnProgress | None) -> None:
        thresholds = arrays[0].reshape(len(points), -1)
        engine.fill_thresholds(points, samples.residuals, thresholds, threads, on_progress)

    fields, time = [(samples.output_shape, np.float64)], 2 * engine.query_time  # two searches
    return answer_queries(samples, Q, fill, fields, time, threads, progress)[0]
