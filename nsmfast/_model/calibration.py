"""What held-out errors say of a new measurement: plain data, which `fit` makes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from nsmfast._base.arguments import as_number
from nsmfast._base.arrays import Floats
from nsmfast._model.samples import Samples

RANK_ROUNDING = 1e-12  # so that 0.95 of 20 is 19, whichever way the product rounds


@dataclass(frozen=True, eq=False)
class Calibration:
    """The error to expect at any point, and how many times that the held-out errors were.

    Each array has a row for each output.

    Attributes
    ----------
    weights : (k, d, d)
        The Euclidean metric in which a point's nearest sample is found.
    spreads : (k, N)
        The error to expect at each sample.
    slope, reach, far_slope : (k,)
        How that grows with the distance; see `expected_error`.
    scores : (k, n)
        Held-out errors in units of the expected ones, from the least.
    ends : (k, 2)
        What no measurement passes: a limit, or an infinity.
    run_widths : (k, steps, coverages)
        For a dynamic model's forecast; see dynamics/_forecast.py. Empty for any other.
    """

    weights: Floats
    spreads: Floats
    slope: Floats
    reach: Floats
    far_slope: Floats
    scores: Floats
    ends: Floats
    run_widths: Floats = field(default_factory=lambda: np.empty(0))

    def rank(self, coverage: float) -> int:
        """Return which of the scores a new one stays within, with that probability."""
        if type(coverage) is not float:
            coverage = as_number("coverage", coverage, -math.inf)
        if not 0 < coverage <= 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.95, not {coverage}")
        rows = self.scores.shape[1]
        rank = math.ceil((rows + 1) * coverage * (1 - RANK_ROUNDING))
        if rank > rows:
            digits = len(str(rows)) + 1
            highest = math.floor(10**digits * rows / (rows + 1)) / 10**digits
            raise ValueError(
                f"{rows:,} held-out rows cannot support a coverage of {coverage}; "
                f"the highest that they can is {highest}"
            )
        return rank - 1

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], samples: Samples) -> Self:
        """Take the arrays from a file, and refuse those that cannot go with the samples."""
        k, d = samples.geometry.outputs, samples.geometry.inputs
        runs = arrays["run_widths"]
        shapes = {
            "weights": (k, d, d),
            "spreads": (k, samples.size),
            "scores": (k, max(arrays["scores"].shape[-1], 1)),
            "ends": (k, 2),
            "run_widths": (k, *runs.shape[1:]) if runs.ndim == 3 else (0,),
        }
        for name, array in arrays.items():
            least = -math.inf if name in ("weights", "ends") else 0
            if array.shape != shapes.get(name, (k,)) or not (array >= least).all():
                raise ValueError(f"the calibration's {name} cannot be those of this model")
        return cls(**arrays)


CALIBRATION_ARRAYS = tuple(each.name for each in fields(Calibration))


def expected_error(
    spread: Any,
    distance: Any,
    slope: Any,
    reach: Any,
    far_slope: Any,
    larger: Callable[[Any, Any], Any] = np.maximum,
) -> Any:
    """Return the error to expect at a distance from a sample with that spread.

    Held-out rows show the slope up to their reach. Past it, the far slope adds caution.
    """
    return spread + slope * distance + far_slope * larger(distance - reach, 0.0)
