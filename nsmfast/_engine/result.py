"""What a query returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Result:
    """Everything that one pass finds. Every field has the prediction's shape.

    Attributes
    ----------
    prediction : ndarray or scalar
        The midpoint of the bounds, unless there is a margin, a shrink or limits.
    floor, ceiling : ndarray or scalar
        The bounds on the function.
    floor_index, ceiling_index : ndarray or scalar
        The rows of ``X`` that set the bounds.
    nearest_index : ndarray or scalar
        The row of the nearest sample; the lowest one on a tie.
    nearest_distance : ndarray or scalar
        Its distance in the model's metric, exponent included.
    plateau : ndarray or scalar of bool
        Whether one sample sets both of the prediction's cones (a B cell of the paper), so that
        the model repeats its label. False in a transition (an A cell).
    """

    prediction: NDArray[np.float64] | Any
    floor: NDArray[np.float64] | Any
    ceiling: NDArray[np.float64] | Any
    floor_index: NDArray[np.int64] | Any
    ceiling_index: NDArray[np.int64] | Any
    nearest_index: NDArray[np.int64] | Any
    nearest_distance: NDArray[np.float64] | Any
    plateau: NDArray[np.bool_] | Any
