"""The model: it owns the data and calls the core."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast import _core, _validation
from nsmfast._dispatch import threads_for
from nsmfast._lipschitz import require_unfalsified
from nsmfast._progress import Progress, part_of
from nsmfast._result import Result

BATCH_VALUES = 1 << 20  # queries are converted to float64 this many numbers at a time
PREDICTION, BOUNDS, EVERYTHING = 1, 3, len(_core.FIELD_TYPES)


class NSM:
    """A Nonlinear Set Membership model."""

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        lipschitz: ArrayLike,
        *,
        p: float = 2,
        noise: ArrayLike = 0,
        exponent: float = 1,
        method: str = "auto",
        check: bool = True,
        progress: bool | None = None,
    ) -> None:
        self._names = _validation.input_names(X)
        self._X, self._y = _validation.as_samples(X, y)
        labels = self._y.reshape(len(self._y), -1)
        self._lipschitz = _validation.as_per_output("lipschitz", lipschitz, labels.shape[1], 0, math.inf)
        self._noise = _validation.as_per_output("noise", noise, labels.shape[1])
        p, exponent = _validation.as_norm(p, exponent)
        _validation.as_choice("method", method, ("auto", "scan", "tree"))
        scales = np.abs(labels).max(axis=0)
        part = _core.Packed(self._X, labels, 0, p, exponent, 1, None)
        index = _core.Index((part,), scales)
        single = self._y.ndim == 1
        if check:
            with Progress("checking", progress) as report:
                require_unfalsified(index, scales, self._lipschitz, self._noise, single, report)
        self._evaluator = _core.Evaluator(index, self._lipschitz, self._noise, single, 1e250, method)

    def predict(self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None) -> Any:
        answer = self._evaluator.one_point(Q, PREDICTION)
        return self._answer(Q, PREDICTION, threads, progress)[0] if answer is None else answer

    def evaluate(self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None) -> Result:
        return Result(*self._answer(Q, EVERYTHING, threads, progress))

    def _answer(self, Q: ArrayLike, wanted: int, threads: int | None, progress: bool | None) -> list[Any]:
        inputs, evaluator = self._X.shape[1], self._evaluator
        points, shape = _validation.as_queries(Q, inputs, self._names, evaluator.largest_query)
        threads = threads_for(threads, len(points) * evaluator.work)
        fields = [np.empty((len(points), *self._y.shape[1:]), kind) for kind in _core.FIELD_TYPES[:wanted]]
        step = max(1, BATCH_VALUES // inputs)
        with Progress("evaluating", progress) as report:
            for start in range(0, len(points), step):
                batch = np.require(points[start : start + step], np.float64, "CA")
                evaluator.fill(batch, [field[start:] for field in fields], threads, part_of(report, start, len(batch), len(points)))
        return [field.reshape(shape + self._y.shape[1:])[()] for field in fields]
