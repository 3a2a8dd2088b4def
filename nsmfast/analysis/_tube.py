"""Bounds on every trajectory that a model's constants allow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, check_range
from nsmfast._base.names import Names
from nsmfast._base.progress import Progress
from nsmfast._base.tables import read_table, transposing_hint
from nsmfast._model import Parts, parts_of, plain_model
from nsmfast.analysis._propagation import Propagation, Run
from nsmfast.dynamics import NARX, lags_of, read_start


@dataclass(frozen=True, eq=False, repr=False)
class Tube:
    """What `tube` returns: at each step, bounds on every trajectory that the model allows.

    Attributes
    ----------
    low, high : ndarray
        A row for each step, beginning with the start. They never hold NaN.
    blown_up_at : int or None
        The row from which they are too wide to say anything, and are set to infinity or to the
        model's limits. None if that never happens.
    names : tuple or None
        The names of the columns.

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> x = np.linspace(-2, 2, 41)
    >>> model = nsmfast.NSM(x, 0.5 * x, lipschitz=0.6)  # from a state to the next
    >>> tube = nsmfast.analysis.tube(model, start=(0.8, 1.6), inputs=3)  # 3 steps, with no input
    >>> print(tube.low[:, 0].round(1), tube.high[:, 0].round(1), tube.blown_up_at)
    [0.8 0.4 0.2 0.1] [1.6 0.8 0.4 0.2] None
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


def tube(
    model: Any,
    start: Any,
    inputs: Any,
    *,
    threads: int | None = None,
    progress: bool | None = None,
) -> Tube:
    """Return bounds, step by step, on every trajectory that a dynamic model allows.

    Given a start and a sequence of inputs, the plant stays inside this *tube* if ``lipschitz`` and
    ``noise`` are true bounds. Rounding is allowed for. If the constants were estimated, the tube is
    an estimate too, and it often *blows up*: within a few steps it is too wide to say anything.
    `NARX.forecast` is then the better tool.

    Parameters
    ----------
    model : NSM or NARX
        An NSM goes from (state, input) to the next state: its first k inputs are its k outputs.
    start : array_like
        For an NSM, a state, (k,), or a ``(low, high)`` pair of them. For a NARX, the first
        measurements, as ``y_initial`` of `NARX.simulate`.
    inputs : array_like or DataFrame, (T, m) or (T,)
        The input at each step. For a plant with no input, the number of steps T.
    threads, progress
        As for `NSM.evaluate`.

    Returns
    -------
    Tube
        For an NSM it is (T + 1, k), and holds the states. For a NARX it has the rows of
        `NARX.simulate`'s result, and holds the measurements. It counts as blown up once it stays
        at the model's limits, or is 100 times as wide as both its own first step and the range of
        the model's ``y``.

    Examples
    --------
    A plant whose next state is ``0.5 * x + u``, driven from 0 by a step:

    >>> import numpy as np
    >>> import nsmfast
    >>> X = np.random.default_rng(0).uniform(-2, 2, (2000, 2))  # columns: x, u
    >>> model = nsmfast.NSM(X, 0.5 * X[:, 0] + X[:, 1], lipschitz=1.2)
    >>> tube = nsmfast.analysis.tube(model, start=[0], inputs=[1, 1, 1])
    >>> print(f"after 3 steps: {tube.low[3, 0]:.2f} to {tube.high[3, 0]:.2f}")
    after 3 steps: 1.72 to 1.77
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
        blown_up_at = Propagation(parts, run, threads).fill(on_progress)
    low, high = (end[:, :outputs].reshape(-1, *shape).copy() for end in (run.low, run.high))
    return Tube(low, high, blown_up_at, parts.samples.output_names)


def _run_of_narx(narx: NARX, y_initial: Any, u: Any) -> Run:
    lags = lags_of(narx)
    if lags.is_driven and (u is None or np.isscalar(u)):
        raise ValueError("this model has inputs, so they must be given at each step")
    series, known = read_start(u, y_initial, lags.inputs, lags.outputs, lags.depth)
    return Run(series, series.copy(), known, lags.taps, parts_of(narx.model).settings.bound_noise)


def _run_of_states(parts: Parts, start: Any, inputs: Any) -> Run:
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
    return Run(low, high, 1, taps, np.zeros(states))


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
