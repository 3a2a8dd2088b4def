"""Searches over pairs of samples."""

from nsmfast._base.progress import OnProgress
from nsmfast._engine import _core
from nsmfast._engine.index import Index, Trees
from nsmfast._engine.machine import threads_for


class Pairs:
    """For one output, all pairs of samples, or those with a sample in the segment `new`.

    Attributes
    ----------
    slack : float
        Slopes this close, relatively, may be taken for tied.
    """

    def __init__(
        self, index: Index, output: int, new: Trees | None, on_progress: OnProgress | None
    ) -> None:
        metric = index.space.metric_of(output)
        column = output - index.space.served[metric].start
        self._searches = [
            _core.Pairs(index.by_metric[metric], trees.by_metric[metric], column)
            for trees in (index.segments if new is None else [new])
        ]
        self._on_progress, self.slack = on_progress, self._searches[0].slack

    def steepest(
        self, noise: float, rounding: float, above: float
    ) -> tuple[float, tuple[int, int] | None]:
        """Return the largest slope beyond the noise, and its rows if it is above the given one.

        Samples at one place may differ by `rounding` more, before their slope is infinite.
        """
        rows = None
        for search in self._searches:
            threads = threads_for(None, search.time)
            above, a, b = search.steepest(above, noise, rounding, threads, self._on_progress)
            if a >= 0:
                rows = min(a, b), max(a, b)
        return above, rows

    def largest_excess(self, lipschitz: float, above: float) -> float:
        """Return the largest difference of labels less L·distance, or `above` if that is more."""
        for search in self._searches:
            threads = threads_for(None, search.time)
            above, _, _ = search.largest_excess(above, lipschitz, threads, self._on_progress)
        return above
