"""What a query returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Result:
    """What `NSM.evaluate` returns. Every field has the shape of the prediction.

    Attributes
    ----------
    prediction : ndarray or scalar
        The midpoint of the bounds, unless there is a margin, a shrink or limits.
    floor, ceiling : ndarray or scalar
        The bounds on the function.
    floor_index, ceiling_index : ndarray or scalar
        The rows of ``X`` whose cones set those bounds.
    nearest_index : ndarray or scalar
        The row of the nearest sample; the lowest one on a tie.
    nearest_distance : ndarray or scalar
        Its distance, with the model's weights, norm and exponent.
    plateau : ndarray or scalar of bool
        True where one sample sets both cones of the prediction, so that the model just repeats
        that sample's ``y``. False where the prediction passes from one sample's to another's.

    Examples
    --------
    >>> import nsmfast
    >>> result = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2).evaluate(0.375)
    >>> print(result.floor, result.prediction, result.ceiling)
    -0.25 0.25 0.75

    The sample in row 1 sets the floor here, and the one in row 0 the ceiling:

    >>> print(result.floor_index, result.ceiling_index, result.plateau)
    1 0 False
    """

    prediction: NDArray[np.float64] | Any
    floor: NDArray[np.float64] | Any
    ceiling: NDArray[np.float64] | Any
    floor_index: NDArray[np.int64] | Any
    ceiling_index: NDArray[np.int64] | Any
    nearest_index: NDArray[np.int64] | Any
    nearest_distance: NDArray[np.float64] | Any
    plateau: NDArray[np.bool_] | Any
