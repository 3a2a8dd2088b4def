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
        """Return the prediction at each point. Calling the model, as ``model(Q)``, does the same.

        Parameters
        ----------
        Q, tolerance, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, (...) or (..., k)

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
        >>> print(model.predict([1.5, 0]))  # one point
        0.5
        >>> print(model.predict([[1.5, 0], [4, 0], [0, 2]]))  # a row for each
        [0.5 2.  1. ]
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
        """Return the floor and the ceiling: the least and the most that the function can be.

        The function lies between them everywhere, if ``lipschitz`` and ``noise`` are true bounds.
        If those were estimated, as `nsmfast.fit` does, then these are estimates too.

        Parameters
        ----------
        measurement : bool
            Widen both by ``margin * noise``, so that they also hold a new, noisy measurement.
        Q, tolerance, threads, progress
            As for `evaluate`.

        Returns
        -------
        floor, ceiling : ndarray, (...) or (..., k)

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2, noise=0.25)
        >>> floor, ceiling = model.bounds([0.5, 1])
        >>> print(floor, ceiling)
        [-0.25  0.75] [1.25 1.25]

        A new measurement at 1 has noise of its own, so it can lie further out:

        >>> print(*model.bounds(1, measurement=True))
        0.5 1.5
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
        """Return one floor and one ceiling that hold at every point of a box of inputs.

        Use it when an input is only known to lie in a range. The result encloses `bounds` at
        every point of the box, even after rounding, and approaches it as the box shrinks. So it
        holds the function there if ``lipschitz`` and ``noise`` are true bounds.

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

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
        >>> floor, ceiling = model.bounds_over(low=0.9, high=1.1)
        >>> print(f"{floor:.2f} to {ceiling:.2f}")
        0.80 to 1.20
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
        """Return the prediction, the bounds and the nearest sample, all from one search.

        Parameters
        ----------
        Q : array_like or DataFrame, (..., d)
            The points to ask about, with the d inputs along the last axis. A single point gives
            scalars, or (k,) for k outputs. With one input, a list is a list of points.
        tolerance : float, optional
            Allows a quicker search. Each bound may then lie up to this much outside the exact one,
            and the sample given as nearest may be up to ``tolerance / lipschitz`` further away.
        threads : int, optional
            How many to use. By default, all the cores that the process may use, or one for a
            small call.
        progress : bool, optional
            Whether to show a progress bar. By default one appears on a terminal, after a second.

        Returns
        -------
        Result

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
        >>> result = model.evaluate([[1.5, 0], [4, 1]])
        >>> print(result.floor, result.prediction, result.ceiling)
        [-0.5  1. ] [0.5 2. ] [1.5 3. ]
        >>> print(result.nearest_index, result.nearest_distance)
        [0 1] [1.5 1. ]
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
        """Return the slope of the prediction along each input.

        It is finite everywhere. At a kink it is one of the slopes that meet there, and exactly at
        a sample, that sample's own cone counts as flat. For a solver, use `NSM.smoothed`.

        Parameters
        ----------
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, (..., d) or (..., k, d)

        Examples
        --------
        This model is flat near each sample, and climbs in between:

        >>> import nsmfast
        >>> model = nsmfast.NSM([[0, 0], [4, 0]], [0, 2], lipschitz=1)
        >>> print(model.gradient([0.5, 0]), model.gradient([2, 0]))
        [0. 0.] [1. 0.]
        """
        answer = self._point.gradient(Q, threads, progress)
        if answer is not None:
            return answer
        samples, engine = self._parts.samples, self._parts.engine
        fields = [((*samples.output_shape, samples.geometry.inputs), np.float64)]
        fill, time = engine.fill_gradients, engine.query_time
        return answer_queries(samples, Q, fill, fields, time, threads, progress)[0]
