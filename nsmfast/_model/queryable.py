"""The queries that a plain and a smoothed model share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_number
from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._engine import EVERY_FIELD, FIELD_TYPES, PREDICTION_ONLY, WITH_BOUNDS, Engine, Result
from nsmfast._model.boxes import bounds_over_boxes
from nsmfast._model.parts import Assembled
from nsmfast._model.queries import answer_queries


class Queryable(Assembled):
    """Asks the engine of its parts."""

    __slots__ = ()

    def predict(
        self,
        Q: ArrayLike,
        *,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Return the prediction. Calling the model does the same.

        Parameters
        ----------
        Q, tolerance, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, (...) or (..., k)
        """
        point = self._point if tolerance is None else self._engine_within(tolerance).point
        answer = point.predict(Q, threads, progress)
        if answer is not None:
            return answer
        return self._answer(Q, PREDICTION_ONLY, tolerance, threads, progress)[0]

    __call__ = predict

    def bounds(
        self,
        Q: ArrayLike,
        *,
        measurement: bool = False,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> tuple[Any, Any]:
        """Return the floor and the ceiling.

        They hold the function everywhere if ``lipschitz`` and ``noise`` are true bounds.

        Parameters
        ----------
        measurement : bool
            Widen both by ``margin * noise``, so that they hold a new measurement.
        Q, tolerance, threads, progress
            As for `evaluate`.

        Returns
        -------
        floor, ceiling : ndarray, (...) or (..., k)
        """
        point = self._point if tolerance is None else self._engine_within(tolerance).point
        answer = point.bounds(Q, measurement, threads, progress)
        if answer is not None:
            return answer
        _, floor, ceiling = self._answer(Q, WITH_BOUNDS, tolerance, threads, progress)
        return self._parts.for_measurements(floor, ceiling) if measurement else (floor, ceiling)

    def bounds_over(
        self,
        low: ArrayLike,
        high: ArrayLike,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> tuple[Any, Any]:
        """Return a floor and a ceiling that hold all over a box, rounding included.

        They enclose `bounds` at every point of the box, and close in on it as the box shrinks. So
        they hold the function there if ``lipschitz`` and ``noise`` are true bounds.

        Parameters
        ----------
        low, high : array_like or DataFrame, (..., d)
            The lowest and the highest corner of each box, read as `evaluate` reads its points.
        threads, progress
            As for `evaluate`.

        Returns
        -------
        floor, ceiling : ndarray, (...) or (..., k)
            Infinite, or the limits, for a box that leaves the ``domain``.
        """
        return bounds_over_boxes(self._parts, low, high, self._deviations(), threads, progress)

    def _deviations(self) -> Floats | None:
        """Return how far smoothing can move each output's bounds, if there is any."""
        return None

    def evaluate(
        self,
        Q: ArrayLike,
        *,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Result:
        """Return the prediction, the bounds, their rows and the nearest sample, from one pass.

        Parameters
        ----------
        Q : array_like or DataFrame, (..., d)
            One point gives scalars, or (k,). With one input, only a scalar is one point.
        tolerance : float, optional
            Trades width for speed: each bound may be up to this much wider than the exact one,
            and the nearest sample up to ``tolerance / lipschitz`` further.
        threads : int, optional
            By default, the cores that the process may use; small calls stay on one.
        progress : bool, optional
            Whether to show a bar. By default one appears on a terminal, after a second.

        Returns
        -------
        Result
        """
        point = self._point if tolerance is None else self._engine_within(tolerance).point
        answer = point.evaluate(Q, threads, progress)
        if answer is not None:
            return answer
        return Result(*self._answer(Q, EVERY_FIELD, tolerance, threads, progress))

    def _answer(
        self, Q: Any, wanted: int, tolerance: Any, threads: int | None, progress: bool | None
    ) -> list[Any]:
        samples = self._parts.samples
        engine = self._parts.engine if tolerance is None else self._engine_within(tolerance)
        fields = [(samples.output_shape, kind) for kind in FIELD_TYPES[:wanted]]
        time = engine.query_time
        return answer_queries(samples, Q, engine.fill, fields, time, threads, progress)

    def _engine_within(self, tolerance: Any) -> Engine:
        if not (isinstance(tolerance, float) and tolerance >= 0):
            tolerance = as_number("tolerance", tolerance, 0)
        engine = self._parts.engine
        return engine.within(min(tolerance, LARGEST)) if tolerance else engine

    def gradient(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """Return the gradient of the prediction.

        It is finite everywhere: at a kink it is one of the slopes that meet there, and a sample's
        own cone counts as flat at that sample.

        Parameters
        ----------
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, (..., d) or (..., k, d)
        """
        answer = self._point.gradient(Q, threads, progress)
        if answer is not None:
            return answer
        samples, engine = self._parts.samples, self._parts.engine
        fields = [((*samples.output_shape, samples.geometry.inputs), np.float64)]
        fill, time = engine.fill_gradients, engine.query_time
        return answer_queries(samples, Q, fill, fields, time, threads, progress)[0]
