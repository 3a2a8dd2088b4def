"""The cone and its rounding, for every proof that is worked in numpy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats

LABEL_ROUNDINGS = 16  # a bound takes a few additions, and a proof compares two bounds
DISTANCE_ERROR = 1e-12  # relative; covers weighting before or after a difference is taken


def rise_over(lipschitz: Any, distances: Floats) -> Floats:
    """Return L·distance, with inf·0 = 0."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.where(distances == 0, 0, lipschitz * distances)


@dataclass(frozen=True)
class Rounding:
    """How far a computed cone can be from the exact one.

    `magnitude` is the largest absolute label plus the largest baseline: of one output, or of each.
    """

    magnitude: Any
    relative: float = DISTANCE_ERROR

    @property
    def absolute(self) -> Any:
        """The part that does not grow with the distance."""
        return LABEL_ROUNDINGS * EPSILON * self.magnitude

    def above(self, height: Any) -> Any:
        """Return a cone's height, raised past all rounding. Symbols will do."""
        return height * (1 + self.relative) + self.absolute
