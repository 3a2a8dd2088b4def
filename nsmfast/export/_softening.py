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
from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._base.extras import optional
from nsmfast._engine import Softness
from nsmfast._model import Baseline, Output, Rounding

UNITS_BETWEEN_LIMITS = 50  # at least, so that neither limit feels the other
FEATURE_ROUNDINGS = 100  # at most, in one term of a trend

Numbers = dict[str, Any]  # by name: numbers and arrays, or symbols that stand for them


def numbers_of(output: Output, softness: Softness, domain: Floats | None) -> Numbers:
    """Return what the formulas need of an output, but for its ``points`` and ``residuals``."""
    geometry, rule, baseline = output.samples.geometry, output.rule, output.baseline
    everywhere = np.tile([-math.inf, math.inf], (geometry.inputs, 1))
    return {
        "matrix": output.matrix,
        # These are the core's own coordinates, so only the rounding of the sums can differ.
        "origin": np.zeros(geometry.inputs) if geometry.weights is None else geometry.origin,
        "magnitude": output.rounding.magnitude,
        "constants": [rule.lipschitz, rule.noise, rule.margin, rule.shrink],
        "softness": list(softness),
        "limits": _clip(rule.low, rule.high, softness.unit),
        "saturation": _clip(baseline.low, baseline.high, softness.unit),
        "domain": everywhere if domain is None else domain,
    }


def _clip(low: float, high: float, unit: float) -> list[float]:
    """Return whether each end is there, and its value; then the softness. All are finite."""
    softness = min(unit, (high - low) / UNITS_BETWEEN_LIMITS) or unit
    ends = [(1, end) if math.isfinite(end) else (0, 0) for end in (low, high)]
    return [*ends[0], *ends[1], softness]


def rounding_of_terms(baseline: Baseline) -> float:
    """Return how far two ways to add up a trend's terms can differ, as these may cancel."""
    groups = baseline.groups
    return EPSILON * sum((group.count + FEATURE_ROUNDINGS) * group.size for group in groups)


@dataclass
class SoftOutput:
    """One output of a model, smoothed. Its numbers are SX matrices, of constants or of symbols."""

    numbers: Numbers
    p: float
    exponent: float
    sides: tuple[slice, slice] = (slice(None), slice(None))  # the floor's samples; the ceiling's

    def __post_init__(self) -> None:
        self._casadi = optional("casadi")
        self._unit, self._radius = self._casadi.vertsplit(self.numbers["softness"])

    def band(self, x: Any, baseline: Any, doubt: Any) -> tuple[Any, Any, Any]:
        """Return the prediction, the floor and the ceiling.

        The baseline comes before its saturation, and is within `doubt` of the core's.
        """
        prediction, floor, ceiling = self._residual_band(x)
        baseline, error = self._clipped(baseline, "saturation")
        prediction = prediction + baseline
        floor, ceiling = floor + baseline - (error + doubt), ceiling + baseline + (error + doubt)
        (prediction, _), (floor, _), (ceiling, error) = (
            self._clipped(value, "limits") for value in (prediction, floor, ceiling)
        )
        # Outside the domain, only the limits hold.
        first, last = self._casadi.horzsplit(self.numbers["domain"])
        outside = self._casadi.logic_any(self._casadi.vertcat(x < first, x > last))
        has_low, low, has_high, high, _ = self._casadi.vertsplit(self.numbers["limits"])
        floor = self._either(outside, self._either(has_low, low, -math.inf), floor - error)
        ceiling = self._either(outside, self._either(has_high, high, math.inf), ceiling + error)
        return prediction, floor, ceiling

    def _residual_band(self, x: Any) -> tuple[Any, Any, Any]:
        lipschitz, noise, margin, shrink = self._casadi.vertsplit(self.numbers["constants"])
        distances = self._distances(x)
        nearest = self._shift(self._casadi.mmin(distances))
        further = distances - nearest  # so that a loose L cannot swamp the labels
        midpoint = self._midpoint(lipschitz, further)
        floor, ceiling = self._envelopes(margin * lipschitz, further, self._unit)
        width = self.numbers["points"].shape[1]
        rounding = Rounding(self.numbers["magnitude"], 4 * (width + 8) * EPSILON)
        reach = rounding.above(margin * (lipschitz * nearest + noise))
        floor, ceiling = floor - reach, ceiling + reach
        raised = self._soft_maximum([shrink * midpoint, floor], self._unit)
        shrunk = -self._soft_maximum([-raised, -ceiling], self._unit)
        lowered = floor - self._unit * math.log(2)
        shrinks = shrink != 1
        return (
            self._either(shrinks, shrunk, midpoint),
            self._either(shrinks, lowered, floor),
            ceiling,
        )

    def _distances(self, x: Any) -> Any:
        """Return distances whose norms are too long by at most the radius."""
        place = self._casadi.mtimes(self.numbers["matrix"], x - self.numbers["origin"])
        gaps = self._gaps(place, self.numbers["points"])
        p, width = self.p, len(gaps)
        if p == 2 or width == 1:
            norms = self._euclidean(place, self.numbers["points"])
        elif p == math.inf:
            softness = self._radius / math.log(2 * width)
            norms = self._soft_maximum([*gaps, *(-gap for gap in gaps)], softness)
        else:
            sizes = [self._casadi.hypot(self._radius / width ** (1 / p), gap) for gap in gaps]
            scale = functools.reduce(self._casadi.fmax, sizes)
            norms = scale * sum((size / scale) ** p for size in sizes) ** (1 / p)
        return norms**self.exponent

    def _midpoint(self, lipschitz: Any, further: Any) -> Any:
        return sum(self._envelopes(lipschitz, further, self._unit)) / 2

    def _envelopes(self, lipschitz: Any, further: Any, unit: Any) -> tuple[Any, Any]:
        def soft_maximum(labels: Any, further: Any) -> Any:
            keys = labels / unit + (-lipschitz / unit) * further  # in units
            peak = self._shift(self._casadi.mmax(keys))
            total = self._casadi.sum1(self._casadi.exp(keys - peak))
            return unit * (peak + self._casadi.log(total / keys.numel()))

        residuals, (below, above) = self.numbers["residuals"], self.sides
        floor = soft_maximum(residuals[below], further[below])
        return floor, -soft_maximum(-residuals[above], further[above])

    def _clipped(self, value: Any, name: str) -> tuple[Any, Any]:
        """Return the value within a pair of ends, and how far it can be from the hard clip's."""
        has_low, low, has_high, high, softness = self._casadi.vertsplit(self.numbers[name])
        value = self._either(has_low, self._soft_maximum([value, low], softness), value)
        value = self._either(has_high, -self._soft_maximum([-value, -high], softness), value)
        error = self._either(self._casadi.logic_or(has_low, has_high), softness * math.log(2), 0)
        is_fixed = self._casadi.logic_all(self._casadi.vertcat(has_low, has_high, low == high))
        return self._either(is_fixed, low, value), self._either(is_fixed, 0, error)

    def _either(self, condition: Any, value: Any, otherwise: Any) -> Any:
        """Choose now if the condition is a constant, so that the other branch costs nothing."""
        if condition.is_constant():
            return otherwise if condition.is_zero() else value
        return self._casadi.if_else(condition, value, otherwise)

    def _shift(self, value: Any) -> Any:
        """Return a value that cancels later, which a solver need not spend time differentiating."""
        return value

    def _gaps(self, place: Any, points: Any) -> list[Any]:
        return [place[axis] - column for axis, column in enumerate(self._casadi.horzsplit(points))]

    def _euclidean(self, place: Any, points: Any) -> Any:
        return functools.reduce(self._casadi.hypot, self._gaps(place, points), self._radius)

    def _soft_maximum(self, terms: list[Any], softness: Any) -> Any:
        peak = self._shift(functools.reduce(self._casadi.fmax, terms))
        total = sum(self._casadi.exp((term - peak) / softness) for term in terms)
        return peak + softness * self._casadi.log(total)


def band_function(name: str, arguments: dict[str, Any], bands: list[tuple[Any, Any, Any]]) -> Any:
    """Return the CasADi function of some symbols, given each output's band."""
    casadi = optional("casadi")
    fields = [casadi.vertcat(*field) for field in zip(*bands, strict=True)]
    results = ["prediction", "floor", "ceiling"]
    # Without a margin, the midpoint's envelopes are the bounds', and "cse" computes them once.
    symbols = list(arguments.values())
    return casadi.Function(name, symbols, fields, list(arguments), results, {"cse": True})
