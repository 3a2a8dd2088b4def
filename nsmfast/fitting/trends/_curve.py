"""One output's trend, as a learner returns it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Affine, Trend

UNLIMITED = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Curve:
    """``clip(gain @ x + offset + the groups of terms, *limits)``.

    `refitted(X, y)`, if it has that, returns the curve that the same terms make of other rows.
    """

    gain: Floats
    offset: float
    groups: tuple[Any, ...] = ()
    limits: tuple[float, float] = UNLIMITED
    refitted: Any = None

    def __call__(self, X: Floats) -> Floats:
        """Return the values."""
        terms = sum(group.values(X) for group in self.groups)
        return np.clip(X @ self.gain + self.offset + terms, *self.limits)


def blended(curves: Sequence[Curve], weights: Sequence[float]) -> Curve:
    """Return a weighted mean of curves before their clips, within the limits of them all."""
    pairs = list(zip(weights, curves, strict=True))
    return Curve(
        np.sum([weight * curve.gain for weight, curve in pairs], axis=0),
        sum(weight * curve.offset for weight, curve in pairs),
        tuple(
            replace(group, coefficients=weight * group.coefficients)
            for weight, curve in pairs
            for group in curve.groups
        ),
        (max(curve.limits[0] for curve in curves), min(curve.limits[1] for curve in curves)),
    )


def baseline_of(curves: Sequence[Curve], output_shape: tuple[int, ...]) -> Affine | Trend:
    """Return the baseline that has a curve for each output."""

    def each(values: Any) -> Any:
        return np.array(values) if output_shape else values[0]

    limits = None
    if any(curve.limits != UNLIMITED for curve in curves):
        limits = [each(ends) for ends in zip(*(curve.limits for curve in curves), strict=True)]
    affine = Affine(each([c.gain for c in curves]), each([c.offset for c in curves]), limits)
    if not any(curve.groups for curve in curves):
        return affine
    return Trend(affine, tuple(curve.groups for curve in curves))
