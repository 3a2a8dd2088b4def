"""The floating-point types of C, and the ranges that keep the runtime from overflowing them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats

# Of float32.
U = 1.01 * 2.0**-24  # with room for terms of second order, and for float64's own rounding
UNDERFLOW = 2.0**-126  # all that a number can lose to it, even when flushed to zero


@dataclass(frozen=True)
class Real:
    """A floating-point type of C."""

    name: str
    dtype: type[np.floating[Any]]
    suffix: str  # of its literals, and of its functions in <math.h>
    furthest: float  # a coordinate whose square is still far from overflowing
    largest: float  # the most that an input, a baseline or a limit may be
    beyond: float  # stands for infinity; a sum of several is still finite

    @property
    def widened(self) -> bool:
        """Whether the bounds must allow for rounding that Python does not have."""
        return self.dtype is np.float32

    @property
    def bytes(self) -> int:
        """The size of one number."""
        return np.dtype(self.dtype).itemsize

    def nearest(self, values: ArrayLike) -> Floats:
        """Round to this type."""
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(values, np.float64).astype(self.dtype).astype(np.float64)

    def up(self, values: ArrayLike) -> Floats:
        """Round upwards to this type."""
        nearest = self.nearest(values)
        with np.errstate(over="ignore", under="ignore"):
            above = np.nextafter(nearest.astype(self.dtype), self.dtype(np.inf))
        return np.where(nearest < np.asarray(values), above, nearest)

    def down(self, values: ArrayLike) -> Floats:
        """Round downwards to this type."""
        return -self.up(np.negative(values))

    def finite(self, values: Floats) -> Floats:
        """Put `beyond` in the place of whatever is further out."""
        return np.clip(values, -self.beyond, self.beyond)


REALS = {
    "float64": Real("double", np.float64, "", furthest=1e150, largest=1e300, beyond=2.0**1020),
    "float32": Real("float", np.float32, "f", furthest=1e17, largest=1e36, beyond=2.0**124),
}
