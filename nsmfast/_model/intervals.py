"""Puts a calibrated interval around a prediction."""

from functools import cached_property
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model.calibration import Calibration, expected_error
from nsmfast._model.parts import Parts
from nsmfast._model.queryable import Queryable
from nsmfast._model.samples import Samples

UNCALIBRATED = (
    "this model has no intervals, as they are calibrated on the held-out errors of nsmfast.fit "
    "or NARX.fit. A model that was built directly has none, and those of a fit do not hold once "
    "its samples or its prediction change. Fit again, or use bounds(measurement=True)"
)
UNCALIBRATED_FIT = (
    "this model has no intervals: its fit had too few rows to hold any out, or it was saved by "
    "nsmfast 0.1. Fit again, or use bounds(measurement=True)"
)


class Intervals:
    """Answers for a calibration of some parts. Its index is built when it is first asked."""

    def __init__(self, parts: Parts, calibration: Calibration) -> None:
        self._parts, self._calibration = parts, calibration
        per_output = parts.samples.per_output
        growth = calibration.slope, calibration.reach, calibration.far_slope
        self._growth = tuple(map(per_output, growth))
        self._ends = tuple(map(per_output, calibration.ends.T))
        self._scores = calibration.scores.T.reshape(-1, *parts.samples.output_shape)
        self._domain = parts.settings.domain

    @cached_property
    def _spreads(self) -> Queryable:
        """A model that predicts the spread of the nearest sample."""
        samples, calibration = self._parts.samples, self._calibration
        spreads = calibration.spreads.T.reshape(samples.y.shape)
        packed = Samples.from_arguments(
            samples.X, spreads, 2, 1, calibration.weights, None, progress=False, any_shape=True
        ).renamed(samples.input_names, None)
        settings = self._parts.settings.changed(
            packed, lipschitz=np.inf, noise=0, margin=1, shrink=1, limits=None, check=False
        )
        return Queryable(Parts.of(packed, settings), None)

    def around(
        self, model: Queryable, Q: Any, coverage: float, threads: int | None, progress: bool | None
    ) -> tuple[Any, Any]:
        """Return the low and the high end around the model's prediction."""
        score = self._scores[self._calibration.rank(coverage)]
        prediction = model.predict(Q, threads=threads, progress=progress)
        nearest = self._spreads.evaluate(Q, threads=threads, progress=progress)
        # For one number, numpy's functions would take longer than both searches.
        larger, smaller = (max, min) if isinstance(prediction, float) else (np.maximum, np.minimum)
        slope, reach, far_slope = self._growth
        half = score * expected_error(
            nearest.prediction, nearest.nearest_distance, slope, reach, far_slope, larger
        )
        if self._domain is not None:
            half = self._infinite_outside(Q, half)
        low, high = self._ends
        return larger(prediction - half, low), smaller(prediction + half, high)

    def _infinite_outside(self, Q: Any, half: Floats) -> Any:
        samples = self._parts.samples
        points, shape = samples.read_queries(Q)
        inside = self._parts.engine.are_in_domain(np.require(points, np.float64, ["C", "A"]))
        return np.where(inside.reshape(shape + (1,) * len(samples.output_shape)), half, np.inf)[()]
