"""Searches over pairs of samples, and the check that the data allow a model's constants."""

import math

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._base.progress import OnProgress, Progress, part_of
from nsmfast._engine import _core
from nsmfast._engine.machine import threads_for
from nsmfast._model.samples import Run, Samples
from nsmfast._model.settings import Settings

ROUNDING = 4 * EPSILON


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


class PairSearch:
    """For one output, looks at all pairs, or at those with a sample in the run `new`."""

    def __init__(
        self, samples: Samples, output: int, report: OnProgress | None, new: Run | None = None
    ) -> None:
        metric = samples.geometry.metric_of(output)
        self._samples, self._output, self._report = samples, output, report
        self._rounding = ROUNDING * float(samples.magnitudes[:, output].sum())
        self._searches = [
            _core.Pairs(samples.indexes[metric], run.trees[metric], output - metric)
            for run in (samples.runs if new is None else (new,))
        ]

    def steepest(self, noise: float, above: float = 0) -> tuple[float, tuple[int, int] | None]:
        """Return the largest slope beyond the noise, and its rows if it is above the given one."""
        rows = None
        for search in self._searches:
            threads = threads_for(None, search.time)
            above, a, b = search.steepest(above, noise, self._rounding, threads, self._report)
            rows = rows if a < 0 else (min(a, b), max(a, b))
        return above, rows

    def _excess(self, lipschitz: float, above: float) -> float:
        for search in self._searches:
            threads = threads_for(None, search.time)
            above = search.largest_excess(above, lipschitz, threads, self._report)[0]
        return above

    def noise(self, lipschitz: float) -> float:
        """Return the least noise that goes with a constant."""
        excess = self._excess(lipschitz, self._rounding)
        return excess / 2 if excess > self._rounding else 0.0

    def allow(self, lipschitz: float, noise: float) -> bool:
        """Return whether no pair contradicts the constants by more than rounding."""
        # The slack covers a pair that the search for the steepest took for a tie.
        lipschitz *= 1 + ROUNDING + 2 * self._searches[0].slack
        allowed = 2 * noise + self._rounding
        return self._excess(lipschitz, allowed) == allowed

    def error(self, lipschitz: float, noise: float) -> FalsifiedError:
        """Describe how the data contradict the constants."""
        slope, rows = self.steepest(noise)
        assert rows is not None, "only for data that are not allowed"
        output = self._output if self._samples.output_shape else None
        return FalsifiedError(rows, slope, self.noise(lipschitz), output)


def require_unfalsified(
    samples: Samples, settings: Settings, progress: bool | None, new: Run | None = None
) -> None:
    """Raise FalsifiedError if some pair of samples contradicts the constants."""
    with Progress("checking", progress) as report:
        for output, constants in enumerate(settings.table[:, :2].tolist()):
            part = part_of(report, output, 1, len(settings.table))
            search = PairSearch(samples, output, part, new)
            if not search.allow(*constants):
                raise search.error(*constants)


def adapted_lipschitz(
    samples: Samples, new: Run, settings: Settings, progress: bool | None
) -> Floats:
    """Return the constants, raised as far as the new samples need."""
    adapted = settings.lipschitz.copy()
    with Progress("adapting", progress) as report:
        for output, (lipschitz, noise) in enumerate(settings.table[:, :2].tolist()):
            search = PairSearch(samples, output, part_of(report, output, 1, len(adapted)), new)
            if not search.allow(lipschitz, noise):
                adapted[output] = search.steepest(noise, lipschitz)[0]
                if adapted[output] == math.inf:
                    raise search.error(lipschitz, noise)
    return adapted
