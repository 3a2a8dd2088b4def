"""Searches over pairs of samples, and the check that the data allow a model's constants."""

import math
from collections.abc import Iterator

from nsmfast._base.arrays import EPSILON
from nsmfast._base.progress import OnProgress, Progress, stage_of
from nsmfast._engine import Pairs
from nsmfast._model.samples import Samples, Segment
from nsmfast._model.settings import Settings

PAIR_ROUNDING = 4 * EPSILON  # relative; what an accepted pair may exceed the constants by


class FalsifiedError(ValueError):
    """Raised when two samples differ by more than the Lipschitz constant and the noise allow.

    No function with those constants could have given the data. Raise one of the constants, or
    look for a faulty measurement in the two rows.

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

    Examples
    --------
    >>> import nsmfast
    >>> try:
    ...     nsmfast.NSM([0, 1, 2], [0, 1, 4], lipschitz=2)
    ... except nsmfast.FalsifiedError as error:
    ...     print(error.rows, error.lipschitz, error.noise)
    (1, 2) 3.0 0.5
    """

    def __init__(
        self,
        rows: tuple[int, int],
        lipschitz: float,
        noise: float,
        output: int | None,
        advice: str = "",
    ) -> None:
        super().__init__(rows, lipschitz, noise, output, advice)
        self._advice = advice
        self.rows, self.lipschitz, self.noise, self.output = rows, lipschitz, noise, output

    def __str__(self) -> str:
        where = "" if self.output is None else f" of output {self.output}"
        if self.lipschitz == math.inf:
            cure = "their inputs are the same, so no lipschitz will do (not even inf); they need"
        else:
            cure = f"the data need lipschitz >= {self.lipschitz!r} or"
        return (
            f"rows {self.rows[0]} and {self.rows[1]} falsify the constants{where}: "
            f"{cure} noise >= {self.noise!r}{self._advice}"
        )


class PairSearch:
    """For one output, looks at all pairs, or at those with a sample in the segment `new`."""

    def __init__(
        self,
        samples: Samples,
        output: int,
        on_progress: OnProgress | None = None,
        new: Segment | None = None,
    ) -> None:
        self._samples, self._output = samples, output
        self._rounding = PAIR_ROUNDING * float(samples.magnitudes[output])
        self._pairs = Pairs(samples.index, output, new.trees if new else None, on_progress)

    def steepest(self, noise: float, above: float = 0) -> tuple[float, tuple[int, int] | None]:
        """Return the largest slope beyond the noise, and its rows if it is above the given one."""
        return self._pairs.steepest(noise, self._rounding, above)

    def noise(self, lipschitz: float) -> float:
        """Return the least noise that goes with a constant."""
        excess = self._pairs.largest_excess(lipschitz, self._rounding)
        return excess / 2 if excess > self._rounding else 0.0

    def allow(self, lipschitz: float, noise: float) -> bool:
        """Return whether no pair contradicts the constants by more than rounding."""
        # The slack covers a pair that the search for the steepest took for a tie.
        lipschitz *= 1 + PAIR_ROUNDING + 2 * self._pairs.slack
        allowed = 2 * noise + self._rounding
        return self._pairs.largest_excess(lipschitz, allowed) == allowed

    def error(self, lipschitz: float, noise: float, advice: str = "") -> FalsifiedError:
        """Describe how the data contradict the constants."""
        slope, rows = self.steepest(noise)
        assert rows is not None, "only for data that are not allowed"
        output = self._output if self._samples.output_shape else None
        return FalsifiedError(rows, slope, self.noise(lipschitz), output, advice)


def pair_searches(
    samples: Samples, on_progress: OnProgress, new: Segment | None = None
) -> Iterator[PairSearch]:
    """Yield each output's search, as a stage of one job."""
    outputs = samples.geometry.outputs
    for output in range(outputs):
        yield PairSearch(samples, output, stage_of(on_progress, output, 1, outputs), new)


def require_unfalsified(
    samples: Samples, settings: Settings, progress: bool | None, new: Segment | None = None
) -> None:
    """Raise FalsifiedError if some pair of samples contradicts the constants."""
    advice = "" if new is None else "; adapt=True raises the constants as far as needed"
    with Progress("checking", progress) as on_progress:
        searches = pair_searches(samples, on_progress, new)
        for search, rule in zip(searches, settings.rules, strict=True):
            if not search.allow(rule.lipschitz, rule.noise):
                raise search.error(rule.lipschitz, rule.noise, advice)
