"""Carries a set of states through a model, step by step, for a tube."""

from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._base.progress import OnProgress
from nsmfast._model import Parts
from nsmfast.analysis._enclosure import Encloser, Enclosure
from nsmfast.analysis._zonotope import Zonotope

BLOWN_UP = 100  # times the labels' span, or the first step's width: wider than this says nothing
RESTART = 0.5  # a box this much narrower than the zonotope, as at a limit, takes its place


class Run(NamedTuple):
    """A series between two ends. Its columns are the outputs, and then the inputs."""

    low: Floats
    high: Floats
    known: int  # the steps that already have their outputs
    taps: Rows  # the lag and the column of each of the model's inputs
    noise: Floats  # that each new step gains


class Propagation:
    """Carries a zonotope of the latest outputs, newest first, through a run.

    The run's own ends are a second enclosure, which the limits can make the tighter one.
    """

    def __init__(self, parts: Parts, run: Run, threads: int | None) -> None:
        self._parts, self._run, self._encloser = parts, run, Encloser(parts, threads)
        self._outputs = outputs = parts.geometry.outputs
        lags, columns = run.taps.T
        self._is_fed_back = columns < outputs
        self._places = ((lags - 1) * outputs + columns)[self._is_fed_back]  # in the zonotope
        steps = slice(run.known - lags[self._is_fed_back].max(initial=1), run.known)
        if steps.start < 0:  # no lag at all, and no first step
            self._states = Zonotope.of_box(np.zeros(outputs), np.zeros(outputs))
        else:
            self._states = Zonotope.of_box(
                *(end[steps, :outputs][::-1].ravel() for end in (run.low, run.high))
            )
        self._limits = self._with_noise(*parts.settings.limits.T)

    def fill(self, on_progress: OnProgress | None) -> int | None:
        """Write the outputs of every step, and return the one from which they say nothing."""
        run, samples = self._run, self._parts.samples
        low, high = run.low[:, : self._outputs], run.high[:, : self._outputs]
        low[run.known :], high[run.known :] = self._limits
        spans = np.ptp(samples.labels, axis=0)
        widest = np.where(spans > 0, BLOWN_UP * spans, np.inf)  # equal labels give no scale
        last_telling = run.known - 1
        for step in range(run.known, len(low)):
            floor, ceiling = self._advance(step)
            if step == run.known:
                widest = np.maximum(widest, BLOWN_UP * (ceiling - floor))
            in_range = np.maximum(-floor, ceiling) <= self._parts.geometry.largest
            if not (in_range & (np.abs(ceiling - floor) <= widest)).all():
                break
            if (floor > low[step]).any() or (ceiling < high[step]).any():
                last_telling = step
            low[step], high[step] = floor, ceiling
            if on_progress:
                on_progress(step / len(low))
        return last_telling + 1 if last_telling + 1 < len(low) else None

    def _advance(self, step: int) -> tuple[Floats, Floats]:
        """Move the zonotope on, and return the ends of this step's outputs."""
        lags, columns = self._run.taps.T
        low, high = self._run.low[step - lags, columns], self._run.high[step - lags, columns]
        pivot = low.copy()
        pivot[self._is_fed_back] = self._states.centre[self._places]
        enclosure = self._encloser.over(low, high, pivot)
        floor, ceiling = self._with_noise(*_in_order(enclosure.floor, enclosure.ceiling))
        below, above = self._with_noise(*_in_order(enclosure.below, enclosure.above))
        image = self._image(enclosure._replace(below=below, above=above), floor, ceiling)
        self._states = self._states.stacked(image).reduced()
        least, greatest = image.box()
        return np.clip(least, floor, ceiling), np.clip(greatest, floor, ceiling)

    def _image(self, enclosure: Enclosure, floor: Floats, ceiling: Floats) -> Zonotope:
        """Return the next outputs, with the generators that they share with the last."""
        slopes = np.zeros((self._outputs, len(self._states.centre)))
        slopes[:, self._places] = enclosure.slopes[:, self._is_fed_back]
        image = self._states.mapped(slopes, enclosure.below, enclosure.above)
        is_kept = RESTART * image.radii <= (ceiling - floor) / 2
        if is_kept.all():
            return image
        return self._states.mapped(
            np.where(is_kept[:, np.newaxis], slopes, 0),
            np.where(is_kept, enclosure.below, floor),
            np.where(is_kept, enclosure.above, ceiling),
        )

    def _with_noise(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return low - self._run.noise, high + self._run.noise


def _in_order(floor: Floats, ceiling: Floats) -> tuple[Floats, Floats]:
    """Falsified data can put a floor above its ceiling. Then hold what lies between."""
    return np.minimum(floor, ceiling), np.maximum(floor, ceiling)
