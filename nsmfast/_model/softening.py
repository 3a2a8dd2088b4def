"""The smoothed formulas, written once for numpy's numbers and for CasADi's symbols.

Three replacements make a model smooth. Each errs to one side, by at most a multiple of `unit`:

- the distance D by one that is larger by at most unit / (margin·L);
- the minimum over N samples by −unit·log(mean exp(−a / unit)), larger by at most unit·ln N;
- the maximum of two numbers in a clip by unit·log(sum exp(a / unit)), larger by at most unit·ln 2.

The first two only widen the bounds. After a clip, the bounds are widened by its error.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._model.baseline import centred_dot
from nsmfast._model.output import Output

FINEST, COARSEST = 1e-200, 1e100  # keeps derivatives, and the step that finds them, in range
LN2 = math.log(2)


@dataclass(frozen=True)
class Algebra:
    """What the formulas need beyond arithmetic. A vector has an entry for each sample.

    `larger` and `least` only supply shifts and scales that cancel, so their kinks do not show.
    """

    vector: Callable[[Any], Any]
    exp: Callable[[Any], Any]
    log: Callable[[Any], Any]
    hypot: Callable[[Sequence[Any]], Any]
    larger: Callable[[Any, Any], Any]
    least: Callable[[Any], Any]
    total: Callable[[Any], Any]
    where: Callable[[Any, Any, Any], Any]


def _scaled_norm(terms: Sequence[Any], scale: Any, p: float) -> Any:
    return scale * sum((term / scale) ** p for term in terms) ** (1 / p)


def _numpy_hypot(terms: Sequence[Any]) -> Any:
    return _scaled_norm(terms, functools.reduce(np.maximum, (abs(np.real(t)) for t in terms)), 2)


# For queries down the rows and samples along the columns. Complex numbers carry derivatives.
NUMPY = Algebra(
    vector=np.asarray,
    exp=np.exp,
    log=np.log,
    hypot=_numpy_hypot,
    larger=lambda a, b: np.maximum(np.real(a), np.real(b)),
    least=lambda vector: np.real(vector).min(axis=-1, keepdims=True),
    total=lambda vector: vector.sum(axis=-1, keepdims=True),
    where=np.where,
)


def deviation_in_units(output: Output) -> float:
    """Return how far the replacements can move the prediction or a bound, all together."""
    clips = [output.is_limited, output.baseline.is_clipped].count(True)
    errors = 2 * clips + (1 if output.rule.shrink != 1 else 0)
    return 1 + math.log(output.samples.size) + LN2 * errors


class SoftOutput:
    """One output of a model, smoothed."""

    def __init__(self, output: Output, unit: float, domain: Floats | None) -> None:
        self._domain = [] if domain is None else domain.tolist()
        geometry = self._geometry = output.samples.geometry
        self._rule, self._unit, self._baseline = output.rule, unit, output.baseline
        self._matrix = output.matrix
        # These are the core's own coordinates, so only the rounding of the sums can differ.
        self._rounding = replace(output.rounding, relative=4 * (geometry.width + 8) * EPSILON)
        self._origin = geometry.origin * (geometry.weights is not None)
        self._points, self._residuals = output.points.T.copy(), output.residuals.copy()
        steepest = np.float64(output.rule.bound_lipschitz)
        with np.errstate(divide="ignore", over="ignore"):
            self._radius = float(min((unit / steepest) ** (1 / geometry.exponent), COARSEST))
        if min(self._radius, unit) < FINEST:
            raise ValueError(
                f"a tolerance this small beside lipschitz={self._rule[0]:g} cannot be resolved; "
                "pass a larger tolerance, or use a finite, tighter lipschitz"
            )

    def finest_detail(self) -> float:
        """Return a change of one input over which the formulas bend only moderately."""
        gains = np.abs(self._baseline.gains).max()
        return 1 / max(np.abs(self._matrix).sum() / self._radius, gains / self._unit, 1)

    def band(self, algebra: Algebra, x: Sequence[Any]) -> tuple[Any, Any, Any]:
        """Return the prediction, the floor and the ceiling, given each input."""
        lipschitz, noise, margin, shrink, *limits = self._rule
        distances = self._distances(algebra, x)
        nearest = algebra.least(distances)
        further = distances - nearest  # so that a loose L cannot swamp the labels
        floor, ceiling = self._envelopes(algebra, lipschitz * further)
        prediction = (floor + ceiling) / 2
        if margin != 1:
            floor, ceiling = self._envelopes(algebra, margin * lipschitz * further)
        reach = self._rounding.above(margin * (lipschitz * nearest + noise))
        floor, ceiling = floor - reach, ceiling + reach
        if shrink != 1:
            raised = _soft_maximum(algebra, [shrink * prediction, floor], self._unit)
            prediction = -_soft_maximum(algebra, [-raised, -ceiling], self._unit)
            floor = floor - self._unit * LN2
        low, high = self._baseline.low, self._baseline.high
        baseline, error = self._clipped(algebra, self._baseline.expression(x), low, high)
        prediction = prediction + baseline
        floor, ceiling = floor + baseline - error, ceiling + baseline + error
        (prediction, _), (floor, _), (ceiling, error) = (
            self._clipped(algebra, value, *limits) for value in (prediction, floor, ceiling)
        )
        floor, ceiling = floor - error, ceiling + error
        for value, (first, last) in zip(x, self._domain, strict=False):  # outside, only limits hold
            for outside in (value < first, value > last):
                floor = algebra.where(outside, self._rule.low, floor)
                ceiling = algebra.where(outside, self._rule.high, ceiling)
        return prediction, floor, ceiling

    def _distances(self, algebra: Algebra, x: Sequence[Any]) -> Any:
        """Return distances whose norms are too long by at most the radius."""
        p, width = self._geometry.p, len(self._points)
        gaps = [
            centred_dot(row, x, self._origin) - algebra.vector(coordinate)
            for row, coordinate in zip(self._matrix, self._points, strict=True)
        ]
        if p == 2 or width == 1:
            norms = algebra.hypot([self._radius, *gaps])
        elif p == math.inf:
            softness = self._radius / math.log(2 * width)
            norms = _soft_maximum(algebra, [*gaps, *(-gap for gap in gaps)], softness)
        else:
            sizes = [algebra.hypot([self._radius / width ** (1 / p), gap]) for gap in gaps]
            norms = _scaled_norm(sizes, functools.reduce(algebra.larger, sizes), p)
        return norms**self._geometry.exponent

    def _envelopes(self, algebra: Algebra, rises: Any) -> tuple[Any, Any]:
        def soft_minimum(keys: Any) -> Any:
            least = algebra.least(keys)
            total = algebra.total(algebra.exp((least - keys) / self._unit))
            return least - self._unit * algebra.log(total / len(self._residuals))

        residuals = algebra.vector(self._residuals)
        return -soft_minimum(rises - residuals), soft_minimum(rises + residuals)

    def _clipped(self, algebra: Algebra, value: Any, low: float, high: float) -> tuple[Any, float]:
        """Return the value within limits, and how far it can be from the hard clip's."""
        if low == high:
            return 0 * value + low, 0
        softness = min(self._unit, (high - low) / 50)  # so that neither limit feels the other
        if low > -math.inf:
            value = _soft_maximum(algebra, [value, low], softness)
        if high < math.inf:
            value = -_soft_maximum(algebra, [-value, -high], softness)
        return value, softness * LN2 * (low > -math.inf or high < math.inf)


def _soft_maximum(algebra: Algebra, terms: list[Any], softness: float) -> Any:
    peak = functools.reduce(algebra.larger, terms)
    return peak + softness * algebra.log(sum(algebra.exp((t - peak) / softness) for t in terms))
