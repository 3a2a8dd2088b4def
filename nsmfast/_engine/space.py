"""Takes points to the coordinates in which distances are measured, and to the baseline's values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._engine import _core


class BaselineTerms(NamedTuple):
    """One output's baseline: ``clip(at_origin + gains @ (x - origin), low, high)``."""

    gains: Floats
    at_origin: float
    low: float
    high: float


class Space:
    """A model's weights, norm and baseline, as the core reads them.

    Attributes
    ----------
    inputs, outputs, width, metrics : int
        A metric is a set of weights. It takes the inputs to `width` coordinates.
    columns : list of slice
        The outputs that each metric serves.
    largest : float
        The largest input that neither the weights nor the baseline can make overflow.
    """

    def __init__(
        self,
        origin: Floats,
        weights: Floats | None,
        p: float,
        exponent: float,
        outputs: int,
        baselines: Sequence[BaselineTerms] | None,
    ) -> None:
        gains = levels = None
        if baselines is not None:
            gains = np.array([each.gains for each in baselines])
            levels = np.array([(each.at_origin, each.low, each.high) for each in baselines])
        if weights is not None and weights.ndim == 2:
            weights = weights[np.newaxis]
        self.transform = _core.Transform(origin, weights, gains, levels)
        self.p, self.exponent, self.has_baseline = p, exponent, baselines is not None
        self.inputs, self.outputs = len(origin), outputs
        self.width, self.metrics = self.transform.width, self.transform.metrics
        served = outputs // self.metrics
        self.columns = [slice(first, first + served) for first in range(0, outputs, served)]
        factors = [each for each in (weights, gains) if each is not None]
        stretches = [float(np.abs(each).sum(axis=-1).max()) for each in factors]
        self.largest = LARGEST / max([1.0, *stretches])

    def metric_of(self, output: int) -> int:
        """Return the metric that serves an output."""
        return output if self.metrics > 1 else 0

    def coordinates(self, points: Floats, metric: int) -> Floats:
        """Return the points as one metric sees them."""
        return self.transform.coordinates(np.ascontiguousarray(points), metric)

    def baselines(self, points: Floats) -> Floats:
        """Return the baseline's values, (N, k)."""
        return self.transform.baselines(np.ascontiguousarray(points), self.outputs)

    def lengths(self, gaps: Floats) -> Floats:
        """Return the distance that each row of differences in coordinates stands for."""
        return _core.distances(np.ascontiguousarray(gaps), self.p, self.exponent)


def length_gradients(gaps: Floats, p: float, exponent: float) -> Floats:
    """Return the gradient of the distance at each row of differences in coordinates."""
    return _core.distance_gradients(np.ascontiguousarray(gaps), p, exponent)
