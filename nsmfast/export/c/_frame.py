"""The coordinates in which the exported model measures distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast.export._description import Description

SMALLEST_SCALE = 2.0**-930  # its reciprocal, times any likely weight, is still finite


@dataclass(frozen=True)
class Frame:
    """``matrices @ (x - origin)``, scaled to about ±1.

    Squares then stay in range, whatever the units. The scale is a power of two, so it is exact.
    """

    matrices: Floats  # (metrics, width, d)
    points: Floats  # (metrics, N, width)
    slopes: Floats  # (k,): the prediction's Lipschitz constants, in this frame
    bound_slopes: Floats  # (k,): the bounds'
    centred: bool  # whether distances are taken about the origin

    @classmethod
    def of(cls, model: Description, always_centred: bool) -> Self:
        """Return the frame of a model. Python centres only what it weights, and ties show that."""
        points = model.points
        if always_centred and not model.weighted:
            points = points - model.origin
        _, powers = np.frexp(np.abs(points).max(axis=(1, 2), keepdims=True))
        scales = np.maximum(np.ldexp(1.0, powers), SMALLEST_SCALE)
        stretch = scales.ravel() ** model.exponent  # one for all the outputs, or one for each
        with np.errstate(over="ignore"):
            return cls(
                matrices=model.matrices / scales,
                points=points / scales,
                slopes=stretch * model.rules.lipschitz,
                bound_slopes=stretch * model.rules.bound_lipschitz,
                centred=always_centred or model.weighted,
            )
