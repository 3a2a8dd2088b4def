"""Bounds on every trajectory that a model's constants allow."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Rows, check_range
from nsmfast._base.names import Names
from nsmfast._base.progress import OnProgress, Progress
from nsmfast._base.tables import read_table, transposing_hint
from nsmfast._model import Parts, parts_of, plain_model
from nsmfast.analysis._enclosure import Encloser, Enclosure
from nsmfast.analysis._zonotope import Zonotope
from nsmfast.dynamics import NARX, lags_of, read_start

BLOWN_UP = 100  # times the labels' span, or the first step's width: wider than this says nothing
RESTART = 0.5  # a box this much narrower than the zonotope, as at a limit, takes its place


@dataclass(frozen=True, eq=False, repr=False)
class Tube:
    """Bounds on every trajectory that a model's constants allow.

    Attributes
    ----------
    low, high : ndarray
        A row for each step, beginning with the start. They never hold NaN.
    blown_up_at : int or None
        The row from which they say nothing, and are infinite or the limits; None if there is none.
    names : tuple or None
        Of the columns.
    """

    low: Floats
    high: Floats
    blown_up_at: int | None
    names: Names | None

    def __repr__(self) -> str:
        if self.blown_up_at is not None:
            return f"<Tube: {len(self.low)} rows, blown up from step {self.blown_up_at}>"
        halves = ", ".join(f"{half:.3g}" for half in np.ravel(self.high[-1] - self.low[-1]) / 2)
        return f"<Tube: {len(self.low)} rows, half-width {halves} at the last>"


class _Run(NamedTuple):
    """A series between two ends. Its columns are the outputs, and then the inputs."""

    low: Floats
    high: Floats
    known: int  # the steps that already have their outputs
    taps: Rows  # the lag and the column of each of the model's inputs
    noise: Floats  # that each new step gains


def tube(
    model: Any,
    start: Any,
    inputs: Any,
    *,
    threads: int | None = None,
    progress: bool | None = None,
) -> Tube:
    """Enclose every trajectory that the model's constants allow, rounding included.

    It holds the plant's if the constants are true bounds. If they were estimated, so is the tube,
    and it often blows up in a few steps; `NARX.forecast` is then the better tool.

    Parameters
    ----------
    model : NSM or NARX
        An NSM goes from (state, input) to the next state: its first k inputs are its k outputs.
    start : array_like
        For an NSM, a state, (k,), or a ``(low, high)`` pair of them. For a NARX, the first
        measurements, as ``y_initial`` of `NARX.simulate`.
    inputs : array_like or DataFrame, (T, m) or (T,)
        With no input, the number of steps T.
    threads, progress
        As for `NSM.evaluate`.

    Returns
    -------
    Tube
        For an NSM it is (T + 1, k), and holds the states. For a NARX it is aligned as
        `NARX.simulate`, and holds the measurements. It counts as blown up once it is 100 times as
        wide as both its first step and the span of the labels, or stays at the limits.
    """
    parts = parts_of(plain_model(model))
    outputs = parts.geometry.outputs
    if isinstance(model, NARX):
        run, shape = _run_of_narx(model, start, inputs), parts.samples.output_shape
    else:
        run, shape = _run_of_states(parts, start, inputs), (outputs,)
    for name, columns in (("start", slice(outputs)), ("inputs", slice(outputs, None))):
        steps = slice(run.known if name == "start" else None)
        for end in (run.low, run.high):
            check_range(name, end[steps, columns], largest=parts.geometry.largest)
    with Progress("enclosing", progress) as on_progress, np.errstate(all="ignore"):
        blown_up_at = _Propagation(parts, run, threads).fill(on_progress)
    low, high = (end[:, :outputs].reshape(-1, *shape).copy() for end in (run.low, run.high))
    return Tube(low, high, blown_up_at, parts.samples.output_names)


def _run_of_narx(narx: NARX, y_initial: Any, u: Any) -> _Run:
    lags = lags_of(narx)
    if lags.is_driven and (u is None or np.isscalar(u)):
        raise ValueError("this model has inputs, so they must be given at each step")
    series, known = read_start(u, y_initial, lags.inputs, lags.outputs, lags.depth)
    return _Run(series, series.copy(), known, lags.taps, parts_of(narx.model).settings.bound_noise)


def _run_of_states(parts: Parts, start: Any, inputs: Any) -> _Run:
    width, states, names = parts.geometry.inputs, parts.geometry.outputs, parts.samples.input_names
    if states > width:
        raise ValueError(
            f"a tube needs a model from (state, input) to the next state, but this one has "
            f"{states} outputs and only {width} inputs"
        )
    corners = _read_corners(start, states, names and names[:states])
    driving = _read_inputs(inputs, width - states, (names and names[states:]) or None)
    low, high = np.zeros((2, len(driving) + 1, width))
    low[0, :states], high[0, :states] = corners
    low[:-1, states:] = high[:-1, states:] = driving
    taps = np.column_stack([np.ones(width, np.int64), np.arange(width)])
    return _Run(low, high, 1, taps, np.zeros(states))


def _read_corners(start: Any, states: int, names: Names | None) -> Floats:
    """Return the lowest and the highest start, (2, k)."""
    is_pair = isinstance(start, tuple | list) and len(start) == 2
    given = start if is_pair and not np.isscalar(start[0]) else [start]
    tables = [read_table("start", each, names).finite("start") for each in given]
    corners = np.concatenate([table.ravel() for table in tables])
    shapes = {table.shape for table in tables}
    is_shaped = len(shapes) == 1 and (states == 1 or tables[0].shape[-1:] == (states,))
    if not is_shaped or corners.size not in (states, 2 * states):
        raise ValueError(
            f"start must be a state of {states} numbers, or a (low, high) pair of such states, "
            f"but has shape {' and '.join(str(table.shape) for table in tables)}"
        )
    corners = np.broadcast_to(corners.reshape(-1, states), (2, states))
    if (corners[0] > corners[1]).any():
        raise ValueError(
            f"start has its low {corners[0]} above its high {corners[1]}; pass the lowest state, "
            "and then the highest"
        )
    return corners


def _read_inputs(inputs: Any, count: int, names: Names | None) -> Floats:
    """Return the inputs, (T, m)."""
    if count == 0 and (inputs is None or np.isscalar(inputs)):
        return np.empty((as_count("inputs, the steps,", inputs, 0), 0))
    values = read_table("inputs", inputs, names).finite("inputs")
    steps = values[:, np.newaxis] if values.ndim == 1 else values
    if steps.shape[1:] != (count,):
        hint = transposing_hint(values.shape, (count,)) if count else "; pass the number of steps"
        raise ValueError(f"inputs must have shape (T, {count}), not {values.shape}{hint}")
    return steps


class _Propagation:
    """Carries a zonotope of the latest outputs, newest first, through a run.

    The run's own ends are a second enclosure, which the limits can make the tighter one.
    """

    def __init__(self, parts: Parts, run: _Run, threads: int | None) -> None:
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
        spans = np.ptp(samples.y.reshape(samples.size, -1), axis=0)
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
