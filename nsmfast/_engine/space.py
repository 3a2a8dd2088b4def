"""Takes points to the coordinates in which distances are measured, and to the baseline's values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._engine import _core
from nsmfast._engine.machine import threads_for
from nsmfast._engine.terms import PackedTerms


class BaselineTerms(NamedTuple):
    """One output's baseline: ``clip(at_origin + gains @ (x - origin) + groups(x), low, high)``."""

    gains: Floats
    at_origin: float
    low: float
    high: float
    groups: Sequence[PackedTerms]


class Space:
    """A model's weights, norm and baseline, as the core reads them.

    Attributes
    ----------
    inputs, outputs, width, metrics : int
        A metric is a set of weights. It takes the inputs to `width` coordinates.
    served : list of slice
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
        groups = [each.groups for each in baselines or ()]
        compiled = tuple(tuple(group.compiled for group in each) for each in groups)
        self.transform = _core.Transform(origin, weights, gains, levels, compiled)
        self.p, self.exponent, self.has_baseline = p, exponent, baselines is not None
        self.inputs, self.outputs = len(origin), outputs
        self.width, self.metrics = self.transform.width, self.transform.metrics
        count = outputs // self.metrics
        self.served = [slice(first, first + count) for first in range(0, outputs, count)]
        factors = [each for each in (weights, gains) if each is not None]
        stretches = [float(np.abs(each).sum(axis=-1).max()) for each in factors]
        stretches += [group.stretch for each in groups for group in each]
        self.largest = LARGEST / max([1.0, *stretches])

    def metric_of(self, output: int) -> int:
        """Return the metric that serves an output."""
        return output if self.metrics > 1 else 0

    def coordinates(self, points: Floats, metric: int) -> Floats:
        """Return the points as one metric sees them."""
        return self.transform.coordinates(np.ascontiguousarray(points), metric)

    def baselines(self, points: Floats, threads: int | None = None) -> Floats:
        """Return the baseline's values, (N, k)."""
        threads = threads_for(threads, len(points) * self.transform.terms_time)
        points = np.ascontiguousarray(points, np.float64)
        return _core.Baselines().of(self.transform, points, self.outputs, threads)

    def baseline_ranges(self, centres: Floats, radii: Floats) -> tuple[Floats, Floats]:
        """Return ends, (N, k) each, that hold the baseline all over boxes with these half-sides."""
        time = len(centres) * self.transform.terms_time * _core.RANGE_COST
        centres = np.ascontiguousarray(centres)
        radii = np.ascontiguousarray(np.broadcast_to(radii, centres.shape))
        job = _core.BaselineRanges()
        ends = job.of(self.transform, centres, radii, self.outputs, threads_for(None, time))
        return ends[:, 0::2], ends[:, 1::2]

    def lengths(self, gaps: Floats) -> Floats:
        """Return the distance that each row of differences in coordinates stands for."""
        return _core.distances(np.ascontiguousarray(gaps), self.p, self.exponent)


def length_gradients(gaps: Floats, p: float, exponent: float) -> Floats:
    """Return the gradient of the distance at each row of differences in coordinates."""
    return _core.distance_gradients(np.ascontiguousarray(gaps), p, exponent)
