"""The smoothed formulas, in CasADi's symbols. The core has them in jobs/smoothing.pxi.

Three replacements make a model smooth. Each errs to one side, by at most a multiple of `unit`:

- the distance D by one that is larger by at most unit / (margin·L);
- the minimum over N samples by −unit·log(mean exp(−a / unit)), larger by at most unit·ln N;
- the maximum of two numbers in a clip by unit·log(sum exp(a / unit)), larger by at most unit·ln 2.

The first two only widen the bounds. After a clip, the bounds are widened by its error.
Hard minima and maxima only supply shifts and scales that cancel, so their kinks do not show.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._base.extras import optional
from nsmfast._engine import Softness
from nsmfast._model import Output, centred_dot
from nsmfast.export._trend_symbols import sum_of

UNITS_BETWEEN_LIMITS = 50  # at least, so that neither limit feels the other
FEATURE_ROUNDINGS = 100  # at most, in one term of a trend


class SoftOutput:
    """One output of a model, smoothed."""

    def __init__(self, output: Output, softness: Softness, domain: Floats | None) -> None:
        self._casadi = optional("casadi")
        self._unit, self._radius = softness
        self._domain = [] if domain is None else domain.tolist()
        geometry = self._geometry = output.samples.geometry
        self._rule, self._baseline = output.rule, output.baseline
        self._matrix = output.matrix
        # These are the core's own coordinates, so only the rounding of the sums can differ.
        self._rounding = replace(output.rounding, relative=4 * (geometry.width + 8) * EPSILON)
        self._origin = np.zeros(geometry.inputs) if geometry.weights is None else geometry.origin
        self._points, self._residuals = output.points.T.copy(), output.residuals.copy()

    def band(self, x: Sequence[Any]) -> tuple[Any, Any, Any]:
        """Return the prediction, the floor and the ceiling, given each input."""
        lipschitz, noise, margin, shrink, *limits = self._rule
        distances = self._distances(x)
        nearest = self._casadi.mmin(distances)
        further = distances - nearest  # so that a loose L cannot swamp the labels
        floor, ceiling = self._envelopes(lipschitz * further)
        prediction = (floor + ceiling) / 2
        if margin != 1:
            floor, ceiling = self._envelopes(margin * lipschitz * further)
        reach = self._rounding.above(margin * (lipschitz * nearest + noise))
        floor, ceiling = floor - reach, ceiling + reach
        if shrink != 1:
            raised = self._soft_maximum([shrink * prediction, floor], self._unit)
            prediction = -self._soft_maximum([-raised, -ceiling], self._unit)
            floor = floor - self._unit * math.log(2)
        baseline, error = self._soft_baseline(x)
        prediction = prediction + baseline
        floor, ceiling = floor + baseline - error, ceiling + baseline + error
        (prediction, _), (floor, _), (ceiling, error) = (
            self._clipped(value, *limits) for value in (prediction, floor, ceiling)
        )
        floor, ceiling = floor - error, ceiling + error
        for value, (first, last) in zip(x, self._domain, strict=False):  # outside, only limits hold
            for outside in (value < first, value > last):
                floor = self._casadi.if_else(outside, self._rule.low, floor)
                ceiling = self._casadi.if_else(outside, self._rule.high, ceiling)
        return prediction, floor, ceiling

    def _soft_baseline(self, x: Sequence[Any]) -> tuple[Any, float]:
        """Return the baseline, and how far it can be from the core's."""
        baseline, groups = self._baseline, self._baseline.groups
        value = baseline.expression(x) + sum(sum_of(group, x) for group in groups)
        value, error = self._clipped(value, baseline.low, baseline.high)
        # The core rounds the terms in another way, and they may cancel.
        sizes = sum((group.count + FEATURE_ROUNDINGS) * group.size for group in groups)
        return value, error + EPSILON * sizes

    def _distances(self, x: Sequence[Any]) -> Any:
        """Return distances whose norms are too long by at most the radius."""
        p, width = self._geometry.p, len(self._points)
        gaps = [
            centred_dot(row, x, self._origin) - self._casadi.DM(coordinate)
            for row, coordinate in zip(self._matrix, self._points, strict=True)
        ]
        if p == 2 or width == 1:
            norms = self._hypot([self._radius, *gaps])
        elif p == math.inf:
            softness = self._radius / math.log(2 * width)
            norms = self._soft_maximum([*gaps, *(-gap for gap in gaps)], softness)
        else:
            sizes = [self._hypot([self._radius / width ** (1 / p), gap]) for gap in gaps]
            scale = functools.reduce(self._casadi.fmax, sizes)
            norms = scale * sum((size / scale) ** p for size in sizes) ** (1 / p)
        return norms**self._geometry.exponent

    def _envelopes(self, rises: Any) -> tuple[Any, Any]:
        def soft_minimum(keys: Any) -> Any:
            least = self._casadi.mmin(keys)
            total = self._casadi.sum1(self._casadi.exp((least - keys) / self._unit))
            return least - self._unit * self._casadi.log(total / len(self._residuals))

        residuals = self._casadi.DM(self._residuals)
        return -soft_minimum(rises - residuals), soft_minimum(rises + residuals)

    def _clipped(self, value: Any, low: float, high: float) -> tuple[Any, float]:
        """Return the value within limits, and how far it can be from the hard clip's."""
        if low == high:
            return 0 * value + low, 0
        if low == -math.inf and high == math.inf:
            return value, 0
        softness = min(self._unit, (high - low) / UNITS_BETWEEN_LIMITS)
        if low > -math.inf:
            value = self._soft_maximum([value, low], softness)
        if high < math.inf:
            value = -self._soft_maximum([-value, -high], softness)
        return value, softness * math.log(2)

    def _hypot(self, terms: list[Any]) -> Any:
        return functools.reduce(self._casadi.hypot, terms)

    def _soft_maximum(self, terms: list[Any], softness: float) -> Any:
        peak = functools.reduce(self._casadi.fmax, terms)
        total = sum(self._casadi.exp((term - peak) / softness) for term in terms)
        return peak + softness * self._casadi.log(total)
