"""Constants from data, and the check that the data allow a model's constants."""

from typing import Any

import numpy as np

from nsmfast import _core
from nsmfast._dispatch import threads_for
from nsmfast._progress import Report, part_of
from nsmfast._validation import Floats

ROUNDING = 4 * float(np.finfo(np.float64).eps)


class FalsifiedError(ValueError):
    """Two samples differ by more than the Lipschitz constant and the noise allow.

    Attributes
    ----------
    rows : tuple of int
        The steepest pair of rows.
    lipschitz : float
        The smallest constant that would do with the given noise; inf if there is none.
    noise : float
        The smallest noise that would do with the given constant.
    output : int or None
        The column of ``y``, if it has columns.
    """

    def __init__(
        self, rows: tuple[int, int], lipschitz: float, noise: float, output: int | None
    ) -> None:
        super().__init__(rows, lipschitz, noise, output)
        self.rows, self.lipschitz, self.noise, self.output = rows, lipschitz, noise, output

    def __str__(self) -> str:
        where = "" if self.output is None else f" of output {self.output}"
        if self.lipschitz == np.inf:
            cure = "their inputs are the same, so no lipschitz will do (not even inf); they need"
        else:
            cure = f"the data need lipschitz >= {self.lipschitz!r} or"
        return (
            f"rows {self.rows[0]} and {self.rows[1]} falsify the constants{where}: "
            f"{cure} noise >= {self.noise!r}"
        )


def require_unfalsified(
    index: Any, scales: Floats, lipschitz: Floats, noise: Floats, single: bool, report: Report
) -> None:
    """Raise FalsifiedError if some pair of samples contradicts the constants."""
    (part,) = index.parts
    threads = threads_for(None, part.size**2)
    for output, scale in enumerate(scales):
        pairs = _core.Pairs(index, part, output, "auto")
        excess, row, _ = pairs.largest_excess(
            2 * noise[output] + ROUNDING * scale,
            lipschitz[output] * (1 + ROUNDING),
            threads,
            part_of(report, output, 1, len(scales)),
        )
        if row >= 0:
            excess = pairs.largest_excess(0, lipschitz[output], threads, None)[0]
            slope, *rows = pairs.steepest(0, noise[output], ROUNDING * scale, threads, None)
            raise FalsifiedError(
                (min(rows), max(rows)), slope, excess / 2, None if single else output
            )
